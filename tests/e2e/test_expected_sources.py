"""Sources that must be sending, and the schedule, as `status` and the metrics show them."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from daemon_client import COLUMNS, DAY, ORDERS, get, metrics, status, write_rows

from harness import table_xml, wait_until


def expect(sources, extra="", table="Shop.Orders"):
    return f"[[expect]]\ntable = '{table}'\nsources = {sources!r}\n{extra}\n"


def states(report):
    return {feed["source"]: feed["state"] for feed in report["expected_sources"]}


def test_a_source_that_never_came_or_fell_silent_is_red_without_a_daemon(tailrace):
    tailrace.deploy(ORDERS)
    tailrace.load("Shop.Orders", "Size\n1\n", "a", DAY)
    tailrace.configure(expect(["a", "b"], "max_silence = '1h'", table="shop.orders"))
    assert states(status(tailrace)) == {"a": "ok", "b": "silent"}
    assert "Shop.Orders source b is silent" in tailrace.run("status", status=1).stdout
    assert status(tailrace, "Shop.Orders", "--source", "a")["healthy"]

    tailrace.configure(expect([], "max_silence = '1h'"))
    assert states(status(tailrace)) == {None: "ok"}
    tailrace.configure(expect([], "max_silence = '100ms'"))
    wait_until(lambda: states(status(tailrace)) == {None: "silent"}, "silence")


def test_a_misspelt_table_is_not_healthy(tailrace):
    tailrace.deploy(ORDERS)
    tailrace.configure(expect(["a"], table="Shop.Ordres") + "[history.tables.'Shop.Order']")
    report = status(tailrace)
    assert "did you mean Shop.Orders?" in report["problems"][0]
    assert "did you mean Shop.Orders?" in report["warnings"][0]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Adak"])
def test_hours_are_in_the_tables_zone(tailrace, zone):
    tailrace.deploy(table_xml("Shop.Orders", COLUMNS, timeZone=zone))
    now = datetime.now(ZoneInfo(zone))

    def hours(opens, closes):
        return "'{:%H:%M}-{:%H:%M}'".format(*(now + timedelta(hours=h) for h in (opens, closes)))

    opening_day = now - timedelta(hours=20)
    other_days = [f"{opening_day + timedelta(days=n):%a}" for n in (1, 6)]
    overnight = f"hours = {hours(-20, 2)}\n"
    cases = {
        "open": (f"hours = {hours(-3, 3)}", "silent"),
        "closed": (f"hours = {hours(3, -3)}", "off hours"),
        "just opened": (f"hours = {hours(-2, 3)}\nmax_silence = '4h'", "ok"),
        "no break": (f"hours = [{hours(-8, -2)}, {hours(-2, 3)}]\nmax_silence = '4h'", "silent"),
        "a break": (f"hours = [{hours(-8, -5)}, {hours(-2, 3)}]\nmax_silence = '4h'", "ok"),
        "always": ("max_silence = '30d'", "silent"),
        "its day": (f"{overnight}days = ['{opening_day:%A}']", "silent"),
        "other days": (f"{overnight}days = '{'-'.join(other_days)}'", "off hours"),
        "holiday": (f"{overnight}holidays = [{opening_day:%Y-%m-%d}]", "off hours"),
    }
    tailrace.configure("".join(expect([name], extra) for name, (extra, _) in cases.items()))
    assert states(status(tailrace)) == {name: state for name, (_, state) in cases.items()}


def test_silence_turns_the_daemon_red_and_a_row_green_again(tailrace):
    tailrace.deploy(ORDERS)
    daemon = tailrace.serve()
    assert get(tailrace, "/healthz").status == 200
    tailrace.configure(expect(["a"], "max_silence = '1h'"))
    daemon.reload()
    silent = 'source_silent{table="Shop.Orders",source="a"}'
    assert [metrics(tailrace)[name] for name in (silent, "healthy")] == [1, 0]
    assert get(tailrace, "/healthz").status == 503
    daemon.wait_for_output("error: Shop.Orders source a is silent")

    write_rows(tailrace, 1, "a")
    daemon.wait_for_output("Shop.Orders source a is no longer silent")
    assert [metrics(tailrace)[name] for name in (silent, "healthy")] == [0, 1]
    assert daemon.output().count("a is silent") == 1


def test_each_table_follows_its_own_schedule_after_a_reload(tailrace):
    tailrace.deploy(ORDERS, table_xml("Shop.Kept", COLUMNS), table_xml("Shop.Left", COLUMNS))
    for table in ("Orders", "Kept", "Left"):
        write_rows(tailrace, 5, table=f"Shop.{table}")
    daemon = tailrace.serve()
    tailrace.endpoint("http")
    tailrace.configure(
        "[history]\nevery = '1s'\n"
        "[history.tables.Shop.Kept]\npurge = false\n"
        "[history.tables.'shop.left']\nenabled = false\n"
    )
    daemon.reload()

    def tiers():
        found = metrics(tailrace)
        return [
            tuple(found[f'{tier}_rows{{table="Shop.{table}"}}'] for tier in ("intraday", "history"))
            for table in ("Orders", "Kept", "Left")
        ]

    wait_until(lambda: tiers() == [(0, 5), (5, 5), (5, 0)], "the schedule")
    assert "1 location with every row purged" in tailrace.run("status").stdout
    assert "every row purged" not in tailrace.run("status", "--all").stdout


def test_a_failure_of_the_schedule_is_red_for_its_table_and_outlasts_the_daemon(tailrace):
    rule = '<Validator><assertSize min="100"/></Validator>'
    tailrace.deploy(table_xml("Shop.Orders", COLUMNS, rule), table_xml("Shop.Kept", COLUMNS))
    write_rows(tailrace, 5)
    tailrace.configure("[history]\nevery = '1s'")
    daemon = tailrace.serve()
    wait_until(lambda: metrics(tailrace).get('schedule_failures{table="Shop.Orders"}'), "failure")
    assert "scheduled verification or purge of Shop.Orders failed" in get(tailrace, "/healthz").text
    daemon.stop()
    report = status(tailrace, "Shop.Orders")
    assert not report["healthy"]
    assert report["schedules"][0]["failures"] == 1
    assert status(tailrace, "Shop.Kept")["healthy"]
