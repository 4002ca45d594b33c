"""Other programs read history by the recipes in docs/history.md, and get the rows that went in."""

import datetime
import decimal
import pathlib
import random
import re

import duckdb
import polars
import pyarrow
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from python_tables import comparable

from harness import CHECKOUT, table_xml

PARTITIONS = ["2024-03-01", "007", "NULL", "a/b=c %41 é", "..", "_x"]
TYPES = {
    "Sym:String:Grouping": (pyarrow.string(), ["A", "", "é", "NULL"]),
    "Time:DateTime": (pyarrow.timestamp("ns", "UTC"), [1709287200123456789, -1, 1]),
    "Flag:Boolean": (pyarrow.bool_(), [True, False]),
    "Tiny:byte": (pyarrow.int8(), [-128, 127]),
    "Small:short": (pyarrow.int16(), [-32768, 5]),
    "Number:int": (pyarrow.int32(), [-(2**31), 2**31 - 1, *range(3000)]),
    "Big:long": (pyarrow.int64(), [-(2**63), 2**63 - 1, *range(0, 2**62, 2**50)]),
    "Single:float": (pyarrow.float32(), [0.5, float("inf")]),
    "Real:double": (pyarrow.float64(), [float("nan"), -0.0, 0.1]),
    "Text:String": (pyarrow.string(), [f"text {i}" for i in range(100000)]),
    "Blob:byte[]": (pyarrow.binary(), [b"", b"\xff\x00"]),
    "Day:LocalDate": (pyarrow.date32(), [datetime.date(1969, 12, 31)]),
    "Clock:LocalTime": (pyarrow.time64("ns"), [86399999999999, 1]),
    "Levels:double[]": (pyarrow.list_(pyarrow.float64()), [[], [1.5, None, 2.0], [None]]),
    "Tags:String[]": (pyarrow.list_(pyarrow.string()), [[], ["a", None, ""], ["b"]]),
}
DECIMALS = {"Cents": (12, "-9999999999.99"), "Wide": (38, "-" + "9" * 36 + ".99")}
DECIMALS_XML = "".join(
    f'<Column name="{name}" dataType="BigDecimal" objectCodec="BigDecimalCodec" objectCodecArguments="{digits},2"/>'
    for name, (digits, _) in DECIMALS.items()
)


def random_rows(seed, count):
    choose = random.Random(seed).choice
    kinds = {name.split(":")[0]: kind for name, kind in TYPES.items()} | {
        name: (pyarrow.decimal128(digits, 2), [decimal.Decimal(text), decimal.Decimal("0.01")])
        for name, (digits, text) in DECIMALS.items()
    }
    columns = {
        name: pyarrow.array(
            [choose([None, choose(values), choose(values)]) for _ in range(count)], kind
        )
        for name, (kind, values) in kinds.items()
    }
    return pyarrow.table({"Id": range(seed * 10000, seed * 10000 + count), **columns})


@pytest.fixture(scope="module")
def history(module_tailrace):
    """The table's folder and its rows. All but the first partition have a column that was added."""
    tailrace, parts = module_tailrace, []
    columns = "Date:String:Partitioning Id:long " + " ".join(TYPES)
    for seed, partition in enumerate(PARTITIONS):
        rows = random_rows(seed, 3000 if seed == 0 else 20)
        if seed < 2:
            tailrace.deploy(table_xml("Test.All", columns + " Added:int" * seed, DECIMALS_XML))
        if seed > 0:
            rows = rows.append_column("Added", pyarrow.array(range(20), pyarrow.int32()))
        pq.write_table(rows, tailrace.folder / "rows.parquet")
        tailrace.run("import", "Test.All", "rows.parquet", "--partition", partition)
        tailrace.run("merge", "Test.All", partition)
        parts.append(rows.append_column("Date", pyarrow.array([partition] * len(rows))))
    tailrace.run("verify", "Test.All")
    folder = tailrace.root / "historical" / "Test" / "All"
    return str(folder), pyarrow.concat_tables(parts, promote_options="default")


@pytest.mark.parametrize("reader", ["DuckDB", "pyarrow", "Polars"])
def test_the_recipe_gives_our_rows(history, reader):
    folder, expected = history
    page = (CHECKOUT / "docs" / "history.md").read_text()
    recipe = re.search(rf"^{reader}:\n\n```python\n(.*?)```", page, re.MULTILINE | re.DOTALL)[1]
    names = {
        "duckdb": duckdb,
        "pyarrow": pyarrow,
        "polars": polars,
        "pathlib": pathlib,
        "folder": folder,
    }
    exec(recipe, names)
    rows = (names["rows"].to_arrow() if reader == "Polars" else names["rows"]).sort_by("Id")
    assert set(rows.column_names) == {*expected.column_names, "_source", "_seq"}
    if reader == "DuckDB":
        assert rows["Clock"].equals(expected["Clock"].cast(pyarrow.time64("us"), safe=False))
        expected = expected.drop_columns("Clock")
    for name in expected.column_names:
        assert getattr(rows[name].type, "unit", "ns") == "ns", name
        assert comparable(rows[name]) == comparable(expected[name]), name


def test_statistics_mislead_no_reader(history):
    folder, expected = history
    for condition in ["Real > 1", "Big > 0", "Sym = 'é'", "Tiny = -128", "Cents < 0", "Flag"]:
        query = f"SELECT count(*) FROM {{}} WHERE {condition}"
        found = duckdb.execute(query.format(f"'{folder}/*/*.parquet'")).fetchone()
        plain = duckdb.connect()
        plain.from_arrow(expected.drop_columns("Time")).create("plain")
        assert found == plain.execute(query.format("plain")).fetchone() != (0,), condition


def test_real_ticks_take_less_space_than_duckdbs_files(tailrace, shared_data, ticks_csv):
    for table, duckdb_bytes in [("Trades", 653_516), ("Quotes", 2_765_544)]:
        tailrace.deploy(shared_data / "ticks" / f"Market.{table}.schema")
        days = sorted(ticks_csv.rglob(f"*_20131008_{table[:-1].lower()}.csv"))
        assert len(days) == 3
        for number, file in enumerate(days):
            tailrace.write(f"Market.{table}", file, f"feed-{number}")
        tailrace.run("merge", f"Market.{table}")
        [file] = (tailrace.root / "historical" / "Market" / table).glob("*/*.parquet")
        assert file.stat().st_size <= 0.9 * duckdb_bytes
