"""Queries and an upload from Python over Flight SQL, beside DuckDB inside the same process."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from bench.dataset import Dataset
from bench.goals.ingest import with_duckdb
from bench.measure import SUBJECT, Metric, Race, Sample, isolated, settle
from bench.peers import duck
from bench.peers.files import read_arrow
from bench.rows import symbols

WORKLOADS = ["ticks"]
COLUMNS = "Timestamp, Sym, Exchange, Price, Size, Side, Id"
# The peer has no connection to cross, so half its speed is the goal.
FETCHES = {
    "one symbol's rows": f"SELECT {COLUMNS} FROM {{}} WHERE Sym = '{symbols(5000)[100]}'",
    "every row": f"SELECT {COLUMNS} FROM {{}}",
}


def summary(rows: pa.Table) -> tuple[int, int]:
    return rows.num_rows, sum(int(chunk.sum().as_py() or 0) for chunk in rows["Size"].chunks)


def time_fetch(root: Path, sql: str) -> tuple[float, tuple[int, int]]:
    import tailrace

    with tailrace.connect(root=root) as connection:
        connection.sql(sql)
        settle()
        start = time.perf_counter()
        rows = connection.sql(sql).to_arrow()
        return time.perf_counter() - start, summary(rows)


def time_duckdb_fetch(database: Path, sql: str) -> tuple[float, tuple[int, int]]:
    with duck.connect(database, read_only=True) as connection:
        connection.sql(sql).to_arrow_table()
        settle()
        start = time.perf_counter()
        rows = connection.sql(sql).to_arrow_table()
        return time.perf_counter() - start, summary(rows)


def fetched(data: Dataset, sql: str) -> Sample:
    with data.intraday.serving("flight"):
        (seconds, rows), _ = isolated(time_fetch, data.intraday.path, sql.format(data.table))
    return Sample({"seconds": seconds}, 0, lambda: rows)


def duckdb_fetched(data: Dataset, sql: str) -> Sample:
    (seconds, rows), _ = isolated(time_duckdb_fetch, data.duckdb_file, sql.format("t"))
    return Sample({"seconds": seconds}, 0, lambda: rows)


def time_upload(root: Path, table: str, files: list[Path], columns: list[str]) -> float:
    import tailrace

    sources = {file.stem: read_arrow([file]).select(columns) for file in files}
    with tailrace.connect(root=root) as connection:
        settle(*files)
        start = time.perf_counter()
        for source, rows in sources.items():
            connection.upload(table, rows, source=source)
        return time.perf_counter() - start


def uploaded(data: Dataset) -> Sample:
    root = data.empty_root()
    with root.serving("flight"):
        columns = data.logged_schema.names
        seconds, _ = isolated(time_upload, root.path, data.table, data.arrow_files, columns)
    return Sample({"synced": seconds}, 0, partial(root.rows, data.fingerprint(data.table)))


def races(data: Dataset) -> Iterator[Race]:
    for title, sql in FETCHES.items():
        yield Race(
            {"seconds": Metric(f"Flight SQL to Arrow, {title}", "s", 0.5)},
            {SUBJECT: partial(fetched, data, sql), "DuckDB": partial(duckdb_fetched, data, sql)},
        )
    yield Race(
        {"synced": Metric("Flight upload to synced", "s", 1)},
        {SUBJECT: partial(uploaded, data), "DuckDB, Arrow": partial(with_duckdb, data)},
    )
