"""Subscriptions, through pyarrow and `tailrace follow`."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from daemon_client import metrics
from flight_client import DAY, TRADES, Subscriber, connect, trades_csv, trades_table
from pyarrow import flight

from harness import wait_until

TABLE = "Market.Trades"


@pytest.fixture
def daemon(tailrace):
    tailrace.deploy(TRADES)
    tailrace.configure("[history]\nenabled = false")
    started = tailrace.serve()
    tailrace.endpoint("flight")
    return started


def to_history(tailrace):
    tailrace.run("merge", TABLE, DAY)
    tailrace.run("purge", TABLE, DAY)


def test_a_snapshot_of_both_tiers_is_followed_by_new_sources_and_days(tailrace, daemon):
    tailrace.load(TABLE, trades_csv(range(50)))
    to_history(tailrace)
    tailrace.load(TABLE, trades_csv(range(50, 60)))
    with Subscriber(tailrace) as subscriber:
        assert sorted(subscriber.read().ids()) == list(range(60))
        assert list(subscriber.rows[0]) == ["Date", "Timestamp", "Sym", "Price", "Id"]
        for number, source, day in [(60, "feed", DAY), (61, "b", DAY), (62, "b", "2024-05-02")]:
            tailrace.write(TABLE, trades_csv([number], day), source)
            assert subscriber.read(number + 1).ids()[60:] == list(range(60, number + 1))
        assert subscriber.rows[-1]["Date"] == "2024-05-02"


@pytest.mark.parametrize(
    "condition",
    [
        "Sym = 'S3' AND Price > 20",
        "Id % 5 = 1 OR lower(Sym) = 's2'",
        "Timestamp < now() AND Id % 2 = 0",
    ],
)
def test_a_filter_and_columns_give_what_sql_gives(tailrace, daemon, condition):
    tailrace.load(TABLE, trades_csv(range(100)))
    to_history(tailrace)
    with Subscriber(tailrace, where=condition, columns=["id", "_source", "_seq"]) as subscriber:
        subscriber.read()
        tailrace.load(TABLE, trades_csv(range(100, 200)), "late")
        expected = tailrace.query(
            f"SELECT Id, _source, _seq FROM {TABLE} WHERE {condition} ORDER BY Id"
        )[0]
        assert sorted(subscriber.read(len(expected)).rows, key=lambda row: row["Id"]) == expected


def test_a_bad_request_is_refused_with_its_cause(tailrace, daemon):
    for request, cause in [
        ({"table": "Market.Trade"}, "did you mean"),
        ({"columns": ["Prize"]}, "did you mean Price"),
        ({"where": "Prize > 1"}, "Prize"),
        ({"filter": "Id > 1"}, "no option filter"),
        ({"columns": "Id"}, "must be array"),
        ({"resume": {"#": "1 Other.Table"}}, "not one of this table's"),
        ({"resume": {"#": f"1 {TABLE}", "a/b": "1 2"}}, "damaged"),
        ({"resume": {"#": f"1 {TABLE}", "a,b/c": "1 2 0"}}, "another root's"),
    ]:
        with pytest.raises(pa.ArrowInvalid, match=cause):
            Subscriber(tailrace, **request).read()


def test_resuming_after_any_message_gives_each_row_once(tailrace, daemon):
    """While sources grow and are merged and purged under it, from the middle of history too."""
    chance = random.Random(7)
    written = 0

    def grow(count):
        nonlocal written
        source = {"tailrace-source": chance.choice("abc")}
        with connect(tailrace, "read-write", **source) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(TABLE, trades_table(range(written, written + count)), "append")
        written += count

    for _ in range(3):
        grow(50_000)
    to_history(tailrace)
    ids, token = [], {}
    for turn in range(14):
        grow(chance.choice([1, 300, 40_000]))
        if turn % 4 == 3:
            to_history(tailrace)
        with Subscriber(tailrace, columns=["Id"], resume=token) as subscriber:
            ids += subscriber.read(1, live=turn == 13).ids()
            token = subscriber.token
    assert sorted(ids) == list(range(written))


def test_there_is_no_gap_or_repeat_between_the_snapshot_and_new_rows(tailrace, daemon):
    def write():
        for first in range(0, 2000, 100):
            tailrace.write(TABLE, trades_csv(range(first, first + 100)))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        subscribers = []
        while not writing.done() and len(subscribers) < 20:
            subscribers.append(Subscriber(tailrace).read(100 * len(subscribers)))
        writing.result()
    for subscriber in subscribers:
        with subscriber:
            assert subscriber.read(2000).ids() == list(range(2000))


def test_a_token_says_when_its_rows_were_lost_with_the_power(tailrace, daemon):
    tailrace.load(TABLE, trades_csv(range(10)))
    with Subscriber(tailrace) as early:
        early.read()
    daemon.stop()
    synced = shutil.copytree(tailrace.root, tailrace.folder / "synced")
    daemon = tailrace.serve()
    with Subscriber(tailrace, resume=early.token) as late:
        tailrace.write(TABLE, trades_csv(range(10, 20)))
        assert late.read(10).ids() == list(range(10, 20))
    daemon.kill()
    shutil.rmtree(tailrace.root)
    synced.rename(tailrace.root)
    tailrace.serve()

    with pytest.raises(pa.ArrowInvalid, match="lost, as with the power"):
        Subscriber(tailrace, resume=late.token).read()
    # Other rows take the same numbers.
    tailrace.load(TABLE, trades_csv(range(100, 130)))
    with pytest.raises(pa.ArrowInvalid, match="lost, as with the power"):
        Subscriber(tailrace, resume=late.token).read()
    with Subscriber(tailrace, resume=early.token) as again:
        assert again.read().ids() == list(range(100, 130))


def test_a_token_outlives_a_store_that_is_replayed_from_its_logs(tailrace, daemon):
    with Subscriber(tailrace) as subscriber:
        for number in range(3):
            tailrace.write(TABLE, trades_csv([number]))
            subscriber.read(number + 1)
    daemon.kill()
    shutil.rmtree(tailrace.root / "intraday")
    tailrace.write(TABLE, trades_csv([3]))
    tailrace.serve()
    with Subscriber(tailrace, resume=subscriber.token) as again:
        assert again.read(1).ids() == [3]


def test_a_replacing_import_retracts_the_old_rows(tailrace, daemon):
    tailrace.load(TABLE, trades_csv(range(5)))
    with Subscriber(tailrace) as subscriber:
        subscriber.read()
        file = tailrace.file("new.csv", trades_csv([50, 51]))
        tailrace.run("import", TABLE, file, "--source", "feed", "--mode", "replace")
        assert subscriber.read(7).ids()[5:] == [50, 51]
        assert subscriber.replaced == [{"partition": [DAY], "source": "feed", "below": 5}]
    with Subscriber(tailrace) as fresh:
        assert (fresh.read().ids(), fresh.replaced) == ([50, 51], [])


def test_an_added_column_leaves_a_subscription_alone_and_a_changed_one_ends_it(tailrace, daemon):
    def deploy(size):
        column = f'<Column name="Size" dataType="{size}"/>'
        tailrace.deploy(TRADES.replace("</Table>", f"{column}</Table>"))

    with Subscriber(tailrace) as before:
        before.read()
        deploy("int")
        with Subscriber(tailrace) as after:
            tailrace.write(TABLE, trades_csv([1]))
            assert "Size" in after.read(1).rows[0]
            assert "Size" not in before.read(1).rows[0]
            deploy("long")
            with pytest.raises(pa.ArrowInvalid, match="Size has been dropped or given another"):
                after.read(2)


def test_subscriptions_are_limited_and_a_closed_one_frees_its_place(tailrace, daemon):
    tailrace.configure("[flight]\nmax_subscriptions = 1")
    daemon.reload()
    with Subscriber(tailrace) as first:
        first.read()
        with pytest.raises(flight.FlightUnavailableError, match="max_subscriptions"):
            Subscriber(tailrace).read()
    wait_until(lambda: metrics(tailrace)["flight_subscriptions"] == 0)
    with Subscriber(tailrace) as second:
        assert second.read().rows == []


def test_follow_goes_on_across_restarts_of_the_daemon_and_of_itself(tailrace, daemon):
    tailrace.load(TABLE, trades_csv([1, 2, 8]))
    arguments = ["follow", TABLE, "--where", "Sym = 'S1'", "--columns", "Id, Sym", "--resume", "at"]
    follower = tailrace.start(*arguments)
    follower.wait_for_output("Id,Sym\n1,S1\n8,S1\n")
    daemon.kill()
    tailrace.write(TABLE, trades_csv([15, 16]))
    tailrace.serve()
    follower.wait_for_output("15,S1\n")
    follower.stop()
    rows = [line for line in follower.output().splitlines() if line.endswith(",S1")]
    assert rows == ["1,S1", "8,S1", "15,S1"]

    tailrace.write(TABLE, trades_csv([22]))
    to_history(tailrace)
    follower = tailrace.start(*arguments, "--format", "json")
    follower.wait_for_output("22")
    follower.stop()
    assert json.loads(follower.output()) == {"Id": 22, "Sym": "S1"}


def test_follow_new_leaves_out_the_snapshot(tailrace, daemon):
    tailrace.load(TABLE, trades_csv([1]))
    follower = tailrace.start("follow", TABLE, "--new", "--resume", "at")
    wait_until((tailrace.folder / "at").exists)
    tailrace.write(TABLE, trades_csv([2]))
    follower.wait_for_output(",2\n")
    follower.stop()
    assert follower.output() == f"Date,Timestamp,Sym,Price,Id\n{DAY},{DAY}T10:00:00Z,S2,2.5,2\n"


def test_follow_says_what_is_wrong(tailrace, daemon):
    assert "did you mean" in tailrace.fails("follow", "Market.Trade")
    daemon.stop()
    assert "tailrace serve" in tailrace.fails("follow", TABLE)
