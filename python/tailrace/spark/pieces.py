"""Divides a table among Spark's tasks.

A piece names its rows by partition, source and `_seq`, which no merge, purge or restart changes and
which replicas share. So a task gives the same rows whenever and wherever it runs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

from tailrace.channel import Channel
from tailrace.endpoint import Endpoint
from tailrace.errors import Error
from tailrace.spark.locations import Location, Range, Scan, list_locations, query, shard_locations
from tailrace.sql_text import literal, name

T = TypeVar("T")

# A task has a fixed cost, so locations below this share of its most rows are read together.
_SMALL_SHARE = 16
# Up to here each range is a test of its own, which prunes; more are looked up by a join.
_MAX_TESTED_RANGES = 8
_MAX_PIECE_RANGES = 2000


@dataclass(frozen=True)
class Piece:
    """What one query reads."""

    # The one that it was planned on comes first.
    replicas: tuple[Endpoint, ...]
    # A condition on the partitioning columns.
    partition: str
    ranges: tuple[Range, ...]
    # An estimate, when there is a condition on `keys`.
    rows: int
    keys: str = "true"

    def sql(self, scan: Scan, columns: Iterable[str]) -> str:
        if len(self.ranges) <= _MAX_TESTED_RANGES:
            among = " OR ".join(
                f"_source = {literal(r.source)} AND _seq >= {r.first} AND _seq < {r.end}"
                for r in self.ranges
            )
        else:
            sources = ", ".join(literal(r.source) for r in self.ranges)
            rows = ", ".join(f"({literal(r.source)}, {r.first}, {r.end})" for r in self.ranges)
            among = (
                f"_source IN ({sources}) AND EXISTS (FROM (VALUES {rows}) r(s, f, e)"
                " WHERE t._source = r.s AND t._seq >= r.f AND t._seq < r.e)"
            )
        return (
            f"SELECT {', '.join(map(name, columns))} FROM {scan.relation} t"
            f" WHERE {self.partition} AND ({among}) AND ({self.keys}) AND {scan.condition}"
        )

    def check(self, channel: Channel, table: str) -> None:
        """Raises unless the server has every row: it may be behind, or have replaced them."""
        held = {at.rows.source: at.rows for at in list_locations(channel, table, self.partition)}
        for wanted in self.ranges:
            rows = held.get(wanted.source)
            if rows is None or rows.first > wanted.first or rows.end < wanted.end:
                raise Error(
                    f"{channel.endpoint.url}: rows {wanted.first} to {wanted.end} of source "
                    f"{wanted.source} where {self.partition} are not all there: the server is "
                    "behind, or they were replaced after the read was planned"
                )


def _pack(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Consecutive items, as many together as stay within the limit."""
    group: list[T] = []
    total = 0
    for item in items:
        if group and (total + size(item) > limit or len(group) == _MAX_PIECE_RANGES):
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group


def _length(rows: Range) -> int:
    return rows.end - rows.first


def _cut(ranges: Iterable[Range], limit: int) -> Iterator[Range]:
    for rows in ranges:
        count = -(-_length(rows) // limit)
        edges = [rows.first + _length(rows) * number // count for number in range(count + 1)]
        yield from map(Range, [rows.source] * count, edges, edges[1:])


def _key_conditions(scan: Scan, endpoint: Endpoint, at: Location, key: str) -> list[str]:
    """History is sorted by this key, so ranges of it are ranges of row groups."""
    keys = ", ".join(map(literal, [*at.partition_columns, key]))
    counts = query(
        Channel(endpoint),
        f"""SELECT min({name(key)}) AS cut FROM (
              SELECT {name(key)}, sum(row_count) OVER (ORDER BY {name(key)}) AS _rows
              FROM data_index({literal(scan.table)}, [{keys}])
              WHERE {at.partition} AND {name(key)} IS NOT NULL)
            GROUP BY (_rows - 1) // {scan.rows_per_partition} ORDER BY cut""",
    )["cut"]
    if len(counts) < 2 or pa.types.is_temporal(counts.type):
        return ["true"]
    cuts = [literal(value) for value in counts.to_pylist()[1:]]
    column = name(key)
    between = (f"{column} >= {low} AND {column} < {high}" for low, high in pairwise(cuts))
    return [f"{column} IS NULL OR {column} < {cuts[0]}", *between, f"{column} >= {cuts[-1]}"]


def _pieces(scan: Scan, replicas: tuple[Endpoint, ...], found: list[Location]) -> Iterator[Piece]:
    """Of one partition on one server."""
    limit, example = scan.rows_per_partition, found[0]

    def piece(ranges: list[Range]) -> Piece:
        return Piece(replicas, example.partition, tuple(ranges), sum(map(_length, ranges)))

    merged = [replace(at.rows, end=at.merged_end) for at in found if at.merged_end > at.rows.first]
    if example.grouped_by is None:
        yield from map(piece, _pack(_cut(merged, limit), _length, limit))
    else:
        # Every row group has rows of every source, so a read by source would decode it many times.
        for whole in map(piece, _pack(merged, lambda _: 0, 0)):
            keys = ["true"]
            if whole.rows > limit:
                keys = _key_conditions(scan, replicas[0], example, example.grouped_by)
            yield from (replace(whole, keys=text, rows=whole.rows // len(keys)) for text in keys)
    live = [replace(at.rows, first=max(at.merged_end, at.rows.first)) for at in found]
    live = [rows for rows in live if _length(rows) > 0]
    yield from map(piece, _pack(_cut(live, limit), _length, limit // _SMALL_SHARE))


def divide(scan: Scan) -> list[list[Piece]]:
    """The pieces of each task."""
    # Servers that were given as shards may yet hold copies of the same logs.
    copies: dict[tuple[str, str, str], tuple[tuple[Endpoint, ...], Location]] = {}
    for number, shard in enumerate(scan.shards):
        for endpoint, at in shard_locations(scan, shard):
            identity = (at.partition, at.rows.source, at.first_log or str(number))
            if identity not in copies or copies[identity][1].rows.end < at.rows.end:
                copies[identity] = ((endpoint, *(each for each in shard if each != endpoint)), at)
    partitions = defaultdict(list)
    for replicas, at in copies.values():
        if at.may_match:
            partitions[replicas, at.partition].append(at)
    pieces = [piece for (to, _), found in partitions.items() for piece in _pieces(scan, to, found)]
    small = scan.rows_per_partition // _SMALL_SHARE
    # Each query has a fixed cost too.
    return list(_pack(pieces, lambda piece: piece.rows + small // 32, small))
