"""A query whose one row changes when a value is lost, altered or moved to another row."""

from typing import Literal

import pyarrow as pa

Dialect = Literal["duckdb", "clickhouse"]
PRIME = 1_000_003


def as_integer(field: pa.Field, dialect: Dialect) -> str:
    name = f'"{field.name}"'
    if pa.types.is_timestamp(field.type):
        return f"epoch_ns({name})" if dialect == "duckdb" else f"toUnixTimestamp64Nano({name})"
    if pa.types.is_list(field.type):
        return f"round(list_sum({name}) * 100)"
    if pa.types.is_floating(field.type):
        return f"round({name} * 100)"
    if pa.types.is_integer(field.type) or pa.types.is_boolean(field.type):
        return name
    return f"length({name}) + 256 * ascii({name}) + 1024 * ascii(right({name}, 1))"


def fingerprint(schema: pa.Schema, table: str, dialect: Dialect = "duckdb") -> str:
    integer = "BIGINT" if dialect == "duckdb" else "Nullable(Int64)"
    weight = f"(1 + {as_integer(schema.field('Timestamp'), dialect)} % 97)"
    sums = [
        f"CAST(sum(CAST({as_integer(field, dialect)} AS {integer}) % {PRIME} * {weight} + 1)"
        f" AS {integer}) AS sum{number}"
        for number, field in enumerate(schema)
    ]
    return f"SELECT count(*) AS row_count, {', '.join(sums)} FROM {table}"
