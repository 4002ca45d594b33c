"""From logs on disk to queryable rows, and to synced ones."""

import os
from collections.abc import Iterator
from functools import partial

from bench.dataset import Dataset, last_json_line
from bench.fingerprint import fingerprint
from bench.measure import (
    SUBJECT,
    MemoryWatch,
    Metric,
    Race,
    Sample,
    isolated,
    size_bytes,
    time_writing,
)
from bench.peers import clickhouse, duck, quest
from bench.peers.files import quoted

WORKLOADS = ["ticks", "events", "wide", "real"]
METRICS = {
    "visible": Metric("logs to queryable", "s", 3),
    "synced": Metric("logs to synced", "s", 2),
    "disk": Metric("logs to synced, or else the disk's rate", "s", 0.85),
}


def tailrace(data: Dataset) -> Sample:
    root = data.root_with_logs()
    finished = root.time("ingest", "--stats")
    stats = last_json_line(finished.stderr)
    # As for the peers, loading the program is not timed.
    synced = stats["durable_seconds"]
    figures = {"visible": stats["visible_seconds"], "synced": synced, "disk": synced}
    return Sample(figures, finished.memory_bytes, lambda: root.rows(data.fingerprint(data.table)))


def with_clickhouse(data: Dataset, format_name: str) -> Sample:
    folder = data.fresh("clickhouse")
    run = isolated(clickhouse.load, folder, data.clickhouse_files, format_name, data.schema)
    sql = fingerprint(data.schema, "bench.t", "clickhouse")
    return Sample(*run, lambda: isolated(clickhouse.rows, folder, sql)[0])


def with_duckdb(data: Dataset) -> Sample:
    database = data.fresh("duckdb") / "bench.duckdb"
    run = isolated(duck.load_arrow, database, data.arrow_files)
    return Sample(*run, lambda: duck.rows(database, data.fingerprint("t")))


def with_questdb(data: Dataset) -> Sample:
    folder = data.fresh("questdb")
    with quest.serving(folder, data.questdb_files) as client, MemoryWatch(client.pid) as memory:
        figures = quest.load(client, data.questdb_files, data.schema)

    def answer() -> object:
        return duck.rows(None, data.fingerprint(f"read_parquet({quoted(quest.export(folder))})"))

    return Sample(figures, memory.peak_bytes, answer)


def plain_write(data: Dataset, *folders: str) -> Sample:
    """Writes to one file as many bytes as those folders of the last root hold."""
    total = sum(size_bytes(data.folder / "root" / folder) for folder in folders)
    block = memoryview(os.urandom(8 << 20))

    def write() -> None:
        with (data.folder / "plain" / "bytes").open("wb") as file:
            for offset in range(0, total, len(block)):
                file.write(block[: total - offset])
                # Starts writing it back, so that the disk is busy from the start.
                os.posix_fadvise(file.fileno(), offset, len(block), os.POSIX_FADV_DONTNEED)

    data.fresh("plain")
    return Sample({"disk": time_writing(write)["synced"]}, 0, None)


def races(data: Dataset) -> Iterator[Race]:
    yield Race(
        METRICS,
        {
            SUBJECT: partial(tailrace, data),
            "ClickHouse, Native": partial(with_clickhouse, data, "Native"),
            "ClickHouse, RowBinary": partial(with_clickhouse, data, "RowBinary"),
            "DuckDB, Arrow": partial(with_duckdb, data),
            "QuestDB, Parquet": partial(with_questdb, data),
            "a plain write": partial(plain_write, data, "intraday"),
        },
    )
