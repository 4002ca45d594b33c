"""`import`, `log write` and `log cat`: partitions, modes, pipes and crashes."""

import json
import os
import pty
import shutil
import subprocess

import pyarrow as pa
import pytest
from file_tables import CLEAN, HEADER, ROW, TRADES, cat, logs, partitions, refusal, write

from harness import BIN, table_xml


@pytest.fixture
def trades(tailrace):
    tailrace.deploy(TRADES)
    tailrace.file("a.csv", CLEAN)
    tailrace.file("b.csv", HEADER + ROW.replace("IBM", "AIG"))
    return tailrace


def load(tailrace, *arguments, **options):
    return tailrace.run("import", "Files.Trades", *arguments, **options).stderr


def count(tailrace):
    return tailrace.value("SELECT count(*) FROM Files.Trades")


def symbols(tailrace):
    return [sym for (sym,) in tailrace.sql("SELECT Sym FROM Files.Trades ORDER BY Date, _seq")]


@pytest.mark.parametrize("has_daemon", [False, True])
def test_rows_are_queryable_when_import_returns(trades, has_daemon):
    if has_daemon:
        trades.serve()
        trades.write("Files.Trades", HEADER + ROW)
        trades.wait_for_rows("Files.Trades", 1)
    assert "imported 3 rows" in load(trades, "a.csv")
    assert trades.sql(
        "SELECT Date, count(*) FROM Files.Trades WHERE _source = 'import' GROUP BY 1 ORDER BY 1"
    ) == [("2013-10-07", 2), ("2013-10-08", 1)]


def test_safe_refuses_a_location_with_rows_and_append_adds_to_it(trades):
    load(trades, "a.csv")
    assert "--mode append" in load(trades, "b.csv", status=1)
    load(trades, "b.csv", "--mode", "append")
    assert symbols(trades) == ["IBM", "007", "AIG", "NA"]
    load(trades, "b.csv", "--source", "other")
    assert count(trades) == 5


def test_safe_counts_rows_that_are_still_in_logs(trades):
    trades.write("Files.Trades", HEADER + ROW, source="import")
    assert "has rows already" in load(trades, "b.csv", status=1)
    assert count(trades) == 1


def test_the_same_contents_twice_need_again_even_after_merge_and_purge(trades):
    assert "--again" in load(trades, "a.csv", trades.file("copy.csv", CLEAN), status=1)
    load(trades, "a.csv", "b.csv")
    trades.run("merge", "Files.Trades")
    trades.run("purge", "Files.Trades")
    shutil.rmtree(trades.root / "logs")
    for name in ["copy.csv", "b.csv"]:
        assert "--again" in load(trades, name, "--mode", "append", status=1)
    assert "--again" in load(trades, "--mode", "append", input=CLEAN, status=1)
    assert count(trades) == 4
    load(trades, "a.csv", "--mode", "append", "--again")
    load(trades, "b.csv", "--partition", "another")
    assert count(trades) == 8


def test_of_racing_imports_of_one_file_exactly_one_succeeds(trades):
    racers = [trades.start("import", "Files.Trades", "a.csv", "--mode", "append") for _ in range(4)]
    assert sorted(racer.process.wait() for racer in racers) == [0, 1, 1, 1]
    assert count(trades) == 3


def test_an_import_that_died_after_publishing_is_not_doubled(trades):
    load(trades, "a.csv")
    shutil.rmtree(trades.root / "intraday")
    assert "--again" in load(trades, "a.csv", "--mode", "append", status=1)
    assert count(trades) == 3


def test_a_bad_second_file_leaves_nothing_behind(trades):
    trades.file("bad.csv", HEADER + ROW * 50_000 + ROW.replace("100", "1.7"))
    assert "bad.csv:50002: column Size" in load(trades, "a.csv", "bad.csv", status=1)
    assert not list((trades.root / "logs").iterdir())
    trades.run("ingest")
    assert count(trades) == 0


def test_sources_for_side_fills_cannot_be_chosen(trades):
    assert "side-fills" in load(trades, "a.csv", "--source", "~1", status=1)
    assert "side-fills" in trades.fails("log", "write", "Files.Trades", "a.csv", "--source", "~1")


def test_one_import_may_span_more_days_than_the_soft_limit_on_open_files(trades):
    rows = "".join(ROW.replace("2013", str(year)) for year in range(1950, 2100))
    script = f'ulimit -Sn 128; exec "$0" import Files.Trades {trades.file("c.csv", HEADER + rows)}'
    trades.run("-c", script, BIN / "tailrace", program="/bin/sh")
    assert trades.value("SELECT count(DISTINCT Date) FROM Files.Trades") == 150


def test_a_partition_comes_from_a_flag_a_column_or_a_name(trades):
    write(trades, CLEAN, "--partition", "x/../y")
    assert partitions(trades) == ["x/../y"]
    dated = "date," + HEADER + "".join(f"{day},{ROW}" for day in ["007", "7", "007"])
    write(trades, dated)
    assert partitions(trades) == ["007", "7"]
    assert "in.csv:3: column Date" in refusal(trades, dated, "--partition", "007")
    write(trades, dated, "--partition", "9", "--ignore", "Date")
    assert partitions(trades) == ["9"]
    for name in ["v12345678_20240131.csv", "2024_01_31.csv", "Date=2024%2D01-31/part-0.csv"]:
        write(trades, CLEAN, "--partition-from-name", name=name)
        assert partitions(trades) == ["2024-01-31"]
    assert "several dates" in refusal(
        trades, CLEAN, "--partition-from-name", name="20240101-20240131"
    )


def test_several_partitioning_columns_get_their_canonical_text(tailrace):
    columns = "Day:LocalDate:Partitioning Shard:int:Partitioning N:int"
    tailrace.deploy(table_xml("Files.Shards", columns))
    content = "N,Shard\n1,007\n2,8\n3,7.0\n"
    write(tailrace, content, "--set", "Day=31 Jan 2024", table="Files.Shards")
    assert partitions(tailrace) == ["2024-01-31,7", "2024-01-31,8"]
    assert [row["N"] for row in cat(tailrace)] == [1, 3, 2]


VENDORS = """
<ImportSource name="Acme" type="CSV" arrayDelimiter="|">
  <ImportColumn name="Date" sourceName="trade date"/>
  <ImportColumn name="Price" sourceName="cents" sourceType="long" formula="cents / 100.0"/>
  <ImportColumn name="Size" default="100"/>
  <ImportColumn name="Venue" sourceType="CONSTANT"/>
</ImportSource>
<ImportSource name="Other" type="CSV"><ImportColumn name="Price" sourceName="px"/></ImportSource>
"""


def test_an_import_source_maps_computes_and_fills_columns(tailrace):
    columns = "Date:String:Partitioning Price:double Size:int Venue:String Levels:int[]"
    tailrace.deploy(table_xml("Files.Trades", columns, VENDORS))
    content = "Trade Date,cents,Size,Levels\nd1,150,,1|2\nd1,,5,\n"
    assert "--constant" in refusal(tailrace, content)
    write(tailrace, content, "--constant", "XNYS")
    assert cat(tailrace) == [
        {"Price": 1.5, "Size": 100, "Venue": "XNYS", "Levels": [1, 2]},
        {"Price": None, "Size": 5, "Venue": "XNYS", "Levels": None},
    ]
    write(tailrace, "Date,px\nd2,2.5\n", "--import-source", "Other")
    assert (partitions(tailrace), cat(tailrace)[0]["Price"]) == (["d2"], 2.5)


def test_each_log_write_follows_the_last_log_of_its_source(trades):
    for sym in "ABC":
        trades.write("Files.Trades", HEADER + ROW.replace("IBM", sym))
    text = trades.run("log", "cat", "--format", "header", *logs(trades)).stdout
    headers = [json.loads(line) for line in text.splitlines()]
    assert [header["follows"] for header in headers] == [None, headers[0]["id"], headers[1]["id"]]
    assert trades.run("log", "cat", "--format", "header", trades.root / "logs").stdout == text
    assert logs(trades)[2] == trades.root / "logs/Files.Trades.feed.2013-10-07.bin.000003"
    trades.run("ingest")
    assert symbols(trades) == ["A", "B", "C"]


def start_pipe(tailrace):
    writer = tailrace.start("log", "write", "Files.Trades", "--source", "s", stdin=subprocess.PIPE)
    return writer, lambda text: os.write(writer.process.stdin.fileno(), text.encode())


JSON_ROW = '{"Timestamp": "2013-10-07 09:30:00", "Sym": "IBM", "Size": 100}\n'


@pytest.mark.parametrize(("header", "row"), [(HEADER, ROW), ("", JSON_ROW)], ids=["csv", "json"])
def test_a_slow_pipe_shows_its_rows_as_they_come(trades, header, row):
    trades.serve()
    writer, send = start_pipe(trades)
    send(header + row + row[:30])
    trades.wait_for_rows("Files.Trades", 1)
    assert "another writer" in trades.write("Files.Trades", CLEAN, source="s", status=1).stderr
    send(row[30:])
    trades.wait_for_rows("Files.Trades", 2)
    send(row.replace("100", "1.7"))
    writer.wait(status=1)
    assert f"standard input:{4 if header else 3}: column Size" in writer.output()
    assert "only the first 2 rows were written" in writer.output()
    assert count(trades) == 2


def test_log_cat_leaves_out_an_unfinished_transaction_and_stops_at_damage(trades):
    write(trades, HEADER + ROW * 40_000)
    [log] = logs(trades)
    whole = log.read_bytes()
    log.write_bytes(pa.compress(whole, "zstd", asbytes=True))
    assert len(cat(trades)) == 40_000
    log.write_bytes(whole[: len(whole) * 3 // 4])
    assert cat(trades) == []
    assert 0 < len(cat(trades, "--uncommitted")) < 40_000
    log.write_bytes(whole[:-5000] + b"?" + whole[-4999:])
    assert f"{log}, offset " in trades.fails("log", "cat", log)
    assert "a.csv" in trades.fails("log", "cat", "a.csv")


def test_the_progress_bar_shows_only_on_a_terminal(trades):
    trades.file("big.csv", HEADER + ROW * 50_000)
    assert "%" not in load(trades, "big.csv")
    ours, theirs = pty.openpty()
    command = [BIN / "tailrace", "import", "Files.Trades", "big.csv", "--source", "s"]
    subprocess.run(command, stderr=theirs, env=trades.env, cwd=trades.folder, check=True)
    assert b"% of 2 MB" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
