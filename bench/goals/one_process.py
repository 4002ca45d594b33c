"""One process's rows in the event log, found through the partition index."""

from collections.abc import Iterator

from bench.dataset import Dataset
from bench.measure import SUBJECT, Metric, Race, Sample
from bench.queries import duckdb_query, tailrace_query
from bench.rows import PROCESSES_PER_SOURCE, process_ids

WORKLOADS = ["events"]
METRICS = {
    "seconds": Metric("one process's rows", "s", 10),
    "rows": Metric("rows read for one process", "rows", 100),
}


def races(data: Dataset) -> Iterator[Race]:
    process = process_ids()[len(data.sources) // 2 * PROCESSES_PER_SOURCE]
    # It reads the rows' values but returns few, so that printing them is not what is timed.
    sql = (
        "SELECT Level, count(*) AS events, max(epoch_ns(Timestamp)) AS latest,"
        f" max(Message) AS message FROM {{}} WHERE ProcessId = '{process}' GROUP BY 1 ORDER BY 1"
    )
    yield Race(
        METRICS,
        {
            SUBJECT: lambda: tailrace_query(data.intraday, sql.format(data.table)),
            "DuckDB": lambda: duckdb_query(data.duckdb_file, sql.format("t")),
            "the whole table": lambda: Sample({"rows": data.rows}, 0, None),
        },
    )
