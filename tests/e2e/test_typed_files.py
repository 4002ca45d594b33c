"""JSON Lines and Parquet, every column type, and `schema infer`."""

import datetime as dt
import gzip
import json
from decimal import Decimal
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_tables import CLEAN_ROWS, TRADES, TYPES, cat, logs, read, refusal, write

from harness import table_xml


@pytest.fixture(scope="module")
def files(module_tailrace):
    module_tailrace.deploy(TRADES, TYPES)
    return module_tailrace


def parquet(columns, metadata=None, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata=metadata), sink, **options)
    return sink.getvalue().to_pybytes()


def column(arrow_type, given, shown=None):
    """Two values and a null, for Arrow and as `log cat` shows them."""
    return pa.array([*given, None], arrow_type), [*(shown or given), None]


EVERY_TYPE = {
    "Id": (pa.array([1, 2, 3], pa.int32()), [1, 2, 3]),
    "Flag": column(pa.bool_(), [True, False]),
    "Byte": column(pa.int8(), [-128, 127]),
    "Short": column(pa.int16(), [-32768, 32767]),
    "Long": column(pa.int64(), [-(2**63), 2**63 - 1]),
    "Float": column(pa.float32(), [0.1, float("-inf")], ["0.1", "-Infinity"]),
    "Double": column(pa.float64(), [5e-324, float("nan")], ["5e-324", "NaN"]),
    "Char": column(pa.uint16(), [32, 0x20AC], [" ", "€"]),
    "Text": column(pa.string(), ["", ' a,"b"\n\\😀']),
    "Bytes": column(pa.binary(), [b"", b"\0a\\\xff"], ["", r"\x00a\x5C\xFF"]),
    "Time": column(
        pa.timestamp("ns", "UTC"),
        [-(2**63), 2**63 - 1],
        ["1677-09-21T00:12:43.145224192Z", "2262-04-11T23:47:16.854775807Z"],
    ),
    "Day": column(pa.date32(), [dt.date.min, dt.date.max], ["0001-01-01", "9999-12-31"]),
    "Clock": column(pa.time64("ns"), [0, 86_400 * 10**9 - 1], ["00:00:00", "23:59:59.999999999"]),
    "Longs": column(pa.list_(pa.int64()), [[], [1, None, -(2**63)]]),
    "Doubles": column(pa.list_(pa.float64()), [[0.5], [float("nan")]], [["0.5"], ["NaN"]]),
    "Texts": column(pa.list_(pa.string()), [[""], ['",\n]', None, "null"]]),
    "Money": column(
        pa.decimal128(20, 4),
        [Decimal("-0.0001"), Decimal("9999999999999999.9999")],
        ["-0.0001", "9999999999999999.9999"],
    ),
}
EVERY_TYPE_FILE = parquet({name: pair[0] for name, pair in EVERY_TYPE.items()})
EVERY_TYPE_ROWS = [{name: pair[1][i] for name, pair in EVERY_TYPE.items()} for i in range(3)]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_every_type_goes_through_parquet_and_back_through_what_log_cat_prints(files, form):
    write(files, EVERY_TYPE_FILE, table="Files.Types")
    assert cat(files, parse_float=str) == EVERY_TYPE_ROWS
    write(
        files, files.run("log", "cat", "--format", form, *logs(files)).stdout, table="Files.Types"
    )
    assert cat(files, parse_float=str) == EVERY_TYPE_ROWS


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_what_sql_exports_imports_unchanged(tailrace, form):
    tailrace.deploy(TYPES)
    source = tailrace.file("a.parquet", EVERY_TYPE_FILE)
    time = "2013-10-07T09:30:00.000000001Z"
    tailrace.run("import", "Files.Types", source, "--set", f"Time={time}")
    query = "SELECT * FROM Files.Types"
    export = tailrace.run("sql", query, "--format", form, text=False).stdout
    tailrace.run("import", "Files.Types", "--source", "copy", input=export, text=False)
    assert cat(tailrace, parse_float=str) == [row | {"Time": time} for row in EVERY_TYPE_ROWS] * 2


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_the_ends_of_the_range_of_times_are_shown_and_exported(tailrace, form):
    clocks = ["1677-09-21T00:12:43.145224192", "1677-09-21T00:12:43.145224193"]
    clocks += ["1677-09-21T23:59:50", "1969-12-31T23:59:59.5", "2262-04-11T23:47:16.854775807"]
    tailrace.deploy(table_xml("A.B", "Time:DateTime", storageType="SplayedOnDisk"))
    tailrace.load("A.B", "Time\n" + "".join(f"{clock}Z\n" for clock in clocks))
    export = tailrace.run("sql", "FROM A.B", "--format", form, text=False).stdout
    tailrace.run("import", "A.B", input=export, text=False)
    assert tailrace.sql("FROM A.B") == [(f"{clock}Z",) for clock in clocks] * 2
    shown = tailrace.run("sql", "FROM A.B").stdout
    assert [shown.count(clock.replace("T", " ") + " ") for clock in clocks] == [2] * len(clocks)


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_exported_arrays_of_times_are_not_read_back_in_the_tables_zone(tailrace, form):
    columns = "Id:int Times:DateTime[]"
    tailrace.deploy(table_xml("A.B", columns, storageType="SplayedOnDisk", timeZone="Asia/Tokyo"))
    tailrace.load("A.B", 'Id,Times\n1,"[1970-01-01T00:00:01Z,null]"\n2,[]\n3,\n')
    export = tailrace.run("sql", "FROM A.B", "--format", form, text=False).stdout
    tailrace.run("import", "A.B", input=export, text=False)
    nanos = tailrace.sql("SELECT [epoch_ns(time) FOR time IN Times] FROM A.B")
    assert nanos == [([10**9, None],), ([],), (None,)] * 2


def test_parquet_may_be_compressed_whole_and_come_from_a_pipe(files):
    write(files, "Id\n", table="Files.Types")
    packed = gzip.compress(EVERY_TYPE_FILE)
    files.run("log", "write", "Files.Types", "--source", "s", input=packed, text=False)
    assert cat(files, parse_float=str) == EVERY_TYPE_ROWS


MORNING = dt.datetime(2013, 10, 7, 9, 30)


@pytest.mark.parametrize(
    ("name", "values", "shown"),
    [
        ("Id", pa.array([7], pa.uint64()), 7),
        ("Id", pa.array([7.0]), 7),
        ("Id", pa.array(["7"], pa.large_string()), 7),
        ("Long", pa.array([2.0**62]), 2**62),
        ("Float", pa.array([0.1]), 0.1),
        ("Double", pa.array([2**53]), 2**53),
        ("Double", pa.array([Decimal("182.01")]), 182.01),
        ("Money", pa.array([0.25]), 0.25),
        ("Money", pa.array([Decimal("1.5")], pa.decimal256(50, 10)), 1.5),
        ("Flag", pa.array([1]), True),
        ("Char", pa.array(["é"]), "é"),
        ("Text", pa.array(["x"]).dictionary_encode(), "x"),
        ("Text", pa.array(["longer than twelve"], pa.string_view()), "longer than twelve"),
        ("Text", pa.array([MORNING.date()]), "2013-10-07"),
        ("Text", pa.nulls(1), None),
        ("Bytes", pa.array([b"ab"], pa.binary(2)), "ab"),
        ("Time", pa.array([MORNING], pa.timestamp("ms", "UTC")), "2013-10-07T09:30:00Z"),
        ("Time", pa.array([MORNING]), "2013-10-07T13:30:00Z"),
        ("Clock", pa.array([MORNING.time()], pa.time32("ms")), "09:30:00"),
        ("Longs", pa.array([[1, 2]], pa.list_(pa.int8(), 2)), [1, 2]),
        ("Longs", pa.array([[1.0]], pa.large_list(pa.float32())), [1]),
    ],
)
def test_parquet_values_are_converted_when_nothing_is_lost(files, name, values, shown):
    write(files, parquet({name: values}), table="Files.Types")
    assert cat(files)[0][name] == shown


@pytest.mark.parametrize(
    ("name", "values", "problem"),
    [
        ("Id", pa.array([0, 2**31]), "2147483648 is out of range for int"),
        ("Long", pa.array([0, 2**63], pa.uint64()), "9223372036854775808 is out of range"),
        ("Long", pa.array([0, 1.7]), "1.7 is not a whole number"),
        ("Float", pa.array([0, 0.1234567891]), "0.1234567891 would be rounded"),
        ("Double", pa.array([0, 2**53 + 1]), "9007199254740993 would be rounded"),
        ("Time", pa.array([None, 5]), "5 is a bare number"),
        ("Time", pa.array([MORNING, dt.datetime.max]), "the value is outside the years"),
        ("Day", pa.array([None, MORNING]), "the value has a time of day"),
        ("Text", pa.array([None, b"\xff"]), "the value is not UTF-8"),
        ("Text", pa.array([None, {"a": 1}]), "the value is an object"),
    ],
)
def test_a_parquet_value_that_would_change_is_refused(files, name, values, problem):
    message = refusal(files, parquet({name: values}), table="Files.Types", name="in.parquet")
    assert f"in.parquet, row 2: column {name}: {problem}" in message


def test_times_in_our_own_and_sparks_parquet_are_utc_without_the_flag(files):
    for content in [
        parquet({"Time": [MORNING], "_source": ["a"], "_seq": [0]}),
        parquet({"Time": [MORNING]}, {"tailrace.times": "UTC"}),
        parquet({"Time": [MORNING]}, use_deprecated_int96_timestamps=True, store_schema=False),
    ]:
        write(files, content, table="Files.Types")
        assert cat(files)[0]["Time"] == "2013-10-07T09:30:00Z"


def test_a_cut_parquet_file_is_refused(files):
    assert "cannot read the Parquet file" in refusal(files, EVERY_TYPE_FILE[:-20])


LINES = """\
{"Timestamp": "2013-10-07 09:30:00", "Sym": "IBM", "Price": 182.5, "Size": 100, "Odd": true}

{"odd": "no", "Size": "-5", "Price": 25e-2, "Sym": "007", "Timestamp": "2013-10-07T13:30:01.25Z"}
{"Timestamp": "2013-10-08 10:00:00", "Sym": "NA", "Price": null, "Size": 7}
"""


def test_json_lines_may_vary_in_key_order_and_in_kinds_of_value(files):
    lines = LINES.replace('"odd"', '"Odd"')
    assert read(files, lines) == CLEAN_ROWS
    assert read(files, "\ufeff" + lines.replace("\n", "\r\n").rstrip()) == CLEAN_ROWS


def test_json_keys_may_change_their_case_from_line_to_line(files):
    assert read(files, LINES.replace('"-5"', "-5")) == CLEAN_ROWS


def test_json_numbers_keep_every_digit_and_their_point(files):
    line = '{"Long": 9007199254740993, "Text": 1.10, "Double": 1.500, "Float": "2,5", "Bytes": [0, 65]}'
    write(files, line, "--decimal-mark", ",", table="Files.Types")
    [row] = cat(files)
    assert [row[key] for key in json.loads(line)] == [2**53 + 1, "1.10", 1.5, 2.5, r"\x00A"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"Id": 1.5}', 'column Id: "1.5" is not a whole number'),
        ('{"Id": [1]}', "column Id: the value is a list"),
        ('{"Id": 1', "JSON parse error"),
        ('{"Id": 1, "Id": 2}', "JSON parse error: Column(/Id) was specified twice"),
        ('[{"Id": 1}]', "this is a JSON array"),
        ('{"Id":' + "[" * 100_000, "values are nested past the limit"),
    ],
    ids=range(6),
)
def test_a_bad_json_line_is_named(files, line, problem):
    good = '{"Id": 1}\n\n' * 3000
    message = refusal(files, f"{good}{line}\n{good}", table="Files.Types", name="in.jsonl")
    assert f"in.jsonl:6001: {problem}" in message


def inferred(tailrace, content, *flags):
    xml = tailrace.run("schema", "infer", tailrace.file("my data.csv", content), *flags).stdout
    table = ElementTree.fromstring(xml)
    return xml, {column.get("name"): column.get("dataType") for column in table.iter("Column")}


def test_an_inferred_schema_deploys_and_takes_its_file(tailrace):
    header = "When;Zip;Qty;bid price ($);Ok;Side;Born;Big;<&>;Late\n"
    row = "2024-01-31 09:30:00;007;1;1.5;true;T;2001-02-03;12345678901234567890;;1\n"
    content = "Report\n\n" + header + row * 20_000 + row.replace(";;1", ";;1.5")
    xml, types = inferred(tailrace, content)
    assert types == {
        "Date": "String", "When": "DateTime", "Zip": "String", "Qty": "long", "bidPrice": "double",
        "Ok": "Boolean", "Side": "String", "Born": "LocalDate", "Big": "String", "Column": "String",
        "Late": "double",
    }  # fmt: skip
    tailrace.deploy(xml)
    assert write(tailrace, content, table="Imported.myData").startswith("wrote 20001 rows")
    assert cat(tailrace)[0]["bidPrice"] == 1.5


def test_inference_follows_parquet_types_and_json_kinds(files):
    xml, types = inferred(files, EVERY_TYPE_FILE, "--table", "A.B")
    declared = {c.get("name"): c.get("dataType") for c in ElementTree.fromstring(TYPES)}
    assert types == declared | {"Char": "int"}
    files.run("schema", "check", files.file("b.schema", xml))
    lines = '{"a": 1, "b": "1", "c": [], "d": null}\n{"a": 1.5, "c": [2], "e": true, "f": {}}\n'
    expected = {"a": "double", "b": "String", "c": "long[]", "d": "String", "e": "Boolean"}
    assert inferred(files, lines)[1] == expected


def test_inference_says_which_option_would_give_a_better_type(files):
    result = files.run("schema", "infer", "-", input="a;b\n1,5;01/02/2024\n")
    assert "--decimal-mark" in result.stderr
    assert "--date-order" in result.stderr
