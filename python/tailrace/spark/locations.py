"""Asks the servers which rows they have, and chooses among replicas."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa

from tailrace.channel import Channel
from tailrace.endpoint import Endpoint
from tailrace.errors import Unavailable
from tailrace.sql_text import literal, name

T = TypeVar("T")


@dataclass(frozen=True)
class Scan:
    table: str
    # The table, or a table function that gives some of its rows.
    relation: str
    # Each shard's replicas.
    shards: list[list[Endpoint]]
    conditions: list[str]
    rows_per_partition: int

    @property
    def condition(self) -> str:
        return " AND ".join(f"({text}\n)" for text in self.conditions) or "true"


@dataclass(frozen=True)
class Range:
    source: str
    first: int
    end: int


@dataclass(frozen=True)
class Location:
    partition: str
    first_log: str | None
    rows: Range
    # The rows below this are in history.
    merged_end: int
    may_match: bool
    grouped_by: str | None
    partition_columns: tuple[str, ...]


def query(channel: Channel, sql: str) -> pa.Table:
    return channel.table(channel.plan(sql))


def _partition_condition(row: dict[str, object], columns: Iterable[str]) -> str:
    return " AND ".join(f"{name(column)} = {literal(row[column])}" for column in columns) or "true"


def list_locations(channel: Channel, table: str, condition: str) -> list[Location]:
    found = query(channel, f"FROM locations({literal(table)}, filter := {literal(condition)})")
    columns = tuple(found.column_names[: found.column_names.index("_source")])
    return [
        Location(
            _partition_condition(row, columns),
            row["_first_log"],
            Range(row["_source"], row["_first_seq"], row["_end_seq"]),
            row["_intraday_seq"],
            row["_may_match"],
            row["_grouped_by"],
            columns,
        )
        for row in found.to_pylist()
    ]


def _wanted_locations(scan: Scan, channel: Channel) -> list[Location]:
    """Of a table function's rows, only reading them tells which locations they are in."""
    found = list_locations(channel, scan.table, scan.condition)
    if not found or not scan.relation.endswith(")"):
        return found
    columns = found[0].partition_columns
    keys = ", ".join([*map(name, columns), "_source"])
    used = query(channel, f"SELECT {keys}, min(_seq) AS _first FROM {scan.relation} GROUP BY ALL")
    firsts = {
        (_partition_condition(row, columns), row["_source"]): row["_first"]
        for row in used.to_pylist()
    }
    return [
        replace(at, rows=replace(at.rows, first=firsts[at.partition, at.rows.source]))
        for at in found
        if (at.partition, at.rows.source) in firsts
    ]


def ask_replicas(replicas: list[Endpoint], ask: Callable[[Channel], T]) -> dict[Endpoint, T]:
    """The answers of those that are up. With none, the shard's rows would silently be missing."""
    answers, failures = {}, []
    with ThreadPoolExecutor(len(replicas)) as pool:
        for endpoint, answer in [(each, pool.submit(ask, Channel(each))) for each in replicas]:
            try:
                answers[endpoint] = answer.result()
            except Unavailable as error:
                failures.append(str(error))
    if not answers:
        raise Unavailable("no replica of a shard can be reached: " + "; ".join(failures))
    return answers


def shard_locations(scan: Scan, replicas: list[Endpoint]) -> Iterator[tuple[Endpoint, Location]]:
    """Each partition is taken whole from the replica that is furthest with it."""
    views: dict[str, dict[Endpoint, list[Location]]] = defaultdict(lambda: defaultdict(list))
    for endpoint, found in ask_replicas(replicas, lambda to: _wanted_locations(scan, to)).items():
        for location in found:
            views[location.partition][endpoint].append(location)
    for partition, by_replica in views.items():
        # The checksum spreads the partitions over replicas that are level.
        ranks = {
            (
                sum(at.rows.end for at in found),
                zlib.adler32(f"{partition}{to.url}".encode()) % 251,
            ): to
            for to, found in by_replica.items()
        }
        best = ranks[max(ranks)]
        yield from ((best, location) for location in by_replica[best])
