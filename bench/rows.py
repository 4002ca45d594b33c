"""Seeded rows. Every contender gets the same ones, from the Arrow files that these fill."""

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

DAY = "2024-01-02"
OPEN_NANOS = int(np.datetime64(f"{DAY}T09:30", "ns").astype(np.int64))
SESSION_NANOS = 390 * 60 * 10**9


@dataclass(frozen=True)
class Batch:
    """Which rows to make: `rows` of the source's `source_rows`, from number `first`."""

    source: int
    first: int
    rows: int
    source_rows: int
    random: np.random.Generator

    def numbers(self) -> np.ndarray:
        return np.arange(self.first, self.first + self.rows)

    def times(self, span_nanos: int = SESSION_NANOS) -> pa.Array:
        """Rising through the span, with random nanoseconds."""
        step = span_nanos // self.source_rows
        nanos = OPEN_NANOS + self.numbers() * step + self.random.integers(0, step, self.rows)
        return pa.array(nanos, pa.timestamp("ns"))

    def zipf(self, count: int) -> np.ndarray:
        weights = 1 / np.arange(1, count + 1)
        return self.random.choice(count, self.rows, p=weights / weights.sum())

    def uniform(self, count: int) -> np.ndarray:
        return self.random.integers(0, count, self.rows)


def coded(codes: np.ndarray, values: list[str], nulls: np.ndarray | None = None) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int32(), mask=nulls), values)


@functools.cache
def words(count: int, shortest: int, longest: int, letters: str) -> list[str]:
    random = np.random.default_rng(count)
    found: dict[str, None] = {}
    while len(found) < count:
        found["".join(random.choice(list(letters), random.integers(shortest, longest + 1)))] = None
    return list(found)


def symbols(count: int) -> list[str]:
    return words(count, 3, 5, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


def ticks(batch: Batch) -> dict[str, pa.Array]:
    symbol = batch.zipf(5000)
    cents = 1000 + symbol * 7919 % 49000 + batch.random.binomial(100, 0.5, batch.rows)
    return {
        "Timestamp": batch.times(),
        "Sym": coded(symbol, symbols(5000)),
        "Exchange": coded(batch.uniform(16), symbols(16)),
        "Price": pa.array(cents / 100),
        "Size": pa.array(100 * (1 + batch.zipf(50)), pa.int32()),
        "Side": coded(batch.uniform(2), ["B", "S"]),
        "Id": pa.array(batch.source * 10**10 + batch.numbers()),
    }


EVENT_SOURCES = 200
PROCESSES_PER_SOURCE = 4


@functools.cache
def process_ids() -> list[str]:
    random = np.random.default_rng(1)
    count = EVENT_SOURCES * PROCESSES_PER_SOURCE
    return [str(uuid.UUID(bytes=random.bytes(16), version=4)) for _ in range(count)]


def messages(batch: Batch, shortest: int = 40, longest: int = 400) -> pa.Array:
    """Runs of words and numbers, cut to those sizes in bytes."""
    sizes = batch.random.integers(shortest, longest + 1, batch.rows)
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    vocabulary = pa.array(f"{word} " for word in words(2000, 3, 10, "eeettaaoinshrdlucmfwypvbg012"))
    picks = replace(batch, rows=int(offsets[-1]) // 4 + 1).zipf(len(vocabulary))
    text = vocabulary.take(picks).buffers()[2]
    return pa.StringArray.from_buffers(batch.rows, pa.py_buffer(offsets.astype(np.int32)), text)


def events(batch: Batch) -> dict[str, pa.Array]:
    """A source is one service, whose process is restarted a few times in the day."""
    restarts = batch.numbers() * PROCESSES_PER_SOURCE // batch.source_rows
    process = batch.source * PROCESSES_PER_SOURCE + restarts
    return {
        "Timestamp": batch.times(),
        "Host": coded(np.full(batch.rows, batch.source % 40), [f"host-{n}" for n in range(40)]),
        "ProcessId": coded(process, process_ids()),
        "UserName": coded(process % 50, [f"user-{n}" for n in range(50)]),
        "Level": coded(batch.zipf(4), ["INFO", "DEBUG", "WARN", "ERROR"]),
        "Message": messages(batch),
    }


def wide(batch: Batch, null_share: float = 0.3) -> dict[str, pa.Array]:
    """The kinds repeat in the order of bench/CMakeLists.txt and bench/producer.cpp."""
    kinds: list[Callable[[np.ndarray], Any]] = [
        lambda nulls: pa.array(batch.uniform(10**6), pa.int32(), mask=nulls),
        lambda nulls: pa.array(batch.uniform(10**12), pa.int64(), mask=nulls),
        lambda nulls: pa.array(batch.uniform(10**7) / 100, pa.float64(), mask=nulls),
        lambda nulls: pa.array(batch.uniform(10**4) / 4, pa.float32(), mask=nulls),
        lambda nulls: pa.array(batch.uniform(1000), pa.int16(), mask=nulls),
        lambda nulls: pa.array(batch.uniform(2) == 1, mask=nulls),
        lambda nulls: coded(batch.zipf(100), symbols(100), nulls),
    ]
    columns = {"Timestamp": batch.times(), "Sym": coded(batch.zipf(500), symbols(500))}
    for number in range(98):
        nulls = batch.random.random(batch.rows) < null_share
        columns[f"C{number}"] = kinds[number % len(kinds)](nulls)
    return columns


def year_of_ticks(batch: Batch) -> dict[str, pa.Array]:
    return ticks(batch) | {"Timestamp": batch.times(364 * 86_400 * 10**9)}


def long_events(batch: Batch) -> dict[str, pa.Array]:
    return events(batch) | {"Message": messages(batch, 4096, 4096)}


@functools.lru_cache(1)
def unique_ids(source: int, count: int) -> list[str]:
    text = np.random.default_rng(source).bytes(16 * count).hex()
    return [text[start : start + 32] for start in range(0, len(text), 32)]


def unique_events(batch: Batch) -> dict[str, pa.Array]:
    """Each row has a process id of its own, which the partition index and the merge key on."""
    ids = coded(batch.numbers(), unique_ids(batch.source, batch.source_rows))
    return events(batch) | {"ProcessId": ids, "Message": messages(batch, 20, 40)}


def books(batch: Batch) -> dict[str, pa.Array]:
    offsets = np.concatenate([[0], np.cumsum(batch.uniform(21))]).astype(np.int32)
    levels = ticks(replace(batch, rows=int(offsets[-1])))
    return {
        "Timestamp": batch.times(),
        "Sym": coded(batch.zipf(500), symbols(500)),
        "Prices": pa.ListArray.from_arrays(offsets, levels["Price"]),
        "Sizes": pa.ListArray.from_arrays(offsets, levels["Size"]),
    }


def is_nullable(column: str) -> bool:
    return column[1:].isdigit() or column.startswith(("Bid", "Ask"))
