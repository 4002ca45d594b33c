"""Count, sort and join on indexed keys, beside the same query with `--no-index`."""

from collections.abc import Iterator
from functools import partial

from bench.dataset import Dataset
from bench.measure import SUBJECT, Metric, Race
from bench.queries import tailrace_query
from bench.rows import DAY, symbols

WORKLOADS = ["ticks"]
# Each key with a few of its values. An index cannot help every query on every key, and there the
# goal is only to be no slower: an exchange's rows are scattered, and each id is unique.
KEYS = {
    "Exchange": [f"'{name}'" for name in symbols(16)[:2]],
    "Sym": [f"'{name}'" for name in symbols(5000)[100::500]],
    "Id": [str(number * 97) for number in range(10)],
}
FASTER = {("count", "Exchange"), ("count", "Sym"), ("sort", "Exchange"), ("sort", "Sym")}
FASTER |= {("join", "Sym"), ("join", "Id")}


def queries(table: str, key: str) -> dict[str, str]:
    """They return few rows, so that printing is not what is timed."""
    small = ", ".join(f"({value})" for value in KEYS[key])
    return {
        "count": f"SELECT max(n) AS most, count(*) AS keys"
        f" FROM (SELECT count(*) AS n FROM {table} GROUP BY {key})",
        "sort": f"SELECT max({key}) AS last, max(Price) AS high, sum(Size)::BIGINT AS shares"
        f" FROM (SELECT {key}, Price, Size FROM {table} ORDER BY {key})",
        "join": f"SELECT count(*) AS trades, sum(Size)::BIGINT AS shares"
        f" FROM {table} JOIN (VALUES {small}) AS wanted({key}) USING ({key})",
    }


def races(data: Dataset) -> Iterator[Race]:
    root = data.ingested_root("indexed")
    for key in KEYS:
        root.run("index", "create", data.table, key)
    for tier in ["intraday", "history"]:
        if tier == "history":
            root.run("merge", data.table, DAY)
        for key in KEYS:
            for name, sql in queries(data.table, key).items():
                goal = 3 if (name, key) in FASTER else 1
                yield Race(
                    {"seconds": Metric(f"{name} by indexed {key}, {tier}", "s", goal)},
                    {
                        SUBJECT: partial(tailrace_query, root, sql),
                        "--no-index": partial(tailrace_query, root, sql, "--no-index"),
                    },
                )
