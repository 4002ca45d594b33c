"""A table with a column of every type, and the examples of a page, for the Python package's tests."""

import datetime as dt
import random
import re
from decimal import Decimal

import pyarrow as pa

from harness import CHECKOUT, table_xml

TEXTS = ["", "A", "é", "it's", "a'; --", 'q"\\', "%_", "nul\0in", "longer than twelve bytes"]
TIMES = [1714564800123456789, 1714564800123456000, 1714564800123457000, -1, 0]
KINDS = {
    "Sym": ("String:Grouping", pa.string(), TEXTS),
    "Time": ("DateTime", pa.timestamp("ns"), TIMES),
    "Flag": ("Boolean", pa.bool_(), [True, False]),
    "Tiny": ("byte", pa.int8(), [-128, 127]),
    "Small": ("short", pa.int16(), [-32768, 5]),
    "Number": ("int", pa.int32(), [-(2**31), 2**31 - 1, 7]),
    "Big": ("long", pa.int64(), [-(2**63), 2**63 - 1, 2**53 + 1]),
    "Single": ("float", pa.float32(), [0.1, float("inf")]),
    "Real": ("double", pa.float64(), [float("nan"), -0.0, 0.0, 0.1]),
    "Letter": ("char", pa.string(), ["a", "é", " "]),
    "Text": ("String", pa.string(), TEXTS),
    "Blob": ("byte[]", pa.binary(), [b"", b"\xff\x00'"]),
    "Day": ("LocalDate", pa.date32(), [dt.date(1969, 12, 31), dt.date(2024, 2, 29)]),
    "Clock": ("LocalTime", pa.time64("ns"), [86399999999000, 0]),
    "Levels": ("double[]", pa.list_(pa.float64()), [[], [1.5, None], [None]]),
    "Stamps": ("DateTime[]", pa.list_(pa.timestamp("ns")), [[], [1000, None, -1000]]),
    "Cents": ("", pa.decimal128(12, 2), [Decimal("-9999999999.99"), Decimal("0.01")]),
}
KINDS_XML = table_xml(
    "My.Kinds",
    "Part:String:Partitioning Id:long "
    + " ".join(f"{name}:{kind}" for name, (kind, _, _) in KINDS.items() if kind),
    '<Column name="Cents" dataType="BigDecimal" objectCodec="BigDecimalCodec" objectCodecArguments="12,2"/>',
)


def random_kinds(count, first=0):
    choose = random.Random(first).choice
    columns = {
        name: pa.array([choose([None, *values, *values]) for _ in range(count)], kind)
        for name, (_, kind, values) in KINDS.items()
    }
    return pa.table({"Id": range(first, first + count), **columns})


def comparable(column):
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        column = column.cast(pa.int64())
    return [repr(value) for value in column.to_pylist()]


def stored(tailrace, sql):
    """The answer of the command line, once it has taken in the logs."""
    tailrace.run("ingest")
    return pa.ipc.open_stream(
        tailrace.run("sql", sql, "--format", "arrow", text=False).stdout
    ).read_all()


def serve(tailrace, settings=""):
    """A daemon that merges nothing, and whose port no other test's takes once it is killed."""
    quiet = "[history]\nenabled = false\ncompress_logs = false\n"
    tailrace.configure(f'{settings}{quiet}[flight]\nlisten = "127.0.0.1:0"\n')
    tailrace.daemon = tailrace.serve()
    tailrace.endpoint("flight")
    return tailrace.daemon


def examples(page):
    return re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)
