"""Polars, on a data frame that is already in memory."""

from pathlib import Path

import polars as pl

from bench.measure import time_writing
from bench.peers.files import read_arrow


def write_parquet(files: list[Path], group: str, file: Path) -> dict[str, float]:
    frame = pl.from_arrow(read_arrow(files))
    # The frame is in row order, so a stable sort on one column is enough.
    return time_writing(
        lambda: frame.sort(group, maintain_order=True).write_parquet(
            file, compression="zstd", compression_level=1
        )
    )
