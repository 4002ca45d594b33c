"""Starting on a full root and taking in one new row, beside the same on a root of 1,000 rows."""

from collections.abc import Callable, Iterator

from bench.dataset import Dataset
from bench.measure import SUBJECT, BenchError, Metric, Race, Sample
from bench.peers import duck

WORKLOADS = ["ticks-10x"]


def contender(data: Dataset, row: str) -> Callable[[], Sample]:
    root = data.ingested_root()

    def restart() -> Sample:
        root.run("log", "write", data.table, row, "--source", data.sources[0])
        finished = root.time("ingest")
        added = f"SELECT count(*) - {data.rows} AS added FROM {data.table}"
        return Sample({"seconds": finished.seconds}, finished.memory_bytes, lambda: check(added))

    def check(sql: str) -> int:
        [(added,)] = root.rows(sql)
        if added < 1:
            raise BenchError("the new row was not taken in")
        return int(added)

    return restart


def races(data: Dataset) -> Iterator[Race]:
    one = Dataset(data.workload, 1, data.fresh("one-row"))
    small = Dataset(data.workload, 1000, data.fresh("small"))
    row = one.folder / "row.csv"
    duck.write_csv(one.arrow_files, one.logged_schema, row)
    yield Race(
        {"seconds": Metric("restart", "s", 0.5)},
        {SUBJECT: contender(data, str(row)), "with 1,000 rows": contender(small, str(row))},
    )
