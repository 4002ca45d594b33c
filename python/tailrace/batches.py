"""Users' tables and values as Arrow record batches. pandas and Polars are never imported here."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from tailrace.errors import Error


@contextmanager
def _converting(what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise Error(f"{what} cannot be converted to Arrow: {error}") from None


def _is_pandas(data: object, *names: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in names))


def _array(values: Any) -> pa.Array:
    if not isinstance(values, list | tuple):
        return pa.array(values)
    array = pa.array([None if _is_missing(value) else value for value in values])
    # Arrow takes a pandas Timestamp for a datetime, and would drop its nanoseconds.
    if pa.types.is_timestamp(array.type) and any(getattr(v, "nanosecond", 0) > 0 for v in values):
        return pa.array(values, pa.timestamp("ns", array.type.tz), from_pandas=True)
    return array


def _is_missing(value: object) -> bool:
    return type(value).__name__ in ("NaTType", "NAType")


def one_row(values: Mapping[str, object]) -> pa.RecordBatch:
    columns = {}
    for name, value in values.items():
        with _converting(f"{value!r:.60}"):
            columns[name] = _array([value])
    return pa.record_batch(columns)


def one_cell(value: object) -> pa.RecordBatch | str:
    """For the extension, which reads only the usual values by itself. Text says why it failed."""
    try:
        return one_row({"value": value})
    except Error as error:
        return str(error)


def record_batches(data: Any) -> Iterable[pa.RecordBatch]:
    """The rows of anything that `Logger.write` takes. A stream is read as they are asked for."""
    if isinstance(data, pa.RecordBatch):
        return [data]
    if isinstance(data, pa.RecordBatchReader):
        return (batch for batch in data)
    if _is_pandas(data, "DataFrame"):
        # An index with a name is a column; one without only numbers the rows.
        is_named = any(name is not None for name in data.index.names)
        with _converting("the DataFrame"):
            data = pa.Table.from_pandas(data, preserve_index=is_named)
    elif isinstance(data, Mapping):
        with _converting("the columns"):
            data = pa.table({name: _array(values) for name, values in data.items()})
    if isinstance(data, pa.Table):
        return list(data.to_batches())
    if hasattr(data, "__arrow_c_stream__"):
        with _converting(f"the {type(data).__name__}"):
            return record_batches(pa.RecordBatchReader.from_stream(data))
    raise TypeError(
        "expected an Arrow table, batch or stream, a pandas or Polars DataFrame, "
        f"or a dict of columns, not {type(data).__name__}"
    )
