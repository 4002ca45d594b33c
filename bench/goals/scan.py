"""Aggregates over every row: intraday beside DuckDB's own table, history beside the same files."""

from collections.abc import Iterator
from functools import partial

from bench.dataset import Dataset
from bench.measure import SUBJECT, Metric, Race
from bench.peers.duck import parquet_files
from bench.queries import duckdb_query, tailrace_query

WORKLOADS = ["ticks", "events", "wide", "real"]
# Sums are of integers, so that the order of adding cannot change an answer.
QUERIES = {
    "Bench.Ticks": {
        "totals": "SELECT sum(Size)::BIGINT AS shares, max(Price * Size) AS largest FROM {}",
        "by symbol": "SELECT Sym, sum(Size)::BIGINT AS shares, max(Price) AS high FROM {}"
        " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    },
    "Bench.Events": {
        "text search": "SELECT Level, count(*) FILTER (Message LIKE '%the%') AS found FROM {}"
        " GROUP BY 1 ORDER BY 1",
    },
    "Bench.Quotes": {
        "by exchange": "SELECT Sym, Exchange, count(Bid) AS bids, sum(AskSize)::BIGINT AS shares,"
        " max(Bid) AS high FROM {} GROUP BY 1, 2 ORDER BY 1, 2",
    },
    "Bench.Wide": {
        "5 columns": "SELECT C6, sum(C0)::BIGINT AS a, sum(C43)::BIGINT AS b, max(C93) AS c,"
        " count(C96) AS d FROM {} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    },
}


def races(data: Dataset) -> Iterator[Race]:
    tiers = [
        ("intraday", data.intraday, data.duckdb_file, "t"),
        ("history", data.history, None, parquet_files(data.history.path / "historical")),
    ]
    for name, sql in QUERIES[data.table].items():
        for tier, root, database, table in tiers:
            yield Race(
                {"seconds": Metric(f"full scan of {tier}, {name}", "s", 1)},
                {
                    SUBJECT: partial(tailrace_query, root, sql.format(data.table)),
                    "DuckDB": partial(duckdb_query, database, sql.format(table)),
                },
            )
