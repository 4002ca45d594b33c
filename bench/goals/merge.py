"""From each system's own store to grouped, synced zstd Parquet."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.dataset import Dataset
from bench.measure import SUBJECT, Metric, Race, Sample, isolated, size_bytes
from bench.peers import clickhouse, duck, polar
from bench.rows import DAY

WORKLOADS = ["ticks", "events", "wide", "real"]
METRICS = {
    "seconds": Metric("merge to Parquet", "s", 2),
    "size": Metric("size of the Parquet files", "MB", 1 / 0.9),
}


def sample(data: Dataset, folder: Path, seconds: float, memory_bytes: int) -> Sample:
    figures = {"seconds": seconds, "size": size_bytes(folder, "*.parquet") / 1e6}
    sql = data.fingerprint(duck.parquet_files(folder))
    return Sample(figures, memory_bytes, lambda: duck.rows(None, sql))


def tailrace(data: Dataset) -> Sample:
    root = data.ingested_root()
    finished = root.time("merge", data.table, DAY)
    return sample(data, root.path / "historical", finished.seconds, finished.memory_bytes)


def peer[Store](
    data: Dataset, write: Callable[[Store, str, Path], dict[str, float]], store: Store
) -> Sample:
    folder = data.fresh("parquet")
    times, memory = isolated(write, store, data.workload.grouping_column, folder / "all.parquet")
    return sample(data, folder, times["synced"], memory)


def races(data: Dataset) -> Iterator[Race]:
    merge_tree = data.fresh("clickhouse")
    isolated(clickhouse.load, merge_tree, data.clickhouse_files, "Native", data.schema)
    yield Race(
        METRICS,
        {
            SUBJECT: partial(tailrace, data),
            "DuckDB": lambda: peer(data, duck.write_parquet, data.duckdb_file),
            "Polars": lambda: peer(data, polar.write_parquet, data.arrow_files),
            "ClickHouse": lambda: peer(data, clickhouse.write_parquet, merge_tree),
        },
    )
