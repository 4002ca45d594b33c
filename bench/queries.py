"""Contenders for the goals that time one query."""

from pathlib import Path

from bench.dataset import Root
from bench.measure import Sample, isolated
from bench.peers import duck


def tailrace_query(root: Root, sql: str, *flags: str) -> Sample:
    """Times the second run in one process, as for DuckDB."""
    rows, stats, memory = root.query(sql, *flags, runs=2)
    return Sample(
        {"seconds": stats["seconds"], "rows": stats["rows_scanned"]}, memory, lambda: rows
    )


def duckdb_query(database: Path | None, sql: str) -> Sample:
    (seconds, rows), memory = isolated(duck.time_query, database, sql)
    return Sample({"seconds": seconds}, memory, lambda: rows)
