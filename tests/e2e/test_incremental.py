"""Incremental cursors, and the one-minute bars that are built on them."""

import random
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harness import CHECKOUT, table_xml

ORDERS = "Date:String:Partitioning Timestamp:DateTime Id:int"


def add(tailrace, *rows, source="shop"):
    lines = "".join(f"{when},{number}\n" for number, when in rows)
    tailrace.load("Shop.Orders", "Timestamp,Id\n" + lines, source)


def read(tailrace, period="DAY", more="", commit=False):
    sql = f"SELECT Id FROM incremental('Shop.Orders', 'orders', '{period}'{more}) ORDER BY Id"
    return [number for (number,) in tailrace.sql(sql, *(["--commit", "orders"] if commit else []))]


@pytest.fixture
def shop(tailrace):
    tailrace.deploy(table_xml("Shop.Orders", ORDERS))
    add(
        tailrace, (1, "2016-05-26 12:00:01"), (2, "2016-05-27 02:00:02"), (3, "2016-05-27 15:32:04")
    )
    return tailrace


def test_a_run_starts_at_the_period_of_the_last_committed_event(shop):
    assert read(shop) == [1, 2, 3]
    assert read(shop, commit=True) == [1, 2, 3]
    add(shop, (4, "2016-05-27 16:22:10"), (5, "2016-05-27 19:42:42"))
    assert read(shop) == [2, 3, 4, 5]
    assert read(shop, "HOUR") == [3, 4, 5]
    assert read(shop, more=", previous := 30") == [1, 2, 3, 4, 5]
    assert read(shop, "MINUTE", ", previous := 9223372036854775807") == [1, 2, 3, 4, 5]
    assert (
        "orders\tShop.Orders\tlast event 2016-05-27T15:32:04Z"
        in shop.run("incremental", "list").stdout
    )

    _, stats = shop.query("SELECT Id FROM incremental('Shop.Orders', 'orders', 'DAY')")
    assert stats["locations_read"] == 1
    shop.run("incremental", "reset", "orders")
    assert read(shop) == [1, 2, 3, 4, 5]


def test_the_statement_commits_only_what_its_connection_read(shop):
    select = "FROM incremental('Shop.Orders', 'orders', 'DAY');"
    for before in ("", "EXPLAIN " + select):
        assert "read nothing" in shop.fails("sql", before + "INCREMENTAL_TABLE_COMMIT orders;")
    failing = "SELECT error('no') " + select
    assert "no" in shop.fails("sql", failing, "--commit", "orders")
    assert read(shop) == [1, 2, 3]
    shop.run("sql", select + " /* done */ incremental_table_commit orders;")
    assert read(shop) == [2, 3]


def test_a_token_pins_its_rows_and_loses_to_an_earlier_commit(shop):
    first, second = (
        shop.run("incremental", "begin", "Shop.Orders", "orders").stdout.strip() for _ in "12"
    )
    add(shop, (4, "2016-05-20 00:00:00"), (5, "2016-05-27 19:00:00"))
    shop.run("merge", "Shop.Orders")
    assert read(shop, more=f", token := '{first}'") == [1, 2, 3]
    for _ in "12":
        shop.run("incremental", "commit", "orders", first)
    assert "overtaken" in shop.fails("incremental", "commit", "orders", second)
    assert "no token" in shop.fails("incremental", "commit", "orders", "../x")
    assert read(shop) == [2, 3, 4, 5]


def test_a_cursor_follows_one_table(shop):
    read(shop, commit=True)
    shop.deploy(table_xml("Shop.Other", ORDERS))
    assert "follows Shop.Orders" in shop.fails(
        "sql", "FROM incremental('Shop.Other', 'orders', 'DAY')"
    )
    assert "no period" in shop.fails("sql", "FROM incremental('Shop.Orders', 'orders', 'WEEK')")


def test_a_row_from_the_future_or_without_a_time_hides_no_other(shop):
    add(shop, (9, "2200-01-01 00:00:00"))
    read(shop, commit=True)
    add(shop, (4, "2016-05-26 13:00:00"))
    shop.load("Shop.Orders", "Timestamp,Id\n,5\n", partition="2016-05-27")
    assert read(shop, commit=True) == [1, 4, 5, 9]
    assert read(shop) == [9]


@pytest.mark.parametrize(
    ("period", "zone", "label", "spread_minutes"),
    [
        ("MINUTE", "UTC", "%F %R", 20),
        ("HOUR", "Australia/Adelaide", "%F %H %z", 600),
        ("DAY", "America/New_York", "%F", 6000),
        ("MONTH", "Asia/Tokyo", "%Y-%m", 100_000),
        ("YEAR", "America/New_York", "%Y", 1_000_000),
    ],
)
def test_recomputing_the_returned_periods_equals_recomputing_all(
    tailrace, period, zone, label, spread_minutes
):
    tailrace.deploy(table_xml("Shop.Orders", ORDERS, timeZone=zone))
    dice = random.Random(period)
    # Clocks change near both.
    middle = (
        datetime(2026, 4, 4, 16, 30, tzinfo=UTC)
        if period == "HOUR"
        else datetime(2026, 11, 1, 5, tzinfo=UTC)
    )
    periods, by_source, computed = {}, {}, {}

    def new_file(source):
        lines = ["Timestamp,Id"]
        for _ in range(4):
            when = middle + timedelta(
                seconds=dice.randint(-60 * spread_minutes, 60 * spread_minutes)
            )
            number = len(periods)
            periods[number] = when.astimezone(ZoneInfo(zone)).strftime(label)
            by_source.setdefault(source, []).append(number)
            lines.append(f"{when.isoformat()},{number}")
        return tailrace.file("orders.csv", "\n".join(lines))

    def by_period(numbers):
        groups = {}
        for number in sorted(numbers):
            groups.setdefault(periods[number], []).append(number)
        return groups

    day = ("--partition", "2026-01-01")
    for step in ["a", "b", "merge", "a", "sidefill", "purge", "b", "replace", "remerge", "a"]:
        before = by_period(number for numbers in by_source.values() for number in numbers)
        if step == "sidefill":
            tailrace.run(step, "Shop.Orders", new_file(step), *day)
        elif step == "replace":
            del by_source["a"]
            tailrace.run(
                "import", "Shop.Orders", new_file("a"), *day, "--source", "a", "--mode", step
            )
        elif len(step) > 1:
            tailrace.run(step, "Shop.Orders", day[1])
        else:
            tailrace.load("Shop.Orders", new_file(step), step, day[1])
        everything = by_period(number for numbers in by_source.values() for number in numbers)
        returned = by_period(read(tailrace, period, commit=True))
        computed |= returned
        assert {name: computed.get(name) for name in everything} == everything
        if step != "replace":
            assert len([name for name in returned if before.get(name) == everything[name]]) <= 1


def test_bars_are_the_same_wherever_the_job_is_killed(tailrace):
    examples = CHECKOUT / "examples"
    tailrace.deploy(examples / "schemas/Market.Trades.schema", examples / "bars/Market.Bars.schema")
    sql = (examples / "bars/bars.sql").read_text()
    job = ["sql", sql, "--into", "Market.Bars", "--commit", "bars"]
    everything = sql.replace("incremental('Market.Trades', 'bars', 'MINUTE')", "Market.Trades")
    dice = random.Random(5)
    seconds = 0
    for turn in range(12):
        lines = [
            f"2026-01-02T15:{dice.randint(0, 4 * turn):02}:{dice.randrange(60):02}Z,"
            f"{dice.choice('ABC')},{dice.randint(1, 99)},{dice.randint(1, 9)}\n"
            for _ in range(20)
        ]
        tailrace.load(
            "Market.Trades", "Timestamp,Sym,Price,Size\n" + "".join(lines), dice.choice("xy")
        )
        doomed = tailrace.start(*job)
        time.sleep(seconds * turn / 12)
        doomed.kill()
        if turn % 3 != 1:
            start = time.monotonic()
            tailrace.run(*job)
            seconds = time.monotonic() - start
            bars = "SELECT * EXCLUDE (Date) FROM last_by('Market.Bars', ['Sym', 'Minute'])"
            assert tailrace.sql(bars) == tailrace.sql(everything + " ORDER BY Sym, Minute")
