"""Spark's filters as SQL conditions that pass exactly the same rows."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import datasource as spark

from tailrace.sql_text import literal, name

_OPERATORS: dict[type, str] = {
    spark.EqualTo: "=",
    spark.EqualNullSafe: "IS NOT DISTINCT FROM",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
}
_FUNCTIONS: dict[type, str] = {
    spark.StringStartsWith: "prefix",
    spark.StringEndsWith: "suffix",
    spark.StringContains: "contains",
}
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# A longer list is left to Spark, so that a statement stays within the server's limit.
_MAX_CONDITION_LENGTH = 100_000


class _Unspellable(Exception):
    pass


@dataclass(frozen=True)
class _Span:
    """The lowest and highest stored values that Spark sees as one, as SQL."""

    low: str
    high: str


def condition(test: spark.Filter, types: Mapping[str, pa.DataType]) -> str | None:
    """None when there is no such condition. `types` are those of the server's columns."""
    try:
        text = _condition(test, types)
    except _Unspellable:
        return None
    return text if len(text) <= _MAX_CONDITION_LENGTH else None


def _condition(test: Any, types: Mapping[str, pa.DataType]) -> str:
    if isinstance(test, spark.Not):
        return f"NOT ({_condition(test.child, types)})"
    if len(test.attribute) != 1 or test.attribute[0] not in types:
        raise _Unspellable
    column, kind = name(test.attribute[0]), types[test.attribute[0]]
    if isinstance(test, spark.IsNull | spark.IsNotNull):
        return f"{column} IS {'NULL' if isinstance(test, spark.IsNull) else 'NOT NULL'}"
    if pa.types.is_nested(kind) or pa.types.is_time(kind):
        raise _Unspellable
    if type(test) in _FUNCTIONS:
        return f"{_FUNCTIONS[type(test)]}({column}, {literal(test.value)})"
    if isinstance(test, spark.In):
        return _one_of(column, [_span(value, kind) for value in test.value])
    if type(test) not in _OPERATORS:
        raise _Unspellable
    operator, span = _OPERATORS[type(test)], _span(test.value, kind)
    if span.low == span.high or operator in ("<", ">="):
        return f"{column} {operator} {span.low}"
    if operator in (">", "<="):
        return f"{column} {operator} {span.high}"
    return _one_of(column, [span]) + ("" if operator == "=" else f" AND {column} IS NOT NULL")


def _one_of(column: str, spans: list[_Span]) -> str:
    if not spans:
        raise _Unspellable
    if all(span.low == span.high for span in spans):
        return f"{column} IN ({', '.join(span.low for span in spans)})"
    return "(" + " OR ".join(f"{column} BETWEEN {s.low} AND {s.high}" for s in spans) + ")"


def _instant(nanos: object) -> str:
    # DuckDB keeps the two ends of the range for its infinities.
    if not isinstance(nanos, int) or abs(nanos) >= 2**63 - 1:
        raise _Unspellable
    return f"make_timestamp_ns({nanos})"


def _span(value: object, kind: pa.DataType) -> _Span:
    if isinstance(value, datetime.datetime):
        nanos = (value - _EPOCH) // datetime.timedelta(microseconds=1) * 1000
        return _Span(_instant(nanos), _instant(nanos + 999))
    spell: Callable[[object], str] = _instant if pa.types.is_timestamp(kind) else literal
    text = spell(value) + ("::FLOAT" if pa.types.is_float32(kind) else "")
    return _Span(text, text)
