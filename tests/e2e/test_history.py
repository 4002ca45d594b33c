"""History's commands, seen through SQL and the files."""

import datetime
import random
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from harness import Tailrace, partition_index, table_xml, wait_until

TABLE = "Test.Ticks"
COLUMNS = "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Price:double Id:long"
DAY1, DAY2, DAY3 = "2024-03-01", "2024-03-02", "2024-03-03"
INDEXED = f'<LoggerListener logFormat="1">{partition_index("Sym")}</LoggerListener>'


def csv(day, ids, symbols="ABC", price=1.5):
    lines = (f"{day}T10:00:00Z,{symbols[i % len(symbols)]},{price},{i}\n" for i in ids)
    return "Timestamp,Sym,Price,Id\n" + "".join(lines)


def folder(tailrace, day=None):
    table = tailrace.root / "historical" / "Test" / "Ticks"
    return table / f"Date={day}" if day else table


def files(tailrace, day=None):
    return sorted(folder(tailrace, day).glob("**/*.parquet"))


def fingerprints(paths):
    return [(path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes()) for path in paths]


def ids(tailrace, table=TABLE, where="true"):
    return [i for (i,) in tailrace.sql(f"SELECT Id FROM {table} WHERE {where} ORDER BY Id")]


def file_ids(tailrace, day=None):
    return sorted(i for path in files(tailrace, day) for i in pq.read_table(path)["Id"].to_pylist())


def logs(tailrace):
    return sorted(path.name for path in (tailrace.root / "logs").rglob("Test.Ticks.*.bin.*"))


def add(tailrace, text, *flags, command="import"):
    return tailrace.run(command, TABLE, tailrace.file("rows.csv", text), *flags)


@pytest.fixture(scope="module")
def loaded_root(tmp_path_factory):
    with Tailrace(tmp_path_factory.mktemp("loaded")) as tailrace:
        tailrace.deploy(table_xml(TABLE, COLUMNS, INDEXED))
        tailrace.write(TABLE, csv(DAY1, range(10)), "a")
        tailrace.write(TABLE, csv(DAY1, range(10, 20), "CD"), "b")
        tailrace.load(TABLE, csv(DAY2, range(20, 30)), "a")
        return tailrace.root


@pytest.fixture
def loaded(tailrace, loaded_root):
    """Ids 0 to 9 from source a and 10 to 19 from b on the first day; 20 to 29 on the second."""
    shutil.copytree(loaded_root, tailrace.root)
    return tailrace


@pytest.fixture
def merged(loaded):
    loaded.run("merge", TABLE)
    return loaded


def test_merge_groups_rows_and_keeps_their_order(loaded):
    everything = f"SELECT *, _source, _seq FROM {TABLE} ORDER BY Id"
    before = loaded.sql(everything)
    assert f"{DAY1}: merged 20 rows into 1 file" in loaded.run("merge", TABLE).stdout
    assert loaded.sql(everything) == before
    [file] = files(loaded, DAY1)
    rows = [(r["Sym"], r["_source"], r["_seq"]) for r in pq.read_table(file).to_pylist()]
    assert len(rows) == 20
    assert rows == sorted(rows)


def test_a_second_merge_does_nothing_and_late_rows_get_their_own_file(merged):
    old = files(merged)
    before = fingerprints(old)
    assert "nothing to merge" in merged.run("merge", TABLE).stderr
    assert files(merged) == old

    merged.load(TABLE, csv(DAY1, [30, 31]), "a")
    assert ids(merged) == list(range(32))
    assert "merged 2 rows" in merged.run("merge", TABLE).stdout
    assert fingerprints(old) == before
    [late] = set(files(merged)) - set(old)
    assert pq.read_table(late)["_seq"].to_pylist() == [10, 11]
    assert ids(merged) == file_ids(merged) == list(range(32))


def test_ranges_choose_days_and_the_open_day_waits(loaded):
    # The table's day is then hours from its end, whenever the test runs.
    now = datetime.datetime.now(datetime.UTC)
    start = "00:00" if 6 <= now.hour < 18 else "12:00"
    loaded.deploy(table_xml("Test.Open", COLUMNS, dayStart=start))
    loaded.load("Test.Open", f"Timestamp,Id\n{now.isoformat()},1\n{DAY1}T13:00:00Z,2\n")
    assert loaded.run("merge", "Test.Open").stdout.count("merged 1 row ") == 1
    assert ids(loaded, "historical('Test.Open')") == [2]

    loaded.run("merge", TABLE, f"{DAY2}..{DAY3}")
    assert file_ids(loaded) == list(range(20, 30))
    assert "no such partition" in loaded.fails("merge", TABLE, DAY3)
    assert "ends before it starts" in loaded.fails("merge", TABLE, f"{DAY2}..{DAY1}")
    assert "at least 32MiB" in loaded.fails("merge", TABLE, "--memory", "12", status=2)


@pytest.mark.parametrize(
    ("formula", "file_count", "together"),
    [
        ("${autobalance_single}", 1, "Date"),
        ("${autobalance_by_first_grouping_column}", 3, "Sym"),
        ("${autobalance_by_all_grouping_columns}", 3, "Sym, Venue"),
        ("__WRITABLE_PARTITIONS__[Id % 2]", 2, "Id % 2"),
    ],
)
def test_merge_attributes_shape_the_files(tailrace, formula, file_count, together):
    columns = "Date:String:Partitioning Sym:String:Grouping Venue:int:Grouping Price:double Id:long"
    settings = f"""<Partitions keyFormula="{formula}"/>
        <MergeAttributes codec="SNAPPY" writablePartitions="3" sort="Price desc"/>"""
    tailrace.deploy(table_xml(TABLE, columns, settings))
    draw = random.Random(1).randrange
    rows = "".join(f"S{draw(20)},{draw(3)},{draw(9)},{i}\n" for i in range(2000))
    tailrace.load(TABLE, "Sym,Venue,Price,Id\n" + rows, partition=DAY1)
    tailrace.run("merge", TABLE)
    tailrace.run("verify", TABLE)

    assert len(files(tailrace)) == file_count
    assert file_ids(tailrace) == list(range(2000))
    for file in files(tailrace):
        assert pq.read_metadata(file).row_group(0).column(0).compression == "SNAPPY"
        keys = [
            (r["Sym"], r["Venue"], -r["Price"], r["Id"]) for r in pq.read_table(file).to_pylist()
        ]
        assert keys == sorted(keys)
    spread = f"SELECT count(DISTINCT filename) FROM read_parquet(?) GROUP BY {together}"
    assert set(duckdb.execute(spread, [f"{folder(tailrace)}/*/*.parquet"]).fetchall()) == {(1,)}


def test_a_day_past_the_memory_budget_gives_the_same_rows(tailrace):
    tailrace.deploy(table_xml(TABLE, COLUMNS + " Note:String"))
    day = tailrace.folder / "day.parquet"
    duckdb.execute(f"""COPY (SELECT 'S' || hash(i) % 500 AS Sym, i AS Id, repeat(md5(i::TEXT), 6) AS Note
                             FROM range(300000) t(i)) TO '{day}'""")
    tailrace.run("import", TABLE, day, "--partition", DAY1)
    tailrace.run("merge", TABLE, "--memory", "32MiB")
    [file] = files(tailrace)
    expected = pq.read_table(day).sort_by([("Sym", "ascending"), ("Id", "ascending")])
    assert pq.read_table(file, columns=expected.column_names).equals(expected)
    assert not [path for path in (tailrace.root / "merging").rglob("*") if path.is_file()]


def test_purge_drops_only_merged_rows_and_old_logs_stay_out(merged):
    merged.load(TABLE, csv(DAY1, [30]), "a")
    assert "would drop 20 merged rows" in merged.run("purge", TABLE, "--dry-run").stdout
    assert not any(name.endswith(".zst") for name in logs(merged))
    assert "dropped 20 merged rows" in merged.run("purge", TABLE).stdout
    assert all(name.endswith(".zst") for name in logs(merged))
    assert "no rows to purge" in merged.run("purge", TABLE).stderr

    merged.load(TABLE, csv(DAY1, [31]), "a")
    assert ids(merged) == list(range(32))
    assert ids(merged, f"intraday('{TABLE}')") == [30, 31]
    merged.run("status")


def test_the_index_table_and_pruning_outlive_a_purge(loaded):
    index = f"SELECT Date, InternalPartition, Sym FROM {TABLE}Index ORDER BY ALL"
    before = loaded.sql(index)
    assert len(before) == 8
    loaded.run("merge", TABLE)
    loaded.run("purge", TABLE)
    assert loaded.sql(index) == before
    for condition in ["Sym = 'D'", "_source = 'b'"]:
        _, stats = loaded.query(f"SELECT Id FROM {TABLE} WHERE {condition}")
        assert stats["locations_read"] == 1


def test_losing_rows_takes_a_flag_and_a_partition(loaded):
    loaded.run("merge", TABLE, DAY1)
    assert "need a partition" in loaded.fails("purge", TABLE, "--history", status=2)
    loaded.run("purge", TABLE, "..", "--history", "--unmerged", "--dry-run")
    assert ids(loaded) == list(range(30))
    loaded.run("purge", TABLE, DAY2, "--unmerged")
    assert ids(loaded) == list(range(20))
    loaded.run("purge", TABLE, f"..{DAY1}", "--history")
    assert files(loaded) == []

    loaded.load(TABLE, csv(DAY1, [40]), "a")
    loaded.run("merge", TABLE)
    loaded.run("verify", TABLE)
    assert ids(loaded) == file_ids(loaded) == [40]


def test_retention_deletes_only_logs_whose_rows_are_in_history(loaded):
    loaded.run("merge", TABLE, DAY1)
    loaded.run("purge", TABLE, "--log-retention", "1d")
    assert len(logs(loaded)) == 3
    assert "deleted 2 logs" in loaded.run("purge", TABLE, "--log-retention", "0s").stdout
    assert [DAY2 in name for name in logs(loaded)] == [True]

    loaded.load(TABLE, csv(DAY1, [30]), "a")
    assert ids(loaded) == list(range(31))
    loaded.run("status")


@pytest.mark.parametrize("share", [0, 0.1, 0.3, 0.95, 1])
def test_a_damaged_file_fails_verification_and_blocks_the_purge(merged, share):
    [file] = files(merged, DAY1)
    data = bytearray(file.read_bytes())
    data[int(share * (len(data) - 1))] ^= 1
    file.write_bytes(data)
    assert file.name in merged.fails("verify", TABLE)
    assert file.name in merged.fails("purge", TABLE)
    assert file.name in merged.fails("sql", f"SELECT *, _source, _seq FROM {TABLE}")

    shutil.rmtree(folder(merged, DAY1))
    merged.run("merge", TABLE)
    assert file_ids(merged) == list(range(30))


def test_verify_finds_damage_in_an_unmerged_partition(loaded):
    loaded.run("verify", TABLE)
    blocks = sorted((loaded.root / "intraday/Test/Ticks" / DAY2 / "a").glob("0*"))
    for path in blocks:
        good = path.read_bytes()
        path.write_bytes(good.replace(b"AB", b"AX"))
        assert path.name in loaded.fails("verify", TABLE)
        path.write_bytes(good)
    assert len(blocks) == 2


def test_verify_finds_a_damaged_index_file(merged):
    file = min((merged.root / "indexes").rglob("*.parquet"))
    file.write_bytes(file.read_bytes().replace(b"PAR1\x15", b"PAR1\x16"))
    assert file.name in merged.fails("verify", TABLE)


def test_shipped_logs_are_kept_like_others_and_partial_copies_are_left_alone(merged):
    whole, other, _ = sorted((merged.root / "logs").rglob("Test.Ticks.*.bin.*"))
    partial = merged.file(f"root/logs/arriving/{whole.name}", whole.read_bytes()[:-10])
    mirror = merged.file(f"root/logs/shipped/{other.stem}.{'AB' * 16}", other.read_bytes())
    merged.run("purge", TABLE)
    assert [name for name in logs(merged) if not name.endswith(".zst")] == [partial.name]
    assert mirror.with_name(mirror.name + ".zst").exists()
    merged.run("purge", TABLE, "--log-retention", "0s")
    assert logs(merged) == [partial.name]


def test_broken_rules_are_named_and_block_the_purge(loaded):
    rules = """<Validator><assertNotNull column="Sym"/><assertAscending column="Id"/>
        <assertAllValuesBetween column="Price" min="0" max="10"/><assertSize max="21"/></Validator>"""
    loaded.deploy(table_xml(TABLE, COLUMNS, INDEXED + rules))
    loaded.run("merge", TABLE)
    loaded.run("verify", TABLE)
    loaded.load(TABLE, csv(DAY1, [-3], price=11) + f"{DAY1}T10:00:00Z,,1,50\n", "a")
    loaded.run("merge", TABLE)
    message = loaded.fails("verify", TABLE)
    for rule in ["assertNotNull", "assertAscending", "assertAllValuesBetween", "assertSize"]:
        assert f"{DAY1}: {rule}" in message
    purge = loaded.run("purge", TABLE, status=1)
    assert f"{DAY2}: dropped" in purge.stdout
    assert f"{DAY1}: dropped" not in purge.stdout
    assert f"{DAY1}: dropped 22" in loaded.run("purge", TABLE, "--no-verify").stdout


def test_sidefill_adds_a_last_file_once_and_remerge_folds_it(merged):
    old = files(merged)
    before = fingerprints(old)
    extra = csv(DAY1, [30, 33]) + csv(DAY2, [31]).partition("\n")[2]
    add(merged, extra, command="sidefill")
    assert fingerprints(old) == before
    assert files(merged, DAY1)[-1].name.startswith("sidefill-")
    assert ids(merged) == file_ids(merged) == [*range(32), 33]
    assert "--again" in merged.fails("sidefill", TABLE, merged.folder / "rows.csv")
    assert len(files(merged)) == 4

    merged.load(TABLE, csv(DAY1, [36]), "z")
    latest = f"SELECT Date, Sym, Id FROM last_by('{TABLE}', ['Date', 'Sym']) ORDER BY ALL"
    answer = merged.sql(latest)
    assert (DAY1, "A", 33) in answer
    merged.run("remerge", TABLE)
    assert [file.name[:3] for file in files(merged)] == ["000", "000"]
    assert merged.sql(latest) == answer
    assert "nothing to re-merge" in merged.run("remerge", TABLE).stderr
    merged.run("purge", TABLE)
    assert "--again" in merged.fails("sidefill", TABLE, merged.folder / "rows.csv")
    add(merged, extra, "--again", command="sidefill")
    assert ids(merged, where="Id = 33") == [33, 33]


def test_sidefill_takes_days_from_a_flag_or_from_file_names(merged):
    named = [merged.file(f"x-{day}.csv", f"Sym,Id\nX,{i}\n") for i, day in [(31, DAY1), (32, DAY2)]]
    merged.run("sidefill", TABLE, *named, "--partition-from-name")
    add(merged, "Sym,Id\nX,33\n", "--partition", DAY1, command="sidefill")
    rows = merged.sql(f"SELECT Date, _source FROM historical('{TABLE}') WHERE Id > 30 ORDER BY Id")
    assert rows == [(DAY1, "~000001"), (DAY2, "~000001"), (DAY1, "~000002")]


@pytest.mark.parametrize("steps", [[], ["merge"], ["merge", "purge"]])
def test_replace_swaps_a_source_or_the_day_in_both_tiers(loaded, steps):
    for step in steps:
        loaded.run(step, TABLE)
    loaded.write(TABLE, csv(DAY1, [99]), "a")
    add(loaded, csv(DAY1, [40, 41], "X"), "--source", "a", "--mode", "replace")
    assert ids(loaded) == [*range(10, 30), 40, 41]
    assert file_ids(loaded) == (ids(loaded) if steps else [])
    keys = f"SELECT InternalPartition, Sym FROM {TABLE}Index WHERE Date = '{DAY1}' ORDER BY ALL"
    assert loaded.sql(keys) == [("a", "X"), ("b", "C"), ("b", "D")]

    add(loaded, csv(DAY1, [45]), command="sidefill")
    add(loaded, csv(DAY1, [50]), "--mode", "replace", "--all-sources")
    for step in ["ingest", f"merge {TABLE}", f"verify {TABLE}", f"purge {TABLE}", "ingest"]:
        assert ids(loaded) == [*range(20, 30), 50]
        loaded.run(*step.split())
    assert file_ids(loaded) == [*range(20, 30), 50]


def test_a_bad_or_empty_replacement_changes_nothing(merged):
    for text in ["Timestamp,Id\n", f"Timestamp,Id\n{DAY1}T10:00:00Z,1\n{DAY1}T10:00:00Z,x\n"]:
        merged.fails(
            "import", TABLE, merged.file("bad.csv", text), "--mode", "replace", "--all-sources"
        )
    assert "--mode replace" in merged.fails("import", TABLE, "bad.csv", "--all-sources", status=2)
    assert ids(merged) == file_ids(merged) == list(range(30))


def test_the_locations_table_lists_every_file_and_repairs_itself(merged):
    table = folder(merged) / ".locations_table" / "table"
    rows = pq.read_table(table).to_pylist()
    assert [folder(merged) / row["Filename"] for row in rows] == files(merged)
    assert [
        (r["Date"], r["Size"], r["RowGroupSizes"], r["Format"], r["ColumnVersion"]) for r in rows
    ] == [
        (DAY1, 20, [20], "PARQUET", 1),
        (DAY2, 10, [10], "PARQUET", 1),
    ]
    assert all(row["Filename"] in merged.run("locations", "list").stdout for row in rows)
    merged.run("locations", "validate")

    table.write_bytes(b"x")
    assert "locations rebuild" in merged.fails("locations", "validate", TABLE)
    merged.run("locations", "rebuild", TABLE)
    assert pq.read_table(table).to_pylist() == rows

    shutil.copytree(folder(merged, DAY2), folder(merged, DAY3))
    assert DAY3 in merged.fails("locations", "validate")
    assert ids(merged, where=f"Date > '{DAY2}'") == list(range(20, 30))
    merged.run("locations", "validate")


def test_files_changed_by_hand_stop_only_their_own_partition(merged):
    merged.run("purge", TABLE)
    count = f"SELECT count(*) FROM {TABLE}"
    [file] = files(merged, DAY1)
    stray = shutil.copy(file, file.with_name("stray.parquet"))
    assert "stray.parquet" in merged.fails("sql", count)
    assert "10" in merged.run("sql", f"{count} WHERE Date = '{DAY2}'").stdout
    file.unlink()
    assert file.name in merged.fails("sql", count)
    stray.rename(file)
    assert merged.value(count) == 30

    shutil.rmtree(folder(merged, DAY1))
    assert "purge --history" in merged.fails("sql", count)
    merged.run("purge", TABLE, DAY1, "--history")
    assert merged.value(count) == 10


def test_a_persons_own_files_survive_a_change(merged):
    (folder(merged, DAY1) / "_notes.txt").write_text("mine")
    merged.run("remerge", TABLE, "--force")
    assert (folder(merged, DAY1) / "_notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("keys", "partition", "path"),
    [
        ("", None, "."),
        ("Year:int:Partitioning Area:String:Partitioning", "7,a/b", "Year=7/Area=a%2Fb"),
    ],
)
def test_tables_with_no_or_several_partitioning_columns(tailrace, keys, partition, path):
    kind = "Extended" if keys else "SplayedOnDisk"
    tailrace.deploy(table_xml(TABLE, f"{keys} Sym:String:Grouping Id:long", storageType=kind))
    for i, command in enumerate(["merge", "merge", "remerge", "purge"]):
        tailrace.load(TABLE, f"Sym,Id\nA,{i}\n", partition=partition)
        tailrace.run(command, TABLE)
    assert [file.parent for file in files(tailrace)] == [folder(tailrace) / path]
    assert (ids(tailrace), file_ids(tailrace)) == ([0, 1, 2, 3], [0, 1, 2])
    tailrace.run("locations", "validate")


def test_the_daemon_sweeps_closed_days_and_status_shows_its_failures(loaded):
    loaded.file("root/tailrace.toml", '[history]\nevery = "1s"\n')
    daemon = loaded.serve()
    daemon.wait_for_output(f"{DAY2}: dropped 10 merged rows")
    loaded.write(TABLE, csv(DAY1, [30]), "late")
    daemon.wait_for_output(f"{DAY1}: dropped 1 merged row")
    assert ids(loaded) == file_ids(loaded) == list(range(31))

    stray = folder(loaded, DAY2) / "stray.parquet"
    stray.write_text("")
    wait_until(lambda: "stray.parquet" in loaded.run("status", status=None).stdout, "the failure")
    loaded.run("status", status=1)
    stray.unlink()
    wait_until(lambda: loaded.run("status", status=None).returncode == 0, "the recovery")
    daemon.stop()
