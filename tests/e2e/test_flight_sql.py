"""Flight SQL through ADBC's driver: queries, parameters, the catalogue, limits and bulk ingest."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import adbc_driver_flightsql.dbapi as flight_sql
import pyarrow as pa
import pytest
from daemon_client import metrics
from flight_client import DAY, ENDLESS, TRADES, Raw, connect, fetch, trades_csv, trades_table
from pyarrow import flight

from harness import wait_until


@pytest.fixture(scope="module")
def served(module_tailrace):
    module_tailrace.deploy(TRADES)
    module_tailrace.load("Market.Trades", trades_csv(range(100)))
    module_tailrace.serve()
    return module_tailrace


@pytest.fixture
def connection(served):
    with connect(served) as opened:
        yield opened


def serve(tailrace, settings=""):
    tailrace.deploy(TRADES)
    tailrace.configure(f"[history]\nenabled = false\n[flight]\n{settings}")
    return tailrace.serve()


def wait_for_metric(tailrace, name, value):
    wait_until(lambda: metrics(tailrace)[name] == value, f"{name} to be {value}")


def test_a_query_gives_the_rows_and_types_of_local_sql(served, connection):
    sql = "SELECT *, _source, _seq FROM Market.Trades ORDER BY Id"
    local = served.run("sql", sql, "--format", "arrow", text=False).stdout
    with connection.cursor() as cursor:
        cursor.execute(sql)
        table = cursor.fetch_arrow_table()
    assert table.num_rows == 100
    assert table.equals(pa.ipc.open_stream(local).read_all())
    assert fetch(connection, "SELECT Id FROM last_by('Market.Trades', ['Date'])") == [(99,)]


def test_a_result_is_streamed_in_messages_that_any_client_takes(served):
    raw = Raw(served, generic_options=[("grpc.max_receive_message_length", 4_000_000)])
    reader = raw.read(raw.plan("SELECT repeat('x', 2000) || range FROM range(1000000000000)"))
    assert sum(reader.read_chunk().data.num_rows for _ in range(20)) > 10_000
    reader.cancel()
    wait_for_metric(served, "flight_open_queries", 0)


def test_a_failure_part_way_is_an_error_and_no_short_result(connection):
    with connection.cursor() as cursor:
        cursor.execute("SELECT if(range < 900000, range, error('too far')) FROM range(1000000)")
        with pytest.raises(Exception, match="too far"):
            cursor.fetch_arrow_table()


def test_a_mistake_is_named_and_the_connection_goes_on(connection):
    with pytest.raises(flight_sql.ProgrammingError, match="Prize"):
        fetch(connection, "SELECT Prize FROM Market.Trades")
    with pytest.raises(flight_sql.ProgrammingError, match="syntax error"):
        fetch(connection, "SELECT " + "é" * 20000 + " FROM FROM")
    assert fetch(connection, "SELECT 1") == [(1,)]


def test_parameters_are_values_and_never_sql(connection):
    sql = "SELECT count(*) FROM Market.Trades WHERE Sym = ? AND Price > ?"
    with connection.cursor() as cursor:
        for values, count in [(("S1", 50), 8), (("S2", 0.0), 14), (("' OR true --", 0), 0)]:
            cursor.execute(sql, values)
            assert cursor.fetchall() == [(count,)]
        with pytest.raises(flight_sql.ProgrammingError, match="2 parameters, and 1 values"):
            cursor.execute(sql, ("S1",))
    assert fetch(connection, "SELECT ?, ?, ?", (None, [1, 2], b"\0")) == [(None, [1, 2], b"\0")]
    assert fetch(connection, "SELECT $a - $b", pa.record_batch({"b": [1], "a": [5]})) == [(4,)]
    assert fetch(connection, "SELECT count(*) FROM intraday(?)", ("Market.Trades",)) == [(100,)]


def test_a_time_with_a_zone_compares_as_its_instant(connection):
    time = datetime(2024, 5, 1, 6, tzinfo=timezone(timedelta(hours=-4)))
    sql = "SELECT count(*) FROM Market.Trades WHERE Timestamp = ?"
    assert fetch(connection, sql, (time,)) == [(100,)]


def test_a_statement_runs_for_each_row_of_values(connection):
    values = pa.record_batch({"id": [3, 500, 1]})
    assert fetch(connection, "SELECT Price FROM Market.Trades WHERE Id = ?", values) == [
        (3.5,),
        (1.5,),
    ]


def test_the_catalogue_describes_the_tables(connection):
    [catalog] = connection.adbc_get_objects(table_name_filter="Tra%").read_all().to_pylist()
    [namespace] = catalog["catalog_db_schemas"]
    [table] = namespace["db_schema_tables"]
    assert (catalog["catalog_name"], namespace["db_schema_name"]) == ("tailrace", "Market")
    columns = [column["column_name"] for column in table["table_columns"]]
    assert columns == ["Date", "Timestamp", "Sym", "Price", "Id"]
    schema = connection.adbc_get_table_schema("Trades", db_schema_filter="Market")
    assert schema.field("Timestamp").type == pa.timestamp("ns")
    assert connection.adbc_get_table_types() == ["TABLE"]
    assert connection.adbc_get_info()["vendor_name"] == "Tailrace"
    [catalog] = connection.adbc_get_objects(table_name_filter="' OR ''='").read_all().to_pylist()
    assert not any(each["db_schema_tables"] for each in catalog["catalog_db_schemas"])


def test_a_prepared_statement_sees_new_rows_and_outlives_a_restart(tailrace):
    daemon = serve(tailrace)
    with connect(tailrace) as connection, connection.cursor() as cursor:
        for count in (1, 2):
            tailrace.load("Market.Trades", trades_csv([count]))
            cursor.execute("SELECT count(*) FROM Market.Trades WHERE Id > ?", (0,))
            assert cursor.fetchall() == [(count,)]
    info = Raw(tailrace).plan("SELECT count(*) FROM Market.Trades")
    daemon.stop()
    tailrace.serve()
    assert Raw(tailrace).read(info).read_all().columns[0].to_pylist() == [2]


def test_queries_wait_for_a_turn_that_cancelling_frees(tailrace):
    serve(tailrace, "max_queries = 1")
    raw = Raw(tailrace)
    endless, short = raw.plan(ENDLESS), raw.plan("SELECT 7")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(lambda: raw.read(endless).read_all())
        wait_for_metric(tailrace, "flight_running_queries", 1)
        second = pool.submit(lambda: raw.read(short).read_all())
        wait_for_metric(tailrace, "flight_open_queries", 2)
        assert not second.done()
        raw.cancel(endless)
        with pytest.raises(flight.FlightCancelledError):
            first.result()
        assert second.result().num_rows == 1


def test_a_query_ends_with_its_client_and_with_the_daemon(tailrace):
    daemon = serve(tailrace)
    tailrace.endpoint("flight")
    client = tailrace.start("sql", "--server", "local", ENDLESS)
    wait_for_metric(tailrace, "flight_queries_total", 1)
    client.kill()
    wait_for_metric(tailrace, "flight_open_queries", 0)
    client = tailrace.start("sql", "--server", "local", ENDLESS)
    wait_for_metric(tailrace, "flight_queries_total", 2)
    daemon.stop()
    client.wait(1)


def test_a_client_that_stops_reading_holds_no_turn(tailrace):
    serve(tailrace, "max_queries = 1")
    raw = Raw(tailrace)
    stalled = raw.read(raw.plan("FROM range(1000000000000)"))
    stalled.read_chunk()
    with connect(tailrace) as connection:
        assert fetch(connection, "SELECT 7") == [(7,)]
    stalled.cancel()


def test_a_query_is_held_to_its_time_and_memory(tailrace):
    daemon = serve(tailrace, 'query_timeout = "200ms"')
    with connect(tailrace) as connection:
        with pytest.raises(Exception, match=r"longer than 0\.2 s"):
            fetch(connection, ENDLESS)
        tailrace.configure('[flight]\nmemory = "64MiB"\nspill = "1MiB"')
        daemon.reload()
        for sql in [
            "SELECT count(DISTINCT range) FROM range(100000000)",
            "SELECT max(length(repeat('x', 300000 + range))) FROM range(2000)",
            "SELECT length(repeat('x', 500000000))",
            "SELECT max(len(range(100000 + range))) FROM range(1000)",
        ]:
            with pytest.raises(Exception, match="Out of Memory"):
                fetch(connection, sql)
        assert fetch(connection, "SELECT 7") == [(7,)]


def test_joins_and_last_by_are_held_to_the_memory_too(tailrace):
    serve(tailrace, 'memory = "64MiB"')
    rows = (
        "SELECT make_timestamp_ns(range) AS Timestamp, 'A' AS Sym, range AS Id FROM range(1500000)"
    )
    tailrace.run("sql", rows, "--into", "Market.Trades")
    calls = ["last_by('Market.Trades', 'Id')", "aj('Market.Trades', 'Market.Trades', 'Sym')"]
    with connect(tailrace) as connection:
        for call in calls:
            with pytest.raises(Exception, match="Out of Memory"):
                fetch(connection, f"SELECT count(*) FROM {call}")
        # Together these take more than the limit, so each must give its memory back.
        for call in calls * 4:
            assert fetch(connection, f"SELECT count(*) FROM {call} WHERE Id < 200000") == [
                (200000,)
            ]


def test_a_cursor_is_committed_by_the_connection_that_read_it(tailrace):
    serve(tailrace)
    tailrace.load(
        "Market.Trades", trades_csv([1]) + trades_csv([2], "2024-05-02").split("\n", 1)[1]
    )
    read = "SELECT count(*) FROM incremental('Market.Trades', 'job', 'DAY')"
    commit = "INCREMENTAL_TABLE_COMMIT job"
    with (
        connect(tailrace, "read-write") as job,
        connect(tailrace, "read-write") as other,
        connect(tailrace) as reader,
    ):
        assert fetch(job, read) == fetch(reader, read) == [(2,)]
        with pytest.raises(flight_sql.Error, match="needs the read-write token"):
            fetch(reader, commit)
        with pytest.raises(flight_sql.Error, match="job"):
            fetch(other, commit)
        assert fetch(reader, read) == [(2,)]
        with job.cursor() as cursor:
            cursor.execute(commit)
        assert fetch(reader, read) == [(1,)]


def ingest(connection, rows, table="Trades", mode="append"):
    with connection.cursor() as cursor:
        return cursor.adbc_ingest(table, rows, mode, db_schema_name="Market")


def test_ingested_rows_are_durable_once_acknowledged(tailrace):
    daemon = serve(tailrace)
    rows = trades_table(range(200_000))
    with connect(tailrace, "read-write", **{"tailrace-source": "java-1"}) as connection:
        assert ingest(connection, rows.to_reader(30_000)) == 200_000
    daemon.kill()
    # As a power loss would, this leaves only the checkpoint.
    [visible] = (tailrace.root / "intraday").rglob("visible*")
    visible.unlink()
    assert tailrace.sql(
        "SELECT Date, _source, count(DISTINCT Id) FROM Market.Trades GROUP BY ALL"
    ) == [(DAY, "java-1", 200_000)]


def test_what_is_refused_leaves_no_row(tailrace):
    serve(tailrace)
    rows = trades_table([1, 2])
    halves = pa.table({"Timestamp": rows["Timestamp"], "Id": [1.0, 2.5]}).to_reader(1)
    with connect(tailrace) as reader, pytest.raises(flight_sql.Error, match="read-write token"):
        ingest(reader, rows)
    with connect(tailrace, "read-write") as connection:
        for arguments, cause in [
            ((halves,), "Id"),
            ((rows.append_column("Size", [[1, 2]]),), "Size"),
            ((rows, "Trade"), "did you mean"),
            ((rows, "Trades", "create"), "append"),
            ((rows, "Trades", "replace"), "append"),
        ]:
            with pytest.raises(flight_sql.Error, match=cause):
                ingest(connection, *arguments)
    tailrace.run("ingest")
    assert tailrace.value("SELECT count(*) FROM Market.Trades") == 0


def test_an_upload_whose_client_dies_leaves_no_row(tailrace):
    serve(tailrace)
    script = f"""
import sys, types
from flight_client import Raw, trades_table
url, token = {json.dumps([tailrace.endpoint("flight"), tailrace.token("read-write")])}
raw = Raw(types.SimpleNamespace(endpoint=lambda _: url, token=lambda _: token))
rows = trades_table(range(1000))
writer = raw.begin_upload("Market.Trades", rows.schema)
writer.write_table(rows)
sys.stdin.read()
"""

    def logs():
        return list(tailrace.root.rglob("*.bin*"))

    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, stdin=subprocess.PIPE
    ) as client:
        wait_until(logs, "the staged log")
        client.kill()
    wait_until(lambda: not list(tailrace.root.glob("**/.*/**/*.bin*")), "the staged log to go")
    tailrace.run("ingest")
    assert not logs()
    assert tailrace.value("SELECT count(*) FROM Market.Trades") == 0
