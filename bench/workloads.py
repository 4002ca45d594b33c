"""The tables and sizes that the goals run on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from bench import real_quotes
from bench import rows as made


@dataclass(frozen=True)
class Workload:
    table: str
    rows: int
    sources: int
    grouping_column: str
    columns: Callable[[made.Batch], dict[str, pa.Array]]
    # The name of a schema file to deploy in place of the table's own.
    variant: str | None = None
    flushes_each_row: bool = False
    # The rows that each source has, where they are given and not made.
    source_rows: Callable[[], list[int]] | None = None

    def divide(self, total: int) -> list[int]:
        """How many rows each source gets."""
        count = min(self.sources, total)
        if self.source_rows and total >= self.rows:
            return self.source_rows()
        even = [len(range(source, total, count)) for source in range(count)]
        return list(map(min, even, self.source_rows())) if self.source_rows else even


TICKS = Workload("Bench.Ticks", 20_000_000, 4, "Sym", made.ticks)
EVENTS = Workload("Bench.Events", 5_000_000, made.EVENT_SOURCES, "ProcessId", made.events)
WIDE = Workload("Bench.Wide", 2_000_000, 4, "Sym", made.wide)

# Awkward ones, for seeing how time and memory grow.
SHAPES = {
    "row-frames": replace(TICKS, rows=2_000_000, flushes_each_row=True),
    "many-sources": replace(TICKS, rows=5_000_000, sources=1000),
    "year": replace(TICKS, rows=5_000_000, columns=made.year_of_ticks),
    "setters": replace(TICKS, rows=5_000_000, variant="Bench.Setters"),
    "unique-text": replace(EVENTS, rows=2_000_000, sources=20, columns=made.unique_events),
    "long-text": replace(EVENTS, rows=100_000, sources=20, columns=made.long_events),
    "mostly-null": replace(WIDE, rows=1_000_000, columns=partial(made.wide, null_share=0.97)),
    "arrays": Workload("Bench.Books", 2_000_000, 4, "Sym", made.books),
}

WORKLOADS = {"ticks": TICKS, "events": EVENTS, "wide": WIDE}
if real_quotes.FILES:
    WORKLOADS["real"] = Workload(
        "Bench.Quotes",
        sum(real_quotes.source_rows()),
        len(real_quotes.FILES),
        "Sym",
        real_quotes.quotes,
        source_rows=real_quotes.source_rows,
    )
WORKLOADS |= {"ticks-10x": replace(TICKS, rows=200_000_000), **SHAPES}
