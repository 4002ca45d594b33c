"""One day of real quotes, one source a symbol, moved to the day that the other workloads have.

They are AlgoSeek's, from the QuantConnect/Lean repository (Apache-2.0), and are not kept here.
"""

import os
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench.rows import DAY, Batch, coded

FOLDER = Path(os.environ.get("TAILRACE_TICKS", Path(__file__).parents[2] / "shared/data/ticks"))
FILES = sorted(FOLDER.glob("*_20131008_quote.zip"))
NAMES = ["Millis", "Bid", "BidSize", "Ask", "AskSize", "Exchange", "Condition", "Suspicious"]


@cache
def read(source: int) -> dict[str, pa.Array]:
    with zipfile.ZipFile(FILES[source]) as archive, archive.open(archive.namelist()[0]) as text:
        types = csv.ConvertOptions(column_types={"Condition": pa.string()})
        table = csv.read_csv(text, csv.ReadOptions(column_names=NAMES), convert_options=types)
    raw = {name: table[name].combine_chunks() for name in NAMES}
    times = np.datetime64(DAY, "ns") + raw["Millis"].to_numpy().astype("timedelta64[ms]")
    symbol = FILES[source].name.split("_")[0].upper()
    columns = {"Timestamp": pa.array(times), "Sym": coded(np.zeros(len(table)), [symbol])}
    # A row updates one side, and has zeros for the other.
    for side in ["Bid", "Ask"]:
        prices = raw[side].to_numpy()
        columns[side] = pa.array(prices / 10_000, mask=prices == 0)
        columns[f"{side}Size"] = pa.array(raw[f"{side}Size"].to_numpy(), pa.int32(), prices == 0)
    return columns | {
        "Exchange": raw["Exchange"].dictionary_encode(),
        "Condition": raw["Condition"].dictionary_encode(),
        "Suspicious": pc.equal(raw["Suspicious"], 1),
    }


def source_rows() -> list[int]:
    return [len(read(source)["Sym"]) for source in range(len(FILES))]


def quotes(batch: Batch) -> dict[str, pa.Array]:
    columns = read(batch.source)
    return {name: column.slice(batch.first, batch.rows) for name, column in columns.items()}
