"""`tailrace sql`: names, types, times, pruning, formats and errors."""

import csv
import datetime
import io
import subprocess
import time
import zoneinfo

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import BIN, PATIENCE_SECONDS, partition_index, table_xml

DAY = "2013-10-08"
TRADES = "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Size:int"
ROWS = """Timestamp,Sym,Size
2013-10-08T13:30:00.000000001Z,IBM,1
2013-10-08T13:31:00Z,AIG,2
2013-10-08T13:32:00Z,,3
"""


@pytest.fixture(scope="module")
def trades(module_tailrace):
    """Source `b` is merged and has a late row; source `a` and the next day are only intraday."""
    tailrace = module_tailrace
    tailrace.deploy(
        table_xml("Market.Trades", TRADES, partition_index("Sym"), timeZone="America/New_York")
    )
    tailrace.load("Market.Trades", ROWS, "b")
    tailrace.run("merge", "Market.Trades")
    tailrace.write("Market.Trades", "Timestamp,Sym,Size\n2013-10-08 12:00,IBM,4\n", "b")
    tailrace.load(
        "Market.Trades", "Timestamp,Sym,Size\n2013-10-08 15:00,BAC,5\n2013-10-09 10:00,BAC,6\n", "a"
    )
    return tailrace


def test_source_and_seq_can_be_named_but_are_not_in_star(trades):
    rows, _ = trades.query("FROM market.trades WHERE _source = 'b' AND _seq = 0")
    assert rows == [
        {"Date": DAY, "Timestamp": "2013-10-08T13:30:00.000000001Z", "Sym": "IBM", "Size": 1}
    ]
    assert trades.sql("SELECT t._source, _seq, Size FROM Market.Trades t ORDER BY Date, 1, 2") == [
        ("a", 0, 5), ("b", 0, 1), ("b", 1, 2), ("b", 2, 3), ("b", 3, 4), ("a", 0, 6),
    ]  # fmt: skip


def test_the_two_tiers_make_up_the_table(trades):
    def sizes(function):
        return trades.value(f"SELECT list(Size ORDER BY Size) FROM {function}")

    assert sizes("historical('Market.Trades')") == [1, 2, 3]
    assert sizes("intraday('Market.Trades')") == [4, 5, 6]
    assert sizes("intraday('Market.Trades', sources := ['b', 'unknown'])") == [4]
    assert sizes("historical('Market.Trades', sources := ['a'])") is None
    assert sizes("intraday('Market.Trades', sources := [])") is None


def test_the_catalogue_lists_tables_and_their_indexes(trades):
    assert trades.sql("SELECT table_schema, table_name FROM information_schema.tables") == [
        ("Market", "Trades"), ("Market", "TradesIndex"),
    ]  # fmt: skip
    described = trades.sql("SELECT column_name FROM (DESCRIBE Market.TradesIndex)")
    assert described == [("Date",), ("InternalPartition",), ("Sym",)]
    assert trades.value("USE Market; SELECT count(*) FROM Trades") == 6


@pytest.mark.parametrize(
    ("condition", "rows", "locations"),
    [
        ("Date = '2013-10-09'", 1, 1),
        ("Date::DATE > DATE '2013-10-08'", 1, 1),
        ("Date = '../..'", 0, 0),
        (f"Date = '{'x' * 5000}'", 0, 0),
        ("_source = 'a'", 2, 2),
        ("Sym IS NULL", 1, 1),
        ("Sym = 'AIG' OR Sym = 'B'", 1, 1),
        ("Sym IN (SELECT unnest(['BAC', 'C']))", 2, 2),
        ("Timestamp >= local_time('Market.Trades', '2013-10-08 15:00')", 2, 2),
        ("Timestamp::DATE = '2013-10-09'", 1, 1),
        ("Timestamp > TIMESTAMP '2013-10-08 13:30:00'", 6, 3),
        ("Timestamp > now() - INTERVAL 5 MINUTE", 0, 0),
        ("Timestamp > current_timestamp - INTERVAL 5 MINUTE", 0, 0),
        ("Date = today('Market.Trades')", 0, 0),
    ],
    ids=lambda value: str(value)[:60],
)
def test_filters_prune(trades, condition, rows, locations):
    found, stats = trades.query(f"SELECT Size FROM Market.Trades WHERE {condition}")
    assert (len(found), stats["locations_read"], stats["locations_total"]) == (rows, locations, 3)


def test_times_do_not_depend_on_the_host(trades):
    sql = """SELECT local_time('Market.Trades', '2013-10-08 09:30:00.000000001') AS summer,
        local_time('Market.Trades', TIMESTAMP '2013-12-08 09:30') AS winter,
        local_time('Market.Trades', '2013-11-03 01:30:00-05:00') AS given,
        min(Timestamp)::TIMESTAMPTZ::TEXT AS zoned FROM Market.Trades"""
    assert trades.run("sql", sql, "--format", "csv", env={"TZ": "Asia/Tokyo"}).stdout.splitlines()[
        1
    ] == (
        "2013-10-08T13:30:00.000000001Z,2013-12-08T14:30:00Z,2013-11-03T06:30:00Z,2013-10-08 13:30:00+00"
    )


def test_today_is_the_day_of_now_in_the_table_zone(trades):
    [(today, seconds)] = trades.sql("SELECT today('Market.Trades'), epoch(now())")
    local = datetime.datetime.fromtimestamp(seconds, zoneinfo.ZoneInfo("America/New_York"))
    assert today == local.date().isoformat()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM Market.Trade", "did you mean Market.Trades"),
        ("FROM intraday('Market.Trade')", "did you mean Market.Trades"),
        ("FROM intraday(NULL)", "an argument is NULL"),
        ("FROM historical('Market.TradesIndex')", "partition index of Market.Trades"),
        ("FROM data_index('Market.Trades', ['Sim'])", "did you mean Sym"),
        ("SELEC 1", "syntax error"),
        ("SELECT Sym::INT FROM Market.Trades", "Could not convert"),
        (
            "SELECT local_time('Market.Trades', '2013-11-03 01:30')",
            "occurs twice in America/New_York",
        ),
        ("SELECT local_time('Market.Trades', '2013-03-10 02:30')", "does not occur"),
        ("SELECT local_time('Market.Trades', 'noon')", "noon"),
        ("INSERT INTO Market.Trades (Size) VALUES (1)", "SQL cannot change"),
        ("DELETE FROM Market.Trades", "SQL cannot change"),
        ("UPDATE Market.Trades SET Size = 0", "SQL cannot change"),
        ("DROP TABLE Market.Trades", "SQL cannot change"),
        ("CREATE TABLE copy AS FROM Market.Trades", "CREATE TEMP TABLE"),
        ("CREATE INDEX i ON Market.Trades (Sym)", "tailrace index create"),
    ],
)
def test_mistakes_are_explained(trades, sql, message):
    assert message in trades.fails("sql", sql)


def test_statements_share_a_session(trades):
    assert trades.sql(
        """CREATE TEMP TABLE wanted AS SELECT 'IBM' AS Sym;
        PREPARE above AS SELECT sum(Size) FROM Market.Trades JOIN wanted USING (Sym) WHERE Size > $1;
        EXECUTE above(0); EXECUTE above(1)"""
    ) == [(5,), (4,)]


def test_each_format_holds_the_rows(trades):
    sql = "SELECT Timestamp, Sym, 'a,\"b\"' AS Quoted, '' AS Empty FROM historical('Market.Trades') ORDER BY 1"
    assert trades.run("sql", sql, "--format", "csv").stdout.splitlines() == [
        "Timestamp,Sym,Quoted,Empty",
        '2013-10-08T13:30:00.000000001Z,IBM,"a,""b""",""',
        '2013-10-08T13:31:00Z,AIG,"a,""b""",""',
        '2013-10-08T13:32:00Z,,"a,""b""",""',
    ]
    table = trades.run("sql", sql).stdout
    assert "2013-10-08 13:30:00.000000001" in table
    assert "Times are UTC" in table
    stream = pa.ipc.open_stream(
        trades.run("sql", sql, "--format", "arrow", text=False).stdout
    ).read_all()
    file = pq.read_table(
        io.BytesIO(trades.run("sql", sql, "--format", "parquet", text=False).stdout)
    )
    assert file.equals(stream)
    assert stream["Sym"].to_pylist() == ["IBM", "AIG", None]
    assert stream["Timestamp"].cast(pa.int64())[0].as_py() == 1381239000000000001


@pytest.mark.parametrize("name", ["csv", "json", "parquet"])
def test_an_export_imports_with_its_times_unshifted(trades, tailrace, name):
    sql = "FROM historical('Market.Trades') ORDER BY Timestamp"
    exported = trades.run("sql", sql, "--format", name, text=False).stdout
    tailrace.deploy(table_xml("Market.Trades", TRADES, timeZone="America/New_York"))
    tailrace.run("import", "Market.Trades", tailrace.file(f"export.{name}", exported))
    assert tailrace.sql(sql.replace("historical", "intraday")) == trades.sql(sql)


@pytest.mark.parametrize("name", ["table", "csv", "json", "arrow", "parquet"])
def test_a_failure_after_the_first_rows_is_still_a_failure(trades, name):
    sql = (
        "SELECT CASE WHEN i < 3000000 THEN true ELSE error('too late') END FROM range(3000001) t(i)"
    )
    assert b"too late" in trades.fails("sql", sql, "--format", name, text=False)


def test_a_failure_while_the_reader_pauses_names_its_cause(trades):
    def start(key):
        late = "error(coalesce(sleep_ms(200 + i - i)::TEXT, 'too late'))"
        rows = "SELECT range AS i FROM range(300000) GROUP BY 1"
        sql = f"SELECT repeat(i::TEXT, 200), if(i = {key}, {late}, i) FROM ({rows})"
        command = [BIN / "tailrace", "sql", sql, "--format", "csv"]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=trades.env, stdout=pipe, stderr=pipe)

    # Only a failure on another thread than the reader's is at risk, and which one fails is chance.
    for _ in range(4):
        queries = [start(key) for key in [7, 12345, 99999] * 2]
        time.sleep(0.8)
        for query in queries:
            assert b"too late" in query.communicate(timeout=PATIENCE_SECONDS)[1]


def test_a_long_table_says_that_it_is_cut(trades):
    assert "the first 1000 of 5000 rows" in trades.run("sql", "FROM range(5000)").stdout


# A schema's type, SQL's, a cell, and that cell as `--format csv` writes it.
TYPES = [
    ("Boolean", "BOOLEAN", "true", "true"),
    ("byte", "TINYINT", "-128", "-128"),
    ("short", "SMALLINT", "-32768", "-32768"),
    ("int", "INTEGER", "-2147483648", "-2147483648"),
    ("long", "BIGINT", "-9223372036854775808", "-9223372036854775808"),
    ("float", "FLOAT", "0.1", "0.1"),
    ("double", "DOUBLE", "NaN", "nan"),
    ("char", "VARCHAR", "€", "€"),
    ("String", "VARCHAR", "longer than twelve bytes, é", "longer than twelve bytes, é"),
    ("byte[]", "BLOB", "\\x00\\xFFa", "\\x00\\xFFa"),
    (
        "DateTime",
        "TIMESTAMP_NS",
        "1969-12-31T23:59:59.999999999Z",
        "1969-12-31T23:59:59.999999999Z",
    ),
    ("LocalDate", "DATE", "1969-12-31", "1969-12-31"),
    ("LocalTime", "TIME_NS", "23:59:59.999999999", "23:59:59.999999999"),
    ("BigDecimal(4,2)", "DECIMAL(4,2)", "-1.5", "-1.50"),
    ("BigDecimal(9,2)", "DECIMAL(9,2)", "-1234567.5", "-1234567.50"),
    ("BigDecimal(18,0)", "DECIMAL(18,0)", "-" + "9" * 18, "-" + "9" * 18),
    ("BigDecimal(38,1)", "DECIMAL(38,1)", "-" + "9" * 37, "-" + "9" * 37 + ".0"),
    ("double[]", "DOUBLE[]", "[1.5,null]", "[1.5, NULL]"),
    ("String[]", "VARCHAR[]", '["a",null,""]', "[a, NULL, '']"),
    ("int[]", "INTEGER[]", "[]", "[]"),
]


def test_every_type_reads_and_filters_alike_in_both_tiers(tailrace):
    names = [f"C{number}" for number in range(len(TYPES))]
    columns = " ".join(f"{name}:{kind[0]}" for name, kind in zip(names, TYPES, strict=True))
    tailrace.deploy(table_xml("All.Types", f"Id:int {columns}", storageType="SplayedOnDisk"))
    text = io.StringIO()
    csv.writer(text).writerows(
        [["Id", *names], [1, *[None] * len(names)], [2, *(kind[2] for kind in TYPES)]]
    )
    tailrace.load("All.Types", text.getvalue())
    tests = [
        f'SELECT Id FROM "All".Types WHERE {name} {test}'
        for name, (_, sql_type, _, shown) in zip(names, TYPES, strict=True)
        for test in ["IS NULL", f"""= '{shown.replace("'", "''")}'::{sql_type}"""]
    ]
    for _ in ["intraday", "history"]:
        described = tailrace.sql('SELECT column_type FROM (DESCRIBE "All".Types) OFFSET 1')
        assert described == [(kind[1],) for kind in TYPES]
        output = tailrace.run("sql", 'FROM "All".Types', "--format", "csv").stdout
        assert list(csv.reader(output.splitlines()))[1:] == [
            ["1", *[""] * len(names)],
            ["2", *(kind[3] for kind in TYPES)],
        ]
        assert tailrace.sql(";".join(tests)) == [(1,), (2,)] * len(TYPES)
        tailrace.run("merge", "All.Types")


def test_partitioning_columns_keep_their_types_and_order(tailrace):
    tailrace.deploy(
        table_xml("system.Parts", "Day:LocalDate:Partitioning X:int Shard:int:Partitioning")
    )
    tailrace.load("system.Parts", "Day,Shard,X\n2024-01-02,10,1\n2024-01-02,9,2\n1969-12-31,-1,3\n")
    assert tailrace.sql("SELECT *, _seq FROM system.Parts") == [
        ("1969-12-31", 3, -1, 0), ("2024-01-02", 2, 9, 0), ("2024-01-02", 1, 10, 0),
    ]  # fmt: skip
    rows, stats = tailrace.query(
        "SELECT X FROM system.Parts WHERE Shard % 2 = 0 OR Day < '2000-01-01'"
    )
    assert (rows, stats["locations_read"]) == ([{"X": 3}, {"X": 1}], 2)


def test_live_rows_come_in_row_order(tailrace):
    tailrace.deploy(table_xml("Live.Rows", "N:int", storageType="SplayedOnDisk"))
    for source, first in [("b", 150_000), ("a", 0)]:
        tailrace.write(
            "Live.Rows", "N\n" + "\n".join(map(str, range(first, first + 150_000))), source
        )
    tailrace.run("ingest")
    output = tailrace.run("sql", "FROM Live.Rows WHERE N % 3 = 0", "--format", "csv").stdout
    assert output.split()[1:] == [str(number) for number in range(0, 300_000, 3)]


PROCESS_LOGS = """
#include "DbInternal.ProcessEventLog.logger.hpp"

int main() {
  for (int number = 0; number < 200; ++number) {
    tailrace::LoggerOptions options;
    options.source = "host-" + std::to_string(number);
    loggers::DbInternal::ProcessEventLogLogger logger(options);
    // Every source spans the wanted id, so that bounds cannot rule it out.
    for (const std::string& id : {std::string("0"), "id-" + std::to_string(number % 100), std::string("z")}) {
      logger.log(std::chrono::system_clock::from_time_t(1381239000), "worker", id);
    }
  }
}
"""


def test_one_process_is_read_from_only_the_sources_that_have_it(tailrace):
    columns = "Date:String:Partitioning Timestamp:DateTime Process:String ProcessInfoId:String"
    index = partition_index("Process,ProcessInfoId")
    schema = table_xml("DbInternal.ProcessEventLog", columns, index)
    tailrace.deploy(schema)
    tailrace.run(program=tailrace.compile_producer(PROCESS_LOGS, schema))

    def read(*flags):
        sql = "SELECT Process FROM DbInternal.ProcessEventLog WHERE ProcessInfoId = 'id-7'"
        rows, stats = tailrace.query(sql, *flags)
        return len(rows), stats["locations_read"], stats["locations_total"]

    tailrace.run("ingest")
    assert read() == (2, 2, 200)
    assert read("--no-index") == (2, 200, 200)
    tailrace.load(
        "DbInternal.ProcessEventLog", "Process,ProcessInfoId\nworker,id-7\n", "later", DAY
    )
    assert read() == (3, 3, 201)
    tailrace.run("merge", "DbInternal.ProcessEventLog")
    tailrace.run("purge", "DbInternal.ProcessEventLog")
    assert read() == (3, 3, 201)
    sql = (
        "SELECT InternalPartition FROM DbInternal.ProcessEventLogIndex WHERE ProcessInfoId = 'id-7'"
    )
    assert tailrace.sql(sql) == [("host-107",), ("host-7",), ("later",)]


def test_the_index_table_follows_replaced_rows_and_a_late_index(tailrace):
    tailrace.deploy(table_xml("Market.Trades", TRADES))
    tailrace.load("Market.Trades", ROWS, "a")
    tailrace.run("merge", "Market.Trades")
    tailrace.run("purge", "Market.Trades")
    tailrace.deploy(table_xml("Market.Trades", TRADES, partition_index("Sym")))
    tailrace.load("Market.Trades", ROWS, "b")
    replacement = tailrace.file("new.csv", "Timestamp,Sym,Size\n2013-10-08 12:00,NEW,4\n")
    tailrace.run("import", "Market.Trades", replacement, "--source", "b", "--mode", "replace")
    assert tailrace.sql("SELECT InternalPartition, Sym FROM Market.TradesIndex ORDER BY ALL") == [
        ("a", "AIG"), ("a", "IBM"), ("a", None), ("b", "NEW"),
    ]  # fmt: skip
    assert tailrace.sql("SELECT _source FROM Market.Trades WHERE Sym = 'IBM'") == [("a",)]


@pytest.mark.parametrize("folder", ["schemas", "intraday"])
def test_a_damaged_table_does_not_stop_the_others(tailrace, folder):
    for name in ["Market.Trades", "Market.Broken"]:
        tailrace.deploy(table_xml(name, TRADES))
        tailrace.load(name, ROWS)
    for path in (tailrace.root / folder).rglob("*"):
        if path.is_file() and "Broken" in str(path.relative_to(tailrace.root)):
            path.write_bytes(b"x")
    assert str(tailrace.root / folder) in tailrace.fails("sql", "FROM Market.Broken")
    assert tailrace.value("SELECT sum(Size) FROM Market.Trades") == 6
    assert ("Trades",) in tailrace.sql("SELECT table_name FROM information_schema.tables")


def test_show_tables_lists_every_namespace(tailrace):
    tailrace.deploy(*(table_xml(name, "Date:String:Partitioning N:int") for name in ["A.T", "B.U"]))
    rows, _ = tailrace.query("show tables")
    assert [(row["schema"], row["name"]) for row in rows] == [("A", "T"), ("B", "U")]


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("NULL", ["0.0", "9.0"]),
        ("9.5", ["0.0", "9.5"]),
        ("-1", ["-1.0", "9.0"]),
        ("'nan'", ["0.0", "nan"]),
    ],
)
def test_min_and_max_of_doubles_see_one_late_value(tailrace, late, expected):
    values = f"SELECT if(range = 70001, {late}::DOUBLE, range % 10) AS x FROM range(100000)"
    rows = tailrace.sql(f"SELECT min(x)::TEXT AS low, max(x)::TEXT AS high FROM ({values})")
    assert rows == [tuple(expected)]


def test_grouped_min_and_max_of_doubles_are_duckdbs_in_every_order(tailrace):
    special = "[NULL, 'nan', '-inf', '-1', '2.5', 'inf']::DOUBLE[]"
    query = (
        "SELECT g, min(x)::TEXT AS low, max(x)::TEXT AS high FROM ("
        f"SELECT range // 3 AS g, ({special})[1 + g // [1, 6, 36][1 + range % 3] % 6] AS x"
        " FROM range(648)) GROUP BY g ORDER BY g"
    )
    assert tailrace.sql(query) == duckdb.execute(query).fetchall()
