"""ClickHouse, embedded through chDB, on a folder whose one table is `bench.t`."""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.measure import time_writing
from bench.peers.files import quoted

FORMATS = ["RowBinary", "Native"]
TYPES = {
    "bool": "Bool",
    "int16": "Int16",
    "int32": "Int32",
    "int64": "Int64",
    "float": "Float32",
    "double": "Float64",
    "string": "String",
    "timestamp[ns]": "DateTime64(9, 'UTC')",
}


def connect(folder: Path) -> Any:
    # Loading the library starts ClickHouse's allocator and threads, which only its process needs.
    from chdb.session import Session

    session = Session(str(folder))
    session.query(f"SET max_insert_threads = {len(os.sched_getaffinity(0))}")
    return session


def column_type(field: pa.Field) -> str:
    is_coded = pa.types.is_dictionary(field.type)
    name = "String" if is_coded else TYPES[str(field.type)]
    name = f"Nullable({name})" if field.nullable else name
    return f"LowCardinality({name})" if is_coded else name


def structure(schema: pa.Schema, codec: str = "") -> str:
    return ", ".join(f"{field.name} {column_type(field)} {codec}" for field in schema)


def input_file(path: Path, format_name: str, schema: pa.Schema) -> str:
    return f"file({quoted(path)}, {format_name}, {quoted(structure(schema))})"


def convert(files: list[Path], schema: pa.Schema, folder: Path) -> None:
    with closing(connect(folder / "session")) as session:
        for file in files:
            for name in FORMATS:
                output = input_file(folder / f"{file.stem}.{name}", name, schema)
                session.query(
                    f"INSERT INTO FUNCTION {output} FROM file({quoted(file)}, Arrow) SELECT *"
                )


def load(folder: Path, inputs: Path, format_name: str, schema: pa.Schema) -> dict[str, float]:
    """Unsorted and uncompressed, which is how MergeTree takes rows in fastest."""
    with closing(connect(folder)) as session:
        session.query("CREATE DATABASE bench")
        columns = structure(schema, "CODEC(NONE)")
        session.query(f"CREATE TABLE bench.t ({columns}) ENGINE MergeTree ORDER BY tuple()")
        session.query("SYSTEM STOP MERGES bench.t")
        files = input_file(inputs / f"*.{format_name}", format_name, schema)
        sql = f"INSERT INTO bench.t SELECT * FROM {files}"
        return time_writing(lambda: session.query(sql), *inputs.glob(f"*.{format_name}"))


def rows(folder: Path, sql: str) -> list[tuple[Any, ...]]:
    with closing(connect(folder)) as session:
        session.query("SYSTEM STOP MERGES bench.t")
        session.query("SET output_format_json_quote_64bit_integers = 0")
        text = session.query(sql, "JSONCompactEachRow").bytes()
        return [tuple(json.loads(line)) for line in text.splitlines()]


def write_parquet(folder: Path, group: str, file: Path) -> dict[str, float]:
    with closing(connect(folder)) as session:
        session.query("SYSTEM STOP MERGES bench.t")
        session.query("SET output_format_parquet_compression_method = 'zstd'")
        session.query("SET output_format_compression_level = 1")
        output = f"file({quoted(file)}, Parquet)"
        sql = f"INSERT INTO FUNCTION {output} SELECT * FROM bench.t ORDER BY {group}, _source, _seq"
        return time_writing(lambda: session.query(sql), folder)
