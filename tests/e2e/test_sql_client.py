"""`tailrace sql` on a server, from a prompt, and with --watch."""

import os
import pty
import signal

import pyarrow as pa
import pytest
from daemon_client import metrics
from flight_client import ENDLESS, TRADES, trades_csv

from harness import wait_until

REMOTE = ("--server", "local")
EVERY_TYPE = """
    SELECT *, sum(Id) OVER () AS Total, [Id, NULL] AS List, {'a': Sym} AS Struct, 1.50 AS Decimal,
           'a,"b' AS Text, 'x'::BLOB AS Bytes, NULL::INT AS Nothing, DATE '2024-01-02' AS Day,
           '01:02:03.000000004'::TIME_NS AS Time, 'nan'::DOUBLE AS NaN, Id % 2 = 0 AS Even
    FROM Market.Trades ORDER BY Id"""


@pytest.fixture(scope="module")
def served(module_tailrace):
    module_tailrace.deploy(TRADES)
    module_tailrace.load("Market.Trades", trades_csv(range(10_000)))
    module_tailrace.serve()
    module_tailrace.endpoint("flight")
    return module_tailrace


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_server_gives_what_the_root_gives(served, form):
    arguments = ["sql", EVERY_TYPE, "--format", form]
    remote = served.run(*arguments, "--server", served.endpoint("flight"), text=False).stdout
    assert remote == served.run(*arguments, text=False).stdout


def test_a_server_s_rows_keep_their_types(served):
    arguments = ["sql", f"SELECT * EXCLUDE NaN FROM ({EVERY_TYPE})", "--format", "arrow"]
    remote, local = (served.run(*arguments, *where, text=False).stdout for where in [REMOTE, ()])
    assert pa.ipc.open_stream(remote).read_all().equals(pa.ipc.open_stream(local).read_all())


def test_several_statements_run_on_a_server_as_tables(served):
    sql = "FROM Market.Trades ORDER BY Id LIMIT 3; SELECT ';' AS a WHERE false; EXPLAIN SELECT 1"
    assert served.run("sql", sql, *REMOTE).stdout == served.run("sql", sql).stdout


def test_another_root_s_token_is_never_sent(served, tailrace):
    arguments = ["sql", "SELECT 1", "--server", served.endpoint("flight")]
    assert "no token" in tailrace.fails(*arguments)
    tailrace.run(*arguments, env={"TAILRACE_TOKEN": served.token()})
    assert not tailrace.root.exists()
    message = tailrace.fails(*arguments, env={"TAILRACE_TOKEN": "0" * 64})
    assert "the token is not valid" in message
    assert "gRPC" not in message


def test_a_cursor_is_committed_on_the_server(served):
    served.run(
        "sql", "FROM incremental('Market.Trades', 'a', 'DAY') LIMIT 1", "--commit", "a", *REMOTE
    )
    assert "Market.Trades" in served.run("incremental", "list").stdout


@pytest.mark.parametrize("where", [(), REMOTE])
def test_statements_come_from_standard_input(served, where):
    script = "SELECT 'a;\n;' AS a; -- b;\n/* ;\n*/ SELECT\n2 AS b;\n\nSELECT 3 AS c\n"
    result = served.run("sql", "--format", "csv", *where, input=script)
    assert (result.stdout, result.stderr) == ('a\n"a;\n;"\nb\n2\nc\n3\n', "")
    failed = served.run("sql", *where, input="SELECT oops;\nSELECT 1;\n", status=1)
    assert "oops" in failed.stderr
    assert not failed.stdout


@pytest.mark.parametrize("where", [(), REMOTE])
def test_the_prompt_outlasts_mistakes_and_interrupts(served, where):
    keyboard, terminal = pty.openpty()
    prompt = served.start("sql", "--format", "csv", *where, stdin=terminal)
    os.write(keyboard, b"SELECT oops;\nSELECT\n6 * 7 AS a;\n")
    prompt.wait_for_output("...> a\n42\n")
    assert "oops" in prompt.output()
    os.write(keyboard, f"{ENDLESS};\n".encode())

    def is_interrupted():
        prompt.process.send_signal(signal.SIGINT)
        return "interrupt" in prompt.output().lower() or "cancel" in prompt.output().lower()

    wait_until(is_interrupted)
    wait_until(lambda: metrics(served)["flight_open_queries"] == 0)
    os.write(keyboard, b"SELECT 7 * 8;\n\x04")
    prompt.wait()
    assert "\n56\n" in prompt.output()
    os.close(keyboard)
    os.close(terminal)


def test_watch_sees_new_rows(tailrace):
    tailrace.deploy(TRADES)
    sql = "SELECT count(*) AS n FROM Market.Trades"
    watch = tailrace.start("sql", sql, "--watch", "50ms", "--format", "json")
    watch.wait_for_output('{"n":0}')
    tailrace.load("Market.Trades", trades_csv([1, 2]))
    watch.wait_for_output('{"n":2}')
    assert "period" in tailrace.fails("sql", sql, "--watch", "soon", status=2)
