"""What the Flight server refuses: callers without a token, and SQL that does more than read."""

import adbc_driver_flightsql.dbapi as flight_sql
import pyarrow as pa
import pytest
from flight_client import TRADES, Raw, Subscriber, command, connect, fetch, field, trades_csv
from pyarrow import flight

from harness import Tailrace

# FILE is a CSV file that exists, and NEW a path that must not come to.
REFUSED = [
    "FROM 'FILE'",
    "FROM read_csv('FILE')",
    "FROM system.main.READ_TEXT('FILE')",
    "FROM read_blob('FILE')",
    "FROM sniff_csv('FILE')",
    "FROM glob('FILE')",
    "FROM read_json('FILE')",
    "FROM parquet_metadata('FILE')",
    "FROM 'FILE.duckdb'",
    "DESCRIBE 'FILE'",
    "SUMMARIZE FROM read_csv('FILE')",
    "WITH a AS (FROM read_text('FILE')) SELECT (SELECT content FROM a)",
    "FROM query('FROM read_text(''FILE'')')",
    "FROM query_table('FILE')",
    "FROM histogram('FILE', Id)",
    "FROM json_execute_serialized_sql(json_serialize_sql('FROM read_text(''FILE'')'))",
    "FROM sql_auto_complete('FROM ''FILE')",
    "FROM last_by('Market.Trades', ['Sym'], filter := 'current_setting(''threads'') = 1')",
    "SELECT json_serialize_plan('EXPORT DATABASE ''NEW''')",
    "COPY (SELECT 1) TO 'NEW'",
    "EXPLAIN ANALYZE COPY (SELECT 1) TO 'NEW'",
    "EXPORT DATABASE 'NEW'",
    "IMPORT DATABASE 'NEW'",
    "ATTACH 'NEW'",
    "ATTACH ':memory:' AS other",
    "DETACH tailrace",
    "USE memory",
    "INSTALL 'FILE'",
    "LOAD 'FILE'",
    "SET threads = 64",
    "SET VARIABLE a = 1",
    "RESET lock_configuration",
    "PRAGMA enable_profiling",
    "CALL enable_logging()",
    "FROM enable_logging(storage := 'file', storage_path := 'NEW')",
    "FROM enable_profiling(save_location := 'NEW')",
    "FROM enable_peg_parser()",
    "FROM checkpoint()",
    "FROM duckdb_settings()",
    "FROM duckdb_secrets()",
    "FROM duckdb_logs",
    "FROM pg_catalog.pg_settings",
    "SELECT write_log('a')",
    "SELECT pg_sleep(0)",
    "SELECT list_transform([1], lambda x: sleep_ms(x))",
    "SELECT current_setting('temp_directory')",
    "SELECT finalize(sum(1) EXPORT_STATE)",
    "CREATE TEMP TABLE a AS SELECT 1",
    "CREATE TEMP MACRO a() AS 1",
    "CREATE SECRET (TYPE http)",
    "INSERT INTO Market.Trades (Id) VALUES (1)",
    "EXPLAIN ANALYZE INSERT INTO Market.Trades (Id) VALUES (1)",
    "DELETE FROM Market.Trades",
    "DROP VIEW information_schema.tables",
    "PREPARE a AS COPY (SELECT 1) TO 'NEW'",
    "BEGIN",
]
ALLOWED = [
    "EXPLAIN SELECT * FROM Market.Trades",
    "EXPLAIN ANALYZE SELECT count(*) FROM Market.Trades",
    "DESCRIBE Market.Trades",
    "SUMMARIZE SELECT Price FROM Market.Trades",
    "SHOW ALL TABLES",
    "SHOW TABLES",
    "FROM information_schema.columns",
    "FROM pg_catalog.pg_class",
    "PIVOT Market.Trades ON Sym IN ('S1') USING sum(Price)",
    "SELECT random(), uuid(), now(), today('Market.Trades') FROM unnest([1]), range(2)",
]


@pytest.fixture(scope="module")
def served(module_tailrace):
    module_tailrace.deploy(TRADES)
    module_tailrace.load("Market.Trades", trades_csv(range(10)))
    module_tailrace.serve()
    return module_tailrace


@pytest.fixture(scope="module")
def writer(served):
    with connect(served, "read-write") as connection:
        yield connection


@pytest.mark.parametrize("sql", REFUSED)
def test_even_the_read_write_token_cannot_run(served, writer, sql):
    file, new = served.file("private.csv", "Id\n1\n"), served.folder / "new"
    with pytest.raises(flight_sql.ProgrammingError, match="not allowed in remote SQL"):
        fetch(writer, sql.replace("FILE", str(file)).replace("NEW", str(new)))
    assert not new.exists()


@pytest.mark.parametrize("sql", ALLOWED)
def test_reading_is_allowed(writer, sql):
    assert fetch(writer, sql)


def test_a_second_statement_is_refused(writer):
    with pytest.raises(flight_sql.ProgrammingError, match="one statement"):
        fetch(writer, "SELECT 1; SET threads = 64")


def test_a_subscription_filter_is_held_to_the_same(served):
    for condition, cause in [
        ("sleep_ms(Id) IS NULL", "not allowed"),
        ("Id IN (FROM read_csv('private.csv'))", "subquery"),
    ]:
        with pytest.raises(pa.ArrowInvalid, match=cause):
            Subscriber(served, where=condition).read()


def test_a_damaged_ticket_is_refused(served):
    raw = Raw(served)
    ticket = raw.plan("SELECT 1").endpoints[0].ticket.ticket.replace(b"SELECT 1", b"SELECT 2")
    with pytest.raises(pa.ArrowInvalid, match="not one that Tailrace gave"):
        raw.client.do_get(flight.Ticket(ticket), raw.call).read_all()


@pytest.mark.parametrize("headers", [[], [(b"authorization", b"Bearer " + b"0" * 64)]])
def test_every_call_needs_a_token_even_on_loopback(served, headers):
    raw = Raw(served)
    assert served.endpoint("flight").startswith("grpc://127.0.0.1:")
    info = raw.plan("SELECT 1")
    raw.call = flight.FlightCallOptions(headers=headers)
    subscription = flight.FlightDescriptor.for_command('{"table": "Market.Trades"}')
    for call in [
        lambda: raw.plan("SELECT 1"),
        lambda: raw.read(info).read_all(),
        lambda: raw.cancel(info),
        lambda: raw.begin_upload("Market.Trades", pa.schema([("Id", pa.int64())])).close(),
        lambda: raw.client.get_schema(command("CommandStatementQuery", field(1, "")), raw.call),
        lambda: raw.client.do_exchange(subscription, raw.call)[1].read_chunk(),
        lambda: raw.client.list_actions(raw.call),
    ]:
        with pytest.raises((flight.FlightUnauthenticatedError, OSError), match="Bearer TOKEN"):
            call()


def test_the_token_serves_as_a_password(served):
    url = served.endpoint("flight")
    login = {"username": "anyone", "password": served.token()}
    with flight_sql.connect(url, db_kwargs=login, autocommit=True) as connection:
        assert fetch(connection, "SELECT 1") == [(1,)]
    with pytest.raises(flight.FlightUnauthenticatedError):
        flight.connect(url).authenticate_basic_token("anyone", "wrong")


def test_a_withdrawn_token_ends_its_subscription_and_is_never_logged(tailrace):
    tailrace.deploy(TRADES)
    daemon = tailrace.serve()
    with Subscriber(tailrace) as subscriber:
        subscriber.read()
        old = tailrace.token()
        (tailrace.root / "tokens" / "read-only").write_text("a1" * 32 + "\n")
        daemon.reload()
        with pytest.raises(flight.FlightUnauthenticatedError, match="withdrawn"):
            subscriber.read(1)
    with connect(tailrace, token=old) as connection, pytest.raises(flight_sql.Error):
        fetch(connection, "SELECT 1")
    assert old not in daemon.output()


def test_tls_is_verified_and_a_renewed_certificate_is_taken(tailrace):
    certificate, key = tailrace.certificate()
    tailrace.configure(f'[tls]\ncertificate = "{certificate}"\nkey = "{key}"')
    daemon = tailrace.serve()
    url = tailrace.endpoint("flight").replace("127.0.0.1", "localhost")
    assert url.startswith("grpc+tls://")
    old = tailrace.file("old.pem", certificate.read_text())
    ask = ["sql", "SELECT 7 AS a", "--format", "csv"]
    token = ["--token-file", tailrace.root / "tokens" / "read-only"]

    assert tailrace.run(*ask, "--server", "local").stdout == "a\n7\n"
    assert tailrace.run(*ask, "--server", url).stdout == "a\n7\n"
    ask += ["--root", "elsewhere"]
    assert tailrace.run(*ask, "--server", url, *token, "--ca-file", old).stdout == "a\n7\n"
    assert "no token" in tailrace.fails(*ask, "--server", url, "--ca-file", old)
    assert "certificate verify failed" in tailrace.fails(*ask, "--server", url, *token)
    tailrace.fails(*ask, "--server", url.replace("+tls", ""), *token)

    tailrace.certificate()
    daemon.reload()
    tailrace.run(*ask, "--server", url, *token, "--ca-file", certificate)
    tailrace.fails(*ask, "--server", url, *token, "--ca-file", old)


def test_the_roots_certificate_is_trusted_at_another_address_that_it_names(tailrace):
    certificate, key = tailrace.certificate()
    settings = f'[tls]\ncertificate = "{certificate}"\nkey = "{key}"'
    tailrace.configure(settings)
    tailrace.serve()
    tailrace.endpoint("flight")
    with Tailrace(tailrace.folder / "other") as other:
        other.configure(settings)
        daemon = other.serve()
        ask = ["sql", "SELECT 7 AS a", "--format", "csv", "--server", other.endpoint("flight")]
        token = {"TAILRACE_TOKEN": other.token()}
        assert "no token" in tailrace.fails(*ask)
        assert tailrace.run(*ask, env=token).stdout == "a\n7\n"

        daemon.stop()
        certificate, key = other.certificate()
        other.configure(f'[tls]\ncertificate = "{certificate}"\nkey = "{key}"')
        other.serve()
        ask[-1] = other.endpoint("flight")
        assert "certificate verify failed" in tailrace.fails(*ask, env=token)


def test_no_address_but_loopback_does_without_tls(served, tailrace):
    tailrace.configure('[flight]\nlisten = "0.0.0.0:0"')
    assert "needs TLS" in tailrace.fails("serve")
    # Were it not refused, this address would reach the test's own daemon.
    url = served.endpoint("flight").replace("127.0.0.1", "0.0.0.0")
    environment = {"TAILRACE_TOKEN": served.token()}
    assert "unencrypted" in served.fails("sql", "SELECT 1", "--server", url, env=environment)
