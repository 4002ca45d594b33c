"""Faults and their remedies, as an operator meets them."""

import re
import resource
import signal
from pathlib import Path

import pytest
from fault_tables import ONLY_INGESTION, flip, locations

from harness import partition_index, table_xml, wait_until

COLUMNS = "Date:String:Partitioning Timestamp:DateTime Number:long"
SCHEMA = table_xml("Test.Rows", COLUMNS)
DAY = "2024-01-02"
NUMBERS = "SELECT Number FROM Test.Rows WHERE _source = 'feed' ORDER BY _seq"


def rows(*numbers):
    return "Timestamp,Number\n" + "".join(f"{DAY}T10:00:00Z,{number}\n" for number in numbers)


def logs(tailrace, source="feed"):
    return sorted(tailrace.root.glob(f"logs/Test.Rows.{source}.*"))


@pytest.fixture
def table(tailrace):
    tailrace.deploy(SCHEMA)
    tailrace.configure(ONLY_INGESTION)
    return tailrace


def test_a_damaged_log_stops_only_its_location_until_it_is_skipped(table):
    table.write("Test.Rows", rows(1))
    table.write("Test.Rows", rows(2, 3, 0x4142434445464748))
    table.write("Test.Rows", rows(4))
    table.write("Test.Rows", rows(5), source="other")
    log = logs(table)[1]
    flip(log, log.read_bytes().index(b"HGFEDCBA"))

    place = re.search(rf"{re.escape(str(log))} at offset \d+", table.fails("ingest"))[0]
    assert place in table.run("log", "verify", log, status=1).stdout
    status = locations(table, status=1)
    assert (status["feed"]["state"], status["other"]["state"]) == ("stuck", "idle")
    assert place in status["feed"]["cause"] and "log skip" in status["feed"]["remedy"]
    assert status["feed"]["bytes_behind"] > 0

    assert "3 rows" in table.run("log", "skip", log, "--dry-run").stdout
    assert table.sql(NUMBERS) == [(1,)]
    assert re.search("gave up frame.* 3 rows", table.run("log", "skip", log).stdout)
    assert table.sql(NUMBERS) == [(1,), (4,)]
    assert "3 rows" in locations(table)["feed"]["notes"][0]
    table.run("rebuild", "Test.Rows")
    assert table.sql(NUMBERS) == [(1,), (4,)]


def test_verify_finds_a_damaged_stored_column_and_one_command_rebuilds_it(table):
    table.load("Test.Rows", rows(1, 0x4142434445464748, 2**63 - 1))
    before = table.sql(NUMBERS)
    [blocks] = table.root.glob("intraday/**/*.blocks")
    flip(blocks, blocks.read_bytes().index(b"HGFEDCBA"))

    found = table.run("verify", "Test.Rows", DAY, status=1)
    assert str(blocks) in found.stdout + found.stderr
    assert "tailrace rebuild" in table.fails("sql", NUMBERS)
    table.run("rebuild", "Test.Rows")
    table.run("verify", "Test.Rows", DAY)
    assert table.sql(NUMBERS) == before


def test_other_tables_serve_while_a_checkpoint_is_damaged(table):
    table.deploy(table_xml("Test.Other", COLUMNS))
    table.write("Test.Rows", rows(1))
    table.load("Test.Other", rows(2))
    for state in table.root.glob("intraday/Test/Rows/*/*/[cv]*"):
        state.write_bytes(b"")
    assert "intraday/Test/Rows" in table.fails("sql", NUMBERS)
    table.write("Test.Other", rows(3))
    assert "checkpoint" in table.fails("ingest")
    assert table.value("SELECT sum(Number)::BIGINT FROM Test.Other") == 5
    table.run("rebuild", "Test.Rows")
    assert table.sql(NUMBERS) == [(1,)]


def test_a_second_daemon_on_a_root_is_refused(table):
    table.serve()
    table.write("Test.Rows", rows(1))
    table.wait_for_rows("Test.Rows", 1)
    assert "another daemon" in table.fails("serve")
    table.write("Test.Rows", rows(2))
    table.wait_for_rows("Test.Rows", 2)


def test_rescans_find_every_row_without_any_watch(table):
    table.serve("--no-inotify")
    for count in (1, 2):
        table.write("Test.Rows", rows(count))
        table.wait_for_rows("Test.Rows", count)


def test_a_log_whose_events_overflow_the_inotify_queue_is_found(table):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if queue > 200_000:
        pytest.skip("this machine's inotify queue is too long to fill")
    daemon = table.serve()
    table.write("Test.Rows", rows(1))
    table.wait_for_rows("Test.Rows", 1)
    daemon.process.send_signal(signal.SIGSTOP)
    # The kernel joins an event to an equal one before it, so two files take turns.
    with (
        (table.root / "logs/.a").open("wb", buffering=0) as first,
        (table.root / "logs/.b").open("wb", buffering=0) as second,
    ):
        for _ in range(queue):
            first.write(b".")
            second.write(b".")
    table.write("Test.Rows", rows(2), source="late")
    daemon.process.send_signal(signal.SIGCONT)
    table.wait_for_rows("Test.Rows", 2)


def test_answers_do_not_depend_on_the_hosts_zone_or_its_clock_changes(tailrace):
    tailrace.deploy(table_xml("Test.Rows", COLUMNS, timeZone="America/New_York"))
    # Around New York's midnights and its repeated hour of 3 November.
    days = {
        "2024-11-03T03:59:59Z": "2024-11-02",
        "2024-11-03T04:00:00Z": "2024-11-03",
        "2024-11-03T05:30:00Z": "2024-11-03",
        "2024-11-03T06:30:00Z": "2024-11-03",
        "2024-11-04T04:59:59Z": "2024-11-03",
        "2024-11-04T05:00:00Z": "2024-11-04",
    }
    csv = "Timestamp,Number\n" + "".join(f"{time},1\n" for time in days)
    expected = "".join(f"{time},{day}\n" for time, day in days.items())
    tailrace.write("Test.Rows", csv, env={"TZ": "Asia/Tokyo"})
    query = "SELECT Timestamp, Date FROM Test.Rows ORDER BY Timestamp"
    for step in (["ingest"], ["merge", "Test.Rows"], ["purge", "Test.Rows"]):
        tailrace.run(*step, env={"TZ": "Australia/Lord_Howe"})
        for zone in ("America/New_York", "Pacific/Kiritimati"):
            answer = tailrace.run("sql", query, "--format", "csv", env={"TZ": zone}).stdout
            assert answer == "Timestamp,Date\n" + expected


def test_old_and_new_log_formats_flow_while_a_conflicting_one_is_held_back(table):
    table.write("Test.Rows", rows(1), source="old")
    elsewhere = {"env": {"TAILRACE_ROOT": str(table.folder / "elsewhere")}}
    table.deploy(table_xml("Test.Rows", COLUMNS.replace("long", "String")), **elsewhere)
    table.write("Test.Rows", rows(3), source="conflict", **elsewhere)
    [conflict] = table.folder.glob("elsewhere/logs/Test.*")
    conflict.rename(table.root / "logs" / conflict.name)
    table.deploy(table_xml("Test.Rows", COLUMNS + " Extra:int"))
    table.write("Test.Rows", f"Timestamp,Number,Extra\n{DAY}T10:00:00Z,2,7\n", source="new")

    assert conflict.name in table.run("ingest").stderr
    assert table.sql("SELECT Number, Extra FROM Test.Rows ORDER BY 1") == [(1, None), (2, 7)]
    held = locations(table)["conflict"]
    assert held["state"] == "waiting" and "Number" in held["cause"] and held["remedy"]


def test_awkward_partitions_sources_and_keys_stay_distinct_unchanged_and_inside(tailrace):
    index = partition_index("Key")
    tailrace.deploy(table_xml("Test.Names", "Part:String:Partitioning Key:String", index))
    names = [
        "..",
        ".",
        "../../../../../out",
        "a/b",
        "a%2Fb",
        "a.b",
        "A.B",
        "@",
        "it's",
        "é",
        "NULL",
    ]
    for name in names:
        tailrace.write("Test.Names", f'Key\n"{name}"\n', source=name, partition=name)
    expected = sorted((name, name, name) for name in names)
    for step in (["ingest"], ["merge", "Test.Names"], ["purge", "Test.Names"]):
        tailrace.run(*step)
        assert sorted(tailrace.sql("SELECT Part, _source, Key FROM Test.Names")) == expected
        assert tailrace.sql("SELECT Part FROM Test.Names WHERE Key = 'a%2Fb'") == [("a%2Fb",)]
    index_rows = tailrace.sql("SELECT Part, InternalPartition, Key FROM Test.NamesIndex")
    assert sorted(index_rows) == expected
    assert all(path.name.startswith(("root", "input-")) for path in tailrace.folder.iterdir())


def test_a_daemon_goes_on_by_itself_when_a_damaged_log_is_restored(table):
    table.write("Test.Rows", rows(0x4142434445464748))
    [log] = logs(table)
    whole = log.read_bytes()
    flip(log, whole.index(b"HGFEDCBA"))
    table.serve().wait_for_output("is stuck")
    table.file("root/logs/restored/copy", whole)
    table.wait_for_rows("Test.Rows", 1)
    wait_until(lambda: table.run("status", status=None).returncode == 0, "a healthy status")


def test_a_lack_of_room_is_logged_once_however_often_it_is_met(table):
    def leave_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))

    def files_tried():
        return max((int(file.stem) for file in table.root.glob("intraday/**/*.blocks")), default=0)

    table.write("Test.Rows", rows(*range(20_000)))
    daemon = table.serve(preexec_fn=leave_little_room)
    wait_until(lambda: files_tried() >= 4, "three retries")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    daemon.wait_for_output("is flowing again")
    table.wait_for_rows("Test.Rows", 20_000)
    assert daemon.output().count(" error: ") == 1
