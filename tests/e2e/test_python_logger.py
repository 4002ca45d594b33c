"""`tailrace.Logger`: what it is given is what SQL finds, and what it refuses leaves no trace."""

import datetime as dt
import random
import sys
import threading
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from flight_client import DAY, TRADES, trades_table
from python_tables import KINDS, KINDS_XML, comparable, random_kinds, stored

from harness import CHECKOUT, run, table_xml
from tailrace import Error, Logger

NOON = dt.datetime.fromisoformat(f"{DAY}T12:00Z")


@pytest.fixture
def trades(tailrace):
    tailrace.deploy(TRADES)
    with Logger("Market.Trades", source="py", root=tailrace.root) as logger:
        yield logger


def ids(tailrace, logger=None):
    if logger:
        logger.flush()
    return stored(tailrace, "SELECT Id FROM Market.Trades ORDER BY Date, _seq")["Id"].to_pylist()


def other_layouts(table):
    """Dictionaries, views, large offsets and chunks that start within their buffers."""
    layouts = {"Sym": pa.dictionary(pa.int8(), pa.string()), "Text": pa.string_view()}
    layouts |= {"Blob": pa.large_binary(), "Letter": pa.large_string(), "Tiny": pa.int64()}
    layouts |= {"Time": pa.timestamp("ns", "Asia/Tokyo")}
    table = table.cast(pa.schema(f.with_type(layouts.get(f.name, f.type)) for f in table.schema))
    return pa.concat_tables([table[:3], table[3:7001], table[7001:]])


def log_rows(logger, table):
    table = table.set_column(table.column_names.index("Time"), "Time", table["Time"].cast("int64"))
    for row in table.to_pylist():
        logger.log(*row.values()) if row["Id"] % 2 else logger.log(**row)


WAYS = {
    "rows": log_rows,
    "arrow": Logger.write,
    "layouts": lambda logger, table: logger.write(other_layouts(table)),
    "stream": lambda logger, table: logger.write(table.to_reader(999)),
    "polars": lambda logger, table: logger.write(pl.from_arrow(table)),
    "pandas": lambda logger, table: logger.write(table.to_pandas(types_mapper=pd.ArrowDtype)),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_type_arrives_as_given(tailrace, way):
    tailrace.deploy(KINDS_XML)
    table = random_kinds(12_000)
    options = {"root": tailrace.root, "partition": "a'b", "time_unit": "ns"}
    with Logger(KINDS_XML, source="py", **options) as logger:
        WAYS[way](logger, table)
    found = stored(tailrace, "FROM My.Kinds ORDER BY _seq")
    assert set(found["Part"].to_pylist()) == {"a'b"}
    for name in ["Id", *KINDS]:
        assert comparable(found[name]) == comparable(table[name]), name


def test_times_keep_their_nanoseconds_and_go_to_the_day_of_the_tables_zone(tailrace):
    schema = CHECKOUT / "examples/schemas/Market.Trades.schema"
    tailrace.deploy(schema)
    exact = pd.Timestamp("2024-05-02T03:00:00.123456789Z")
    times = [exact, exact.tz_convert("Asia/Tokyo"), exact.tz_localize(None), exact.to_datetime64()]
    with Logger(schema, source="a", root=tailrace.root) as logger:
        for time in times:
            logger.log(Timestamp=time, Size=np.int32(1), Price=np.float32(0.5))
        logger.write({"Timestamp": [exact]})
        logger.write(pd.DataFrame({"Sym": ["A"]}, index=pd.Index([exact], name="Timestamp")))
        logger.log(dt.datetime(2024, 5, 1, 23, tzinfo=ZoneInfo("America/New_York")), Size=2)
    with Logger(schema, source="b", root=tailrace.root, time_zone="Asia/Tokyo") as logger:
        logger.log(dt.datetime(2024, 5, 2, 12), Size=2)
        logger.write({"Timestamp": [dt.datetime(2024, 5, 2, 12)]})
    tailrace.run("ingest")
    assert tailrace.sql("SELECT Date, epoch_ns(Timestamp) FROM Market.Trades") == (
        [(DAY, exact.value)] * 6 + [(DAY, exact.floor("s").value)] * 3
    )


@pytest.mark.parametrize(
    ("values", "named", "message"),
    [
        ((NOON, "A"), {}, r"takes 4 values \(Timestamp, Sym, Price, Id\), not 2"),
        ((NOON, "A", 1.0, 1.5), {}, "column Id: 1.5"),
        ((NOON, "A", "dear", 1), {}, "column Price: .*dear.* not a number"),
        ((NOON, "A", 1.0, 2**63), {}, "column Id: "),
        ((NOON, "A", 2**53 + 1, 1), {}, "column Price: .* rounded"),
        ((NOON, object(), 1.0, 1), {}, "column Sym: .*cannot be converted"),
        ((NOON, "\ud800", 1.0, 1), {}, "column Sym: .*surrogate"),
        ((NOON, "x" * (33 << 20), 1.0, 1), {}, "32 MiB"),
        ((1714564800, "A", 1.0, 1), {}, "never guessed; .*time_unit"),
        ((None, "A", 1.0, 1), {}, "no time"),
        ((pd.NaT, "A", 1.0, 1), {}, "no time"),
        ((dt.datetime(9999, 1, 1), "A", 1.0, 1), {}, "1677 to 2262"),
        ((NOON,), {"Prize": 1}, "did you mean Price"),
        ((NOON,), {"Timestamp": NOON}, "twice"),
        ((NOON,), {"Date": DAY}, "partitioning column"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_row_is_refused_alone(tailrace, trades, values, named, message):
    with trades.transaction():
        trades.log(NOON, "A", 1.0, 1)
        with pytest.raises(Error, match=message):
            trades.log(*values, **named)
        trades.log(NOON, "A", 1.0, 2)
    assert ids(tailrace, trades) == [1, 2]


def test_a_batch_that_fails_late_leaves_nothing(tailrace, trades):
    good = trades_table(range(200_000))
    bad = good.set_column(2, "Id", pa.array([*map(float, range(199_999)), 0.5]))

    def broken():
        yield from good.to_batches()
        raise KeyboardInterrupt

    trades.log(NOON, Id=-1)
    with pytest.raises(Error, match="row 200000: column Id"):
        trades.write(pa.concat_tables([bad[:50_000], bad[50_000:]]))
    with pytest.raises(KeyboardInterrupt):
        trades.write(pa.RecordBatchReader.from_batches(good.schema, broken()))
    with pytest.raises(Error, match=r"no column .Prize.; did you mean Price"):
        trades.write({"Timestamp": [NOON], "Prize": [1]})
    with pytest.raises(TypeError, match="not list"):
        trades.write([1])
    with pytest.raises(Error, match="all of it was rolled back"), trades.transaction():
        trades.log(NOON, Id=-2)
        with pytest.raises(Error):
            trades.write(bad)
    assert trades.write(good[:2]) == 2
    assert ids(tailrace, trades) == [-1, 0, 1]


def test_rows_batches_and_transactions_keep_their_order(tailrace, trades):
    choose, numbers, kept = random.Random(1), iter(range(10**9)), []

    def add():
        taken = [next(numbers) for _ in range(choose.choice([1, 1, 3, 30_000]))]
        if choose.random() < 0.5:
            trades.write(trades_table(taken))
        else:
            for number in taken:
                trades.log(NOON, "x" * 200, None, number)
        return taken

    for _ in range(40):
        if choose.random() < 0.4:
            kept += add()
            continue
        try:
            with trades.transaction():
                taken = add() + add()
                choose.choice([trades.flush, trades.sync, list])()
                kept += taken if choose.random() < 0.5 else 1 / 0
        except ZeroDivisionError:
            pass
    assert ids(tailrace, trades) == kept


def test_an_open_transaction_is_unseen_and_keeps_other_threads_out(tailrace, trades):
    other = threading.Thread(target=lambda: [trades.log(NOON, Id=n) for n in range(100, 1100)])
    with pytest.raises(ZeroDivisionError), trades.transaction():
        trades.log(NOON, Id=1)
        other.start()
        assert ids(tailrace, trades) == []
        with pytest.raises(Error, match="transaction is open"):
            trades.close()
        _ = 1 / 0
    other.join()
    assert ids(tailrace, trades) == list(range(100, 1100))


def test_rows_show_without_a_flush(tailrace, trades):
    tailrace.serve()
    trades.log(NOON, Id=1)
    tailrace.wait_for_rows("Market.Trades", 1)
    trades.write(trades_table([2]))
    tailrace.wait_for_rows("Market.Trades", 2)


def test_a_batch_names_its_partitions(tailrace):
    schema = table_xml("My.T", "Region:String:Partitioning Desk:int:Partitioning Id:long")
    tailrace.deploy(schema)
    with Logger(schema, source="py", root=tailrace.root) as logger:
        logger.write({"Region": ["EU", "US", "EU"], "Desk": [1, 2, 1], "Id": [1, 2, 3]})
        for attempt in (lambda: logger.log(4), lambda: logger.write({"Id": [4]})):
            with pytest.raises(Error, match="give the Logger a partition"):
                attempt()
    tailrace.run("ingest")
    assert tailrace.sql("FROM My.T") == [("EU", 1, 1), ("EU", 1, 3), ("US", 2, 2)]


def test_a_source_has_one_writer_until_it_is_closed(tailrace, trades):
    with pytest.raises(Error, match="another writer"):
        Logger(TRADES, source="py", root=tailrace.root)
    trades.log(NOON, Id=1)
    trades.close()
    with pytest.raises(Error, match="closed"):
        trades.log(NOON, Id=2)
    with Logger(TRADES, source="py", root=tailrace.root) as second:
        second.log(NOON, Id=3)
    assert ids(tailrace) == [1, 3]


@pytest.mark.parametrize(
    ("schema", "options", "message"),
    [
        (TRADES.replace("double", "dubble"), {}, "the schema:5:.*dubble"),
        ("missing.schema", {}, "missing.schema: there is no such"),
        ("Market.Absent", {}, "Market.Absent"),
        (TRADES, {"source": "~1"}, "side-fills"),
        (TRADES, {"source": ""}, "empty"),
        (TRADES, {"time_zone": "Mars/Olympus"}, "Mars/Olympus"),
    ],
    ids=range(6),
)
def test_bad_settings_are_refused_at_once(tmp_path, schema, options, message):
    with pytest.raises(Error, match=message):
        Logger(schema, **{"source": "py", "root": tmp_path} | options)


def python(tailrace, body, status=0):
    head = "import os, resource, signal, sys, threading, tailrace\n"
    head += "log = tailrace.Logger('Market.Trades', source='py', time_unit='s', flush_interval=0)\n"
    tailrace.deploy(TRADES)
    env = tailrace.env | {"PYTHONPATH": str(CHECKOUT / "python")}
    return run(sys.executable, "-c", head + body, env=env, status=status)


def test_exit_closes_the_log_and_a_forked_child_leaves_it_alone(tailrace):
    printed = python(
        tailrace,
        """
log.log(1, Id=1)
if os.fork() == 0:
    try:
        log.log(1, Id=2)
    except tailrace.Error as error:
        print(error)
    sys.exit()
os.wait()
log.log(1, Id=3)
threading.Thread(target=lambda kept=log: threading.Event().wait(), daemon=True).start()
""",
    ).stdout
    assert "belongs to the parent process" in printed
    assert ids(tailrace) == [1, 3]


def test_a_kill_keeps_what_was_flushed_and_voids_the_open_transaction(tailrace):
    body = """
log.log(1, Id=1)
with log.transaction():
    log.write({"Timestamp": [1] * 100000, "Id": [2] * 100000})
    log.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""
    python(tailrace, body, status=-9)
    python(tailrace, "log.log(1, Id=3)")
    assert ids(tailrace) == [1, 3]


def test_a_full_disk_loses_and_repeats_nothing(tailrace):
    body = """
def fails(call):
    try:
        call()
    except tailrace.Error as error:
        return "File too large" in str(error)

_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
log.log(1, Id=1)
log.flush()
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, most))
log.log(1, "x" * 5000, Id=2)
assert fails(lambda: log.write({"Timestamp": [1] * 100000, "Id": [9] * 100000}))
log.log(1, Id=3)
assert fails(log.flush) and fails(log.close)
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
log.close()
"""
    python(tailrace, body)
    assert ids(tailrace) == [1, 2, 3]
