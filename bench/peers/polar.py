"""Polars, on a data frame that is already in memory."""

import time
from pathlib import Path
from typing import Any

import polars as pl

from bench.measure import time_writing
from bench.peers.files import read_arrow


def write_parquet(files: list[Path], group: str, file: Path) -> dict[str, float]:
    frame = pl.from_arrow(read_arrow(files))
    # The frame is in row order, so a stable sort on one column is enough.
    return time_writing(
        lambda: frame.sort(group, maintain_order=True).write_parquet(
            file, compression="zstd", compression_level=1
        ),
        *files,
    )


def time_as_of(files: list[Path], key: str) -> tuple[float, list[tuple[Any, ...]]]:
    """Both frames are already sorted by time, which its as-of join needs and is not timed for."""
    right = pl.from_arrow(read_arrow(files))
    assert isinstance(right, pl.DataFrame)
    right = right.sort("Timestamp", maintain_order=True).rechunk()
    left = right.filter(pl.col("Id") % 10 == 0).select("Timestamp", key)
    joined = left.lazy().join_asof(
        right.lazy().select("Timestamp", key, "Size", "Id"),
        on="Timestamp",
        by=key,
        allow_exact_matches=False,
        check_sortedness=False,
    )
    totals = joined.select(pl.len(), pl.col("Size").cast(pl.Int64).sum(), pl.col("Id").count())
    totals.collect()
    start = time.perf_counter()
    found = totals.collect().rows()
    return time.perf_counter() - start, found
