import datetime as dt
import gzip
import random
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from file_tables import (
    CLEAN,
    CLEAN_ROWS,
    HEADER,
    ROW,
    TRADES,
    TYPES,
    cat,
    logs,
    partitions,
    read,
    refusal,
    write,
)


@pytest.fixture(scope="module")
def files(module_tailrace):
    module_tailrace.deploy(TRADES, TYPES)
    return module_tailrace


def each_line(change):
    return "".join(change(line.split(",")) + "\n" for line in CLEAN.splitlines())


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


BYTES = CLEAN.encode()
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "reversed": each_line(lambda cells: ",".join(reversed(cells))),
    "header spelling": CLEAN.replace(HEADER, "# time stamp, SYM ,price,Si_ze,ODD\n"),
    "all quoted": each_line(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "padded": each_line(", ".join).replace("IBM", '"IBM" '),
    "blank rows": "\n" + CLEAN.replace(ROW, f"\n{ROW}  \n,,,,\n,,\n") + "\n\n",
    "title": 'Trades, "October,,,,\nSym,all\n,,,,\n' + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in one row": CLEAN.replace("true", "true,"),
    "unnamed index": each_line(lambda cells: ",".join(["" if "Sym" in cells else "1", *cells])),
    "extra column": each_line(lambda cells: ",".join([*cells, "Note"])),
    "joined files": CLEAN.replace(ROW, ROW + "\ufeff" + HEADER),
    "gzip": gzip.compress(BYTES),
    "gzip members": gzip.compress(BYTES[:50]) + gzip.compress(BYTES[50:]),
    "zstd": zstd(BYTES),
    "zstd frames": zstd(BYTES[:50]) + zstd(BYTES[50:]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(files, how):
    assert read(files, SAVED[how]) == CLEAN_ROWS
    assert partitions(files) == ["2013-10-07", "2013-10-08"]


@pytest.mark.parametrize(
    ("content", "problem", "flags"),
    [
        (CLEAN.replace(HEADER, ""), "--no-header", ["--no-header"]),
        (CLEAN.replace(",", "^"), "--delimiter", ["--delimiter", "^"]),
        (CLEAN.replace("Price", "Prise"), '--map "Price=Prise"', ["--map", "Price=Prise"]),
        (CLEAN + "3 rows\n", "in.csv:5: the row has 1 cell", ["--skip-footer", "1"]),
        (CLEAN + "Total,,182.75,102,\n", "--skip-footer 1", ["--skip-footer", "1"]),
        (ROW + CLEAN, "in.csv:1: this looks like a row", ["--skip-lines", "1"]),
        (CLEAN.replace("NA,,", "NA,-,"), '"-" is not a number', ["--null", "-"]),
        (
            CLEAN.replace(",", ";").replace(".", ","),
            "--decimal-mark ,",
            ["--decimal-mark", ","],
        ),
        (
            CLEAN.replace("2013-10-07", "07/10/2013").replace("2013-10-08", "8/10/2013"),
            "--date-order",
            ["--date-order", "dmy"],
        ),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(files, content, problem, flags):
    assert problem in refusal(files, content)
    assert read(files, content, *flags) == CLEAN_ROWS


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "no header and no rows"),
        (CLEAN.replace("Odd", "Sym"), 'columns 2 and 5 are both named "Sym"'),
        (CLEAN.replace("182.5", "182,5"), "in.csv:2: the row has 6 cells where the header has 5"),
        (CLEAN.replace("007", '"007'), "in.csv:3: a quote in this row is never closed"),
        (CLEAN.replace("007", '"007').replace("NA", '"NA'), "in.csv:3: a quoted cell starts here"),
        (CLEAN.replace("2013-10-08 10:00:00", ""), "in.csv:4: column Timestamp: the row has no"),
        ("Sym,Price\nIBM,1\n", "--partition"),
        (gzip.compress(BYTES)[:-9], "cut short"),
        (zstd(BYTES)[:-3], "cut short"),
        (b"PK\x03\x04" + bytes(30), "spreadsheet"),
        (CLEAN.replace("IBM", "Société").encode("cp1252"), "--encoding"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(files, content, problem):
    assert problem in refusal(files, content)


def test_text_is_read_in_the_encoding_given(files):
    content = (HEADER + ROW.replace("IBM", "€ Société")).encode("cp1252")
    assert read(files, content, "--encoding", "windows-1252")[0][1] == "€ Société"


def test_quotes_and_spaces_can_be_plain_text(files):
    content = HEADER + ROW.replace("IBM", '"I" BM ')
    assert read(files, content, "--no-quotes")[0][1] == '"I" BM '
    assert read(files, content, "--no-quotes", "--spaces", "trim")[0][1] == '"I" BM'
    assert read(files, HEADER + ROW.replace(",", ", "))[0][1] == "IBM"
    assert read(files, HEADER + ROW.replace(",", ", "), "--spaces", "keep")[0][1] == " IBM"


def test_quoted_empty_is_null_only_where_numbers_are_quoted_too(files):
    for number, text in [("1", ""), ('"1"', None)]:
        write(files, f'"Id","Text"\n{number},""\n', table="Files.Types")
        assert cat(files)[0]["Text"] == text


def test_too_long_a_row_and_too_many_partitions_are_refused(files):
    for size in (32 << 20, 70 << 20):
        content = HEADER + ROW * 2 + ROW.replace("IBM", "x" * size) + ROW
        assert "in.csv:4: the row is past the limit of 32 MiB" in refusal(files, content)
    assert "in.csv:2: the row is past" in refusal(files, HEADER + '"' + ROW * 2_000_000)
    assert "10000 partitions" in refusal(files, "Date\n" + "\n".join(map(str, range(10_001))))


def test_a_missing_column_is_null_and_said_to_be(files):
    assert '"Odd"' in write(files, each_line(lambda cells: ",".join(cells[:4])))
    assert [row["Odd"] for row in cat(files)] == [None] * 3


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_large_file_keeps_its_order_and_the_first_bad_line_is_named(files, line_end):
    chance = random.Random(1)
    texts = [chance.choice(["a", "b,c", f"d{line_end}e", '"', " f"]) for _ in range(60_000)]
    lines = [HEADER.strip()]
    for size, text in enumerate(texts):
        lines += ["", ",,,,"] if chance.random() < 0.001 else []
        lines.append('2013-10-07 10:00:00,"{}",1,{},'.format(text.replace('"', '""'), size))
    content = line_end.join(lines)
    assert [(row[3], row[1]) for row in read(files, content)] == list(enumerate(texts))

    line = content[: content.index(",1,45678,")].count(line_end) + 1 - texts[45678].count(line_end)
    content = content.replace(",1,45678,", ",1,1.7,").replace(",1,45679,", ",x,1,")
    message = refusal(files, content.replace(",1,59000,", ",y,1,"))
    assert f'in.csv:{line}: column Size: "1.7" is not a whole number' in message


NINE_THIRTY = "2013-10-17T13:30:00Z"
SPELLINGS = {
    "Time": {
        "2013-10-17 09:30": NINE_THIRTY,
        "2013-10-17T15:30:00+0200": NINE_THIRTY,
        "2013-10-17 13:30:00+00": NINE_THIRTY,
        "2013-10-17 13:30:00 UTC": NINE_THIRTY,
        "2013-10-17T15:30:00+02:00[Europe/Paris]": NINE_THIRTY,
        "2013-10-17T22:30:00 Asia/Tokyo": NINE_THIRTY,
        "2013-10-17T09:30:00 ET": NINE_THIRTY,
        "2013.10.17D09:30:00.000000000": NINE_THIRTY,
        "20131017-09:30:00": NINE_THIRTY,
        "20131017T133000Z": NINE_THIRTY,
        "10/17/2013 9:30 AM": NINE_THIRTY,
        "17.10.2013 09:30:00": NINE_THIRTY,
        "Thu, 17 Oct 2013 13:30:00 GMT": NINE_THIRTY,
        "October 17, 2013 9:30am": NINE_THIRTY,
        "17/Oct/2013:09:30:00 -0400": NINE_THIRTY,
        "2013-10-17 12:05 AM": "2013-10-17T04:05:00Z",
        "2013-01-17": "2013-01-17T05:00:00Z",
        "2013-11-03 02:00:00": "2013-11-03T07:00:00Z",
        "2013-03-10 03:00:00": "2013-03-10T07:00:00Z",
        "1969-12-31T23:59:59.999999999Z": "1969-12-31T23:59:59.999999999Z",
        "NaT": None,
    },
    "Day": {"20240131": "2024-01-31", "31-Jan-2024": "2024-01-31", "2/2/2024 0:00": "2024-02-02"},
    "Clock": {"9:30": "09:30:00", "12:00:00.5 PM": "12:00:00.500"},
    "Flag": {"TRUE": True, "t": True, "Yes": True, "1": True, "N": False, "0": False, "NULL": None},
    "Long": {"+7": 7, "12.0": 12, "1.5e3": 1500, "1,234,567": 1234567, "\u22125": -5, "n/a": None},
    "Double": {"1,234.5": 1234.5, "1 234": 1234, ".5": 0.5, "nan": "NaN", "-inf": "-Infinity"},
    "Text": {"007": "007", "NULL": "NULL", "NaN": "NaN", " a ": " a ", "": ""},
    "Longs": {"[]": [], "1,2": [1, 2], "{1, NULL}": [1, None], "3": [3]},
    "Texts": {"['a, b', c, NULL]": ["a, b", "c", None], r'["\ud83d\ude00","null"]': ["😀", "null"]},
}


def one_column(column, cells):
    quoted = (cell.replace('"', '""') for cell in cells)
    return f"Id,{column}\n" + "".join(f'1,"{cell}"\n' for cell in quoted)


@pytest.mark.parametrize("column", SPELLINGS)
def test_the_usual_spellings_are_read(files, column):
    write(files, one_column(column, SPELLINGS[column]), table="Files.Types")
    assert [row[column] for row in cat(files)] == list(SPELLINGS[column].values())


@pytest.mark.parametrize(
    ("column", "cell", "problem", "flags", "value"),
    [
        ("Time", "2013-11-03 01:30", "twice", "--repeated-time=earlier", "2013-11-03T05:30:00Z"),
        ("Time", "2013-11-03 01:30", "twice", "--repeated-time=later", "2013-11-03T06:30:00Z"),
        ("Time", "2013-03-10 02:30", "does not occur", "--time-zone=UTC", "2013-03-10T02:30:00Z"),
        ("Time", "1382016600000", "never guessed", "--time-unit=ms", NINE_THIRTY),
        ("Time", "1382016600.5", "never guessed", "--time-unit=s", "2013-10-17T13:30:00.500Z"),
        ("Day", "01/02/2024", "day or its month", "--date-order=mdy", "2024-01-02"),
        ("Double", "1,234", "decimals or thousands", "--decimal-mark=.", 1234),
        ("Double", "1,234", "decimals or thousands", "--decimal-mark=,", 1.234),
        ("Double", "1.234,5", "decimal comma", "--decimal-mark=,", 1234.5),
        ("Long", "12.000", "decimals or thousands", "--decimal-mark=,", 12000),
    ],
)
def test_an_ambiguous_cell_is_never_guessed(files, column, cell, problem, flags, value):
    message = refusal(files, one_column(column, [cell]), table="Files.Types")
    assert problem in message
    assert flags.split("=")[0] in message
    write(files, one_column(column, [cell]), flags, table="Files.Types")
    assert cat(files)[0][column] == value


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("Byte", "128", "is out of range for byte"),
        ("Long", "9223372036854775808", "is out of range for long"),
        ("Long", "1e", "is not a number"),
        ("Long", "NaN", "is not a finite number"),
        ("Long", "0x10", "is not a number"),
        ("Float", "1e39", "is out of range for float"),
        ("Double", "1,23,4", "is not a number"),
        ("Money", "0.00001", "has more than 4 decimal places"),
        ("Money", "1e16", "is out of range for BigDecimal(20,4)"),
        ("Flag", "2", "is not true or false"),
        ("Char", "ab", "is not one character"),
        ("Time", "2013-02-29 10:00", "names a day that the calendar does not have"),
        ("Time", "2263-01-01", "is outside the years"),
        ("Time", "2013-10-17 10:00:00.0000000001", "is finer than a nanosecond"),
        ("Time", "2013-10-17 10:00 IST", "ends in a word that names no one time zone"),
        ("Day", "10/17/13", "has a year without its century"),
        ("Day", "2013-10-17 10:00", "has a time of day"),
        ("Clock", "24:00", "is not a time of day"),
        ("Longs", "[1,x]", 'has a bad element: "x"'),
        ("Longs", "[1,2", "opens a bracket"),
    ],
)
def test_a_cell_that_would_change_is_refused(files, column, cell, problem):
    message = refusal(files, one_column(column, [cell]), table="Files.Types")
    assert f'in.csv:2: column {column}: "{cell}" {problem}' in message


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca"])
@pytest.mark.parametrize("fold", [0, 1])
def test_local_times_are_the_instants_that_the_zone_rules_give(files, zone, fold):
    start = dt.datetime(2012, 1, 1, tzinfo=dt.UTC)
    instants = [start + dt.timedelta(minutes=29 * step) for step in range(40_000)]
    instants += random.Random(2).sample(instants, 1000)
    local = [instant.astimezone(ZoneInfo(zone)).replace(fold=fold) for instant in instants]
    content = "Time\n" + "".join(f"{time:%F %T}\n" for time in local)
    flags = ["--time-zone", zone, "--repeated-time", ["earlier", "later"][fold]]
    write(files, content, *flags, table="Files.Types")
    printed = files.run("log", "cat", *logs(files)).stdout.replace(",", "").split()[1:]
    assert printed == [f"{time.astimezone(dt.UTC):%FT%T}Z" for time in local]
