"""DuckDB, on a database file whose one table is `t`."""

import time
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from bench.measure import time_writing
from bench.peers.files import quoted, read_arrow


def connect(database: Path | None, read_only: bool = False) -> Any:
    settings = {"preserve_insertion_order": False, "autoinstall_known_extensions": False}
    connection = duckdb.connect(database or ":memory:", read_only, settings)
    connection.execute("SET enable_progress_bar = false")
    return connection


def parquet_files(folder: Path) -> str:
    return f"read_parquet({quoted(folder / '**' / '*.parquet')})"


def rows(database: Path | None, sql: str) -> list[tuple[Any, ...]]:
    with connect(database, read_only=database is not None) as connection:
        return list(connection.execute(sql).fetchall())


def time_query(database: Path | None, sql: str) -> tuple[float, list[tuple[Any, ...]]]:
    """Times the second run on one connection, when DuckDB's own caches are full."""
    with connect(database, read_only=database is not None) as connection:
        connection.execute("SET parquet_metadata_cache = true")
        connection.execute(sql).fetchall()
        start = time.perf_counter()
        found = connection.execute(sql).fetchall()
        return time.perf_counter() - start, found


def load_arrow(database: Path, files: list[Path]) -> dict[str, float]:
    with connect(database) as connection:
        connection.register("input", read_arrow(files))
        return time_writing(lambda: connection.execute("CREATE TABLE t AS FROM input"), *files)


def write_csv(files: list[Path], schema: pa.Schema, csv: Path) -> None:
    with connect(None) as connection:
        connection.register("input", read_arrow(files).select(schema.names))
        connection.execute("SET preserve_insertion_order = true")
        # Tailrace trims unquoted cells, and free text may begin or end with a space.
        texts = ", ".join(field.name for field in schema if pa.types.is_string(field.type))
        options = f"HEADER, FORCE_QUOTE ({texts})" if texts else "HEADER"
        connection.execute(f"COPY input TO {quoted(csv)} ({options})")


def load_csv(database: Path, csv: Path, schema: pa.Schema) -> dict[str, float]:
    """The types are given, as a schema gives them to Tailrace."""
    with connect(database) as connection:
        empty = connection.from_arrow(schema.empty_table())
        columns = dict(zip(empty.columns, map(str, empty.types), strict=True))
        reader = f"read_csv({quoted(csv)}, header = true, auto_detect = false, columns = {columns})"
        return time_writing(lambda: connection.execute(f"CREATE TABLE t AS FROM {reader}"), csv)


def write_parquet(database: Path, group: str, file: Path) -> dict[str, float]:
    with connect(database, read_only=True) as connection:
        connection.execute("SET preserve_insertion_order = true")
        options = "COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION v2"
        sql = f"COPY (FROM t ORDER BY {group}, _source, _seq) TO {quoted(file)} ({options})"
        return time_writing(lambda: connection.execute(sql), database)
