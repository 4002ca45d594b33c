"""`tailrace.connect` against a daemon."""

import datetime as dt
import signal
import sys
import threading

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from daemon_client import metrics
from flight_client import DAY, ENDLESS, TRADES, trades_csv, trades_table
from python_tables import KINDS, KINDS_XML, TEXTS, comparable, examples, random_kinds, serve

from harness import CHECKOUT, PATIENCE_SECONDS, wait_until
from tailrace import Denied, Error, Unavailable, connect
from tailrace.endpoint import find_endpoint


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv("TAILRACE_TOKEN", raising=False)


@pytest.fixture
def daemon(tailrace):
    tailrace.deploy(TRADES, KINDS_XML)
    return serve(tailrace)


@pytest.fixture
def db(tailrace, daemon):
    with connect(root=tailrace.root) as connection:
        yield connection


def ids(result):
    return sorted(result.to_arrow()["Id"].to_pylist())


def take(subscription, count):
    found = []
    while len(found) < count:
        found += subscription.poll(PATIENCE_SECONDS).rows["Id"].to_pylist()
    return found


def test_every_type_goes_up_and_comes_back_in_each_form(db):
    table = random_kinds(500)
    assert db.upload("My.Kinds", pl.from_arrow(table), source="é", partition="p") == 500
    result = db.sql("SELECT * EXCLUDE Part FROM My.Kinds WHERE _source = 'é' ORDER BY Id")
    frame = result.to_pandas()
    forms = [result.to_arrow(), pa.table(result), result.to_polars().to_arrow()]
    forms.append(db.stream("FROM My.Kinds ORDER BY Id").read_all())
    for form in forms:
        for name in KINDS:
            assert comparable(form[name]) == comparable(table[name]), name
    for name in ("Big", "Time", "Flag", "Sym", "Clock"):
        assert comparable(pa.array(frame[name])) == comparable(table[name]), name


def test_parameters_are_values(db):
    exact = pd.Timestamp("2024-05-01T12:00:00.123456789+02:00")
    for text in TEXTS:
        assert db.sql("SELECT ? AS a", [text]).to_pylist() == [{"a": text}]
    query = "SELECT $b AS b, epoch_ns($at) AS t, $none::INT AS n, $list AS l"
    values = {"list": [1, 2], "none": None, "at": exact, "b": 1.5}
    assert db.sql(query, values).to_pylist() == [
        {"b": 1.5, "t": exact.value, "n": None, "l": [1, 2]}
    ]
    assert db.sql("SELECT $2 - $1 AS d", (1, 10)).to_pylist() == [{"d": 9}]
    with pytest.raises(TypeError, match="list"):
        db.sql("SELECT ?", "text")
    with pytest.raises(Error, match=r"(?i)parameter|value"):
        db.sql("SELECT ?, ?", [1])


def test_errors_are_the_servers_own_words(db):
    with pytest.raises(Error, match="Prize") as raised:
        db.sql("SELECT Prize FROM Market.Trades")
    assert "gRPC" not in str(raised.value) and "Flight" not in str(raised.value)
    late = "SELECT if(range = 900000, error('too far'), range) FROM range(1000000)"
    with pytest.raises(Error, match="too far"):
        db.sql(late)
    with pytest.raises(Error, match="too far"):
        db.stream(late).read_all()


def test_a_dropped_stream_ends_its_query(tailrace, db):
    stream = db.stream("FROM range(1000000000000)")
    assert stream.read_next_batch().num_rows > 0
    assert metrics(tailrace)["flight_open_queries"] == 1
    del stream
    wait_until(lambda: metrics(tailrace)["flight_open_queries"] == 0)


@pytest.mark.parametrize(
    ("call", "gauge"),
    [(f"sql({ENDLESS!r})", "flight_open_queries"), ("follow('Market.Trades').__iter__()", None)],
)
def test_ctrl_c_ends_a_wait(tailrace, daemon, call, gauge):
    script = f"""
import signal, tailrace, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
db = tailrace.connect()
try:
    for _ in db.{call}:
        print("waiting", flush=True)
except KeyboardInterrupt:
    print("stopped", flush=True)
    threading.Event().wait()
"""
    env = {"PYTHONPATH": str(CHECKOUT / "python")}
    client = tailrace.start("-c", script, program=sys.executable, env=env)
    if gauge:
        wait_until(
            lambda: metrics(tailrace)["flight_queries_total"] == metrics(tailrace)[gauge] == 1
        )
    else:
        client.wait_for_output("waiting")
    client.process.send_signal(signal.SIGINT)
    client.wait_for_output("stopped")
    wait_until(lambda: metrics(tailrace)["flight_open_queries"] == 0)


def test_an_upload_is_all_or_nothing(db):
    good = trades_table(range(300_000))

    def broken():
        yield from good.to_batches()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        db.upload("Market.Trades", pa.RecordBatchReader.from_batches(good.schema, broken()))
    with pytest.raises(Error, match="column Id"):
        db.upload("Market.Trades", good.set_column(2, "Id", pa.repeat(0.5, len(good))))
    with pytest.raises(Error, match=r"Market\.Trade"):
        db.upload("Market.Trade", good)
    assert db.upload("Market.Trades", good[:0]) == 0
    assert db.upload("Market.Trades", good) == len(good)
    assert ids(db.sql("FROM Market.Trades")) == list(range(len(good)))


def test_tokens_are_found_as_on_the_command_line(tailrace, daemon, monkeypatch, tmp_path):
    url, elsewhere = tailrace.endpoint("flight"), tmp_path / "elsewhere"
    assert connect(url, root=tailrace.root).endpoint.token == tailrace.token("read-write")
    assert connect(url.replace("127.0.0.1", "localhost"), root=tailrace.root).endpoint.is_own
    with pytest.raises(Error, match="no token"):
        find_endpoint("grpc://127.0.0.1:1", root=tailrace.root)
    monkeypatch.setenv("TAILRACE_TOKEN", "x" * 20)
    with pytest.raises(Denied, match="not valid"):
        connect(root=tailrace.root)
    file = tailrace.file("token", f"# mine\n\n {tailrace.token()}\r\n")
    reader = connect(url, token_file=file, root=elsewhere)
    assert tailrace.token() not in repr(reader.endpoint)
    with pytest.raises(Denied, match="read-write"):
        reader.upload("Market.Trades", trades_table([1]))
    with pytest.raises(Denied, match="read-write"), reader.incremental("Market.Trades", "j", "DAY"):
        pass
    daemon.kill()
    with pytest.raises(Unavailable, match="no daemon"):
        connect(root=tailrace.root)


def test_bad_addresses_are_refused_before_any_call(tmp_path):
    for url in ("db1:7461", "http://127.0.0.1:1", "grpc://127.0.0.1", "grpc://a@127.0.0.1:1"):
        with pytest.raises(Error, match="not a Flight server's address"):
            find_endpoint(url, "t" * 20, root=tmp_path)
    with pytest.raises(Error, match="unencrypted"):
        find_endpoint("grpc://db1.invalid:7461", "t" * 20, root=tmp_path)


def test_tls_checks_the_certificate(tailrace, tmp_path):
    certificate, key = tailrace.certificate()
    serve(tailrace, f'[tls]\ncertificate = "{certificate}"\nkey = "{key}"\n')
    url, options = tailrace.endpoint("flight"), {"token": tailrace.token(), "root": tmp_path / "no"}
    assert url.startswith("grpc+tls://")
    assert len(connect(root=tailrace.root).sql("FROM range(3)")) == 3
    assert len(connect(url, ca_file=certificate, **options).sql("FROM range(3)")) == 3
    for stranger in (None, tailrace.certificate("other")[0]):
        with pytest.raises(Unavailable):
            connect(url, ca_file=stranger, **options)


def test_following_gives_each_row_once_across_restarts_and_resumes(tailrace, daemon, db):
    tailrace.load("Market.Trades", trades_csv(range(5)))
    with db.follow("Market.Trades", columns=["Id"], where="Id <> 2") as trades:
        assert trades.schema.names == ["Id"]
        assert take(trades, 4) == [0, 1, 3, 4]
        while trades.poll(0.01):
            pass
        daemon.kill()
        tailrace.write("Market.Trades", trades_csv([5]))
        assert trades.poll(0.01) is None
        serve(tailrace)
        assert take(trades, 1) == [5]
        token = trades.resume
    assert list(trades) == []
    db.upload("Market.Trades", trades_table([6]))
    assert take(db.follow("Market.Trades", resume=token), 1) == [6]


def test_following_new_rows_only(tailrace, daemon, db):
    db.upload("Market.Trades", trades_table([1]))
    trades = db.follow("Market.Trades", snapshot=False, reconnect=False)
    db.upload("Market.Trades", trades_table([2]))
    assert take(trades, 1) == [2]
    with pytest.raises(Error, match="Prize"):
        db.follow("Market.Trades", where="Prize > 1")
    other = db.follow("Market.Trades")
    reader = threading.Thread(target=list, args=[other])
    reader.start()
    other.close()
    reader.join()
    daemon.stop()
    with pytest.raises(Unavailable):
        list(trades)


def test_an_incremental_run_is_pinned_and_commits_only_on_success(tailrace, db):
    def add(number, day):
        db.upload("Market.Trades", {"Timestamp": [dt.datetime(2024, 5, day)], "Id": [number]})

    def job():
        return db.incremental("Market.Trades", "it's a job", "DAY")

    add(1, 1), add(2, 2)
    with pytest.raises(ZeroDivisionError), job() as run:
        assert ids(run.sql()) == [1, 2]
        _ = 1 / 0
    with job() as run:
        add(3, 1)
        assert ids(run.sql()) == [1, 2]
        assert ids(run.sql("WITH a AS (FROM changed) FROM a WHERE Date = ?;", [DAY])) == [1]
    with pytest.raises(Error, match="overtaken"), job() as slower, job() as run:
        assert ids(run.sql()) == ids(slower.sql()) == [1, 2, 3]
    with job() as run:
        assert ids(run.sql()) == [2]
    with pytest.raises(Error, match="WEEK"), db.incremental("Market.Trades", "j", "WEEK"):
        pass


def test_locations_says_which_rows_each_source_has(tailrace, db):
    for numbers, mode in (([10, 11], "safe"), ([100], "replace")):
        file = tailrace.file("in.csv", trades_csv(numbers))
        tailrace.run("import", "Market.Trades", file, "--source", "b", "--mode", mode)
    tailrace.load("Market.Trades", trades_csv(range(3)), source="a")
    tailrace.run("merge", "Market.Trades", DAY)
    tailrace.load("Market.Trades", trades_csv([3]), source="a")
    query = "SELECT * EXCLUDE _first_log FROM locations('Market.Trades', filter := ?)"
    assert [
        tuple(row.values()) for row in db.sql(query, ["Id > 50 AND _source > 'a'"]).to_pylist()
    ] == [
        (DAY, "a", 0, 3, 4, False, "Sym"),
        (DAY, "b", 2, 3, 3, True, "Sym"),
    ]
    assert len(db.sql(query, ["Date = '2000-01-01'"])) == 0


def test_the_manuals_examples_run(tailrace, monkeypatch, capsys):
    tailrace.deploy(CHECKOUT / "examples/schemas/Market.Trades.schema")
    serve(tailrace)
    monkeypatch.setenv("TAILRACE_ROOT", str(tailrace.root))
    names = {}
    first, *others = examples("python.md")
    exec(first, names)
    tailrace.wait_for_rows("Market.Trades", 5)
    for example in others:
        exec(example, names)
    assert list(names["frame"]["Price"]) == [49.5, 49.6]
    assert "'Sym': 'AIG', 'Volume': Decimal('400')" in capsys.readouterr().out
    assert "volumes" in tailrace.run("incremental", "list").stdout
