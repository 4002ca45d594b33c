"""Data indexes: their commands, their files, and what queries do with them."""

import json
import os
import textwrap

import pyarrow.parquet as pq
import pytest

from harness import run, table_xml

DAY = "2024-04-25"
ROWS = 40_000
COLUMNS = "Date:String:Partitioning Sym:String:Grouping Lot:int Side:int Id:long"


def load(tailrace, extra=""):
    """Lots are runs of 100 rows within a symbol, sides alternate, and ids are scattered."""
    tailrace.deploy(table_xml("Shop.Orders", COLUMNS, extra))
    lines = (f"S{n // 10_000},{n // 100 % 100},{n % 2},{n * 7919 % ROWS}" for n in range(ROWS))
    tailrace.load("Shop.Orders", "Sym,Lot,Side,Id\n" + "\n".join(lines), partition=DAY)
    tailrace.run("merge", "Shop.Orders")


def declared(*indexes):
    return (
        "<DataIndexes>"
        + "".join(f'<DataIndex columns="{keys}"/>' for keys in indexes)
        + "</DataIndexes>"
    )


@pytest.fixture(scope="module")
def orders(module_tailrace):
    load(module_tailrace, declared("Lot,Side", "Id"))
    return module_tailrace


def notes(tailrace, sql, *flags):
    """What EXPLAIN says of the query's one scan."""
    [node] = json.loads(tailrace.run("sql", f"EXPLAIN (FORMAT json) {sql}", *flags).stdout)
    while node["children"]:
        [node] = node["children"]
    return node["extra_info"]


@pytest.mark.parametrize(
    ("condition", "index", "rows"),
    [
        ("Sym = 'S1'", "Sym", 10_000),
        ("Sym NOT IN ('S1', 'S2')", "Sym", 20_000),
        ("Sym = 'S11'", "Sym", 0),
        ("Lot = 7 AND Side = 1", "Lot, Side", 200),
        ("Lot = 7", "Lot, Side", 400),
    ],
)
def test_explain_names_the_index_and_what_it_skipped(orders, condition, index, rows):
    sql = f"SELECT Id FROM Shop.Orders WHERE {condition}"
    assert notes(orders, sql)[f"Data index ({index})"] == f"skipped {ROWS - rows} rows"
    assert len(orders.sql(sql)) == rows
    assert not any("index" in heading for heading in notes(orders, sql, "--no-index"))


@pytest.mark.parametrize("condition", ["Side = 1", "Lot < 50", "Id > 5"])
def test_an_index_is_not_used_for_scattered_rows(orders, condition):
    assert not any("index" in note for note in notes(orders, f"FROM Shop.Orders WHERE {condition}"))


def test_a_join_against_a_small_table_reads_only_its_keys(orders):
    sql = (
        "SELECT sum(Lot) FROM Shop.Orders JOIN (VALUES ('S0'), ('S00'), ('S4')) t(Sym) USING (Sym)"
    )
    rows, stats = orders.query(sql)
    assert (list(rows[0].values()), stats["rows_scanned"]) == ([495_000], 10_000)


def test_counts_come_from_the_index(orders):
    rows, stats = orders.query(
        "SELECT Lot, count(*) n FROM Shop.Orders WHERE Side = 1 GROUP BY 1 ORDER BY 1"
    )
    assert rows == [{"Lot": lot, "n": 200} for lot in range(100)]
    assert stats["rows_scanned"] == 200


@pytest.mark.parametrize(
    ("order", "index"),
    [
        ("Sym", "(Sym)"),
        ("Side, Lot DESC", "(Lot, Side)"),
        ("Sym DESC, Id", "(Sym)"),
        ("Id", None),
        ("Date, Sym", None),
    ],
)
def test_order_by_uses_an_index_on_its_first_keys(orders, order, index):
    sql = f"SELECT {order.replace(' DESC', '')} FROM Shop.Orders ORDER BY {order}"
    assert notes(orders, sql).get("Ordered by index") == index
    assert orders.sql(sql) == orders.sql(sql, "--no-index")


def test_an_ordered_scan_that_threads_share_has_every_row_in_order(tailrace):
    tailrace.deploy(table_xml("Shop.Orders", COLUMNS, declared("Lot")))
    # The later half has keys of its own, and meets the others in another order.
    lot = "nullif(if(range < 250000, range % 40, 60 - range % 50), 20)::INT"
    rows = f"SELECT 'S' AS Sym, {lot} AS Lot, 0 AS Side, range AS Id FROM range(500000)"
    tailrace.run("sql", rows, "--into", "Shop.Orders", "--partition", DAY)
    sql = "SELECT Lot, Id FROM Shop.Orders ORDER BY Lot DESC, Id"
    assert notes(tailrace, sql).get("Ordered by index") == "(Lot)"
    found, expected = (
        tailrace.run("sql", sql, "--format", "csv", *flags).stdout for flags in [[], ["--no-index"]]
    )
    assert found.splitlines() == expected.splitlines()


def test_an_index_that_threads_search_gives_every_row_of_its_keys(tailrace):
    tailrace.deploy(table_xml("Shop.Orders", COLUMNS, declared("Lot")))
    keys = "'S' AS Sym, (range % 20000)::INT AS Lot, (range // 20000 % 2)::INT AS Side"
    rows = f"SELECT {keys}, range AS Id FROM range(1200000)"
    tailrace.run("sql", rows, "--into", "Shop.Orders", "--partition", DAY)
    sql = "SELECT Id FROM Shop.Orders WHERE Lot IN (0, 1, 7777, 19999)"
    ids = [(n,) for n in range(1_200_000) if n % 20_000 in (0, 1, 7777, 19999)]
    assert "Data index (Lot)" in notes(tailrace, sql)
    assert tailrace.sql(sql) == ids
    assert tailrace.sql(sql + " AND Side = 1") == [(n,) for (n,) in ids if n // 20_000 % 2]


def test_an_ordered_scan_can_run_many_times_in_one_query(orders):
    sql = """WITH RECURSIVE steps(n) AS (SELECT 0 UNION ALL
        SELECT n + 1 FROM (FROM Shop.Orders ORDER BY Lot), steps WHERE Lot + n < 3 GROUP BY n)
        SELECT count(*) FROM steps"""
    assert "Ordered by index" in orders.run("sql", f"EXPLAIN {sql}").stdout
    assert orders.value(sql) == 4


def test_a_sort_that_would_not_fit_in_memory_is_left_to_duckdb(orders):
    sql = "SET memory_limit = '1MB'; EXPLAIN FROM Shop.Orders ORDER BY Sym"
    assert "ORDER_BY" in orders.run("sql", sql).stdout


def test_data_index_shows_each_key_with_its_rows(tailrace):
    tailrace.deploy(table_xml("Doc.Source", "K:int X:int Y:int", storageType="SplayedOnDisk"))
    tailrace.load(
        "Doc.Source", "K,X,Y\n" + "\n".join(f"{100 + i % 5},{i % 4},{i % 2}" for i in range(20))
    )
    for _ in ["intraday", "history"]:
        assert tailrace.sql("FROM data_index('Doc.Source', ['X', 'Y'])") == [
            (x, x % 2, 5, list(range(x, 20, 4))) for x in range(4)
        ]
        assert tailrace.sql("SELECT row_set FROM data_index('Doc.Source', 'K') WHERE K IN (100, 102)") == [
            ([0, 5, 10, 15],), ([2, 7, 12, 17],),
        ]  # fmt: skip
        tailrace.run("index", "create", "Doc.Source", "X", "Y")
        tailrace.run("merge", "Doc.Source")


def test_an_index_is_created_repaired_and_dropped(tailrace):
    load(tailrace)
    sql = "SELECT Id FROM Shop.Orders WHERE Lot = 7"
    wanted = tailrace.sql(sql)
    before = set(tailrace.root.glob("indexes/**/*.*"))
    assert "wrote 1 index file\n" in tailrace.run("index", "create", "shop.orders", "lot").stdout
    assert (
        "(Lot): declared index, 0 of 0 intraday rows, 1 of 1 history files"
        in tailrace.run("index", "list").stdout
    )
    assert "Data index (Lot)" in notes(tailrace, sql)

    for path in set(tailrace.root.glob("indexes/**/*.*")) - before:
        content = bytearray(path.read_bytes())
        content[30] ^= 1
        path.write_bytes(content)
        assert f"{path}: a data index is damaged" in tailrace.fails("sql", sql)
        assert str(path) in tailrace.fails("verify", "Shop.Orders")
        assert tailrace.sql(sql, "--no-index") == wanted
        assert (
            "wrote 1 index file\n" in tailrace.run("index", "create", "Shop.Orders", "Lot").stdout
        )
        assert tailrace.sql(sql) == wanted
        path.unlink()
        assert tailrace.sql(sql) == wanted
        tailrace.run("index", "create", "Shop.Orders", "Lot")

    assert "would drop" in tailrace.run("index", "drop", "Shop.Orders", "Lot", "--dry-run").stdout
    assert "Data index (Lot)" in notes(tailrace, sql)
    tailrace.run("index", "drop", "Shop.Orders", "Lot")
    assert set(tailrace.root.glob("indexes/**/*.*")) == before
    assert tailrace.sql(sql) == wanted
    assert "no such index" in tailrace.fails("index", "drop", "Shop.Orders", "Lot")
    assert "always indexed" in tailrace.fails("index", "drop", "Shop.Orders", "Sym")
    assert "did you mean Lot" in tailrace.fails("index", "create", "Shop.Orders", "Lots")


def test_an_index_survives_renaming_and_widening_its_key(tailrace):
    load(tailrace, declared("Lot"))
    changed = table_xml(
        "Shop.Orders", COLUMNS.replace("Lot:int", "Batch:double"), declared("Batch")
    )
    tailrace.deploy(changed.replace('name="Batch"', 'name="Batch" renamedFrom="Lot"'))
    sql = "SELECT Id FROM Shop.Orders WHERE Batch > 6.5 AND Batch < 7.5"
    assert notes(tailrace, sql)["Data index (Batch)"] == f"skipped {ROWS - 400} rows"
    assert tailrace.sql(sql) == tailrace.sql(sql, "--no-index")


def test_a_running_daemon_builds_an_index_and_a_purge_frees_it(tailrace):
    tailrace.deploy(table_xml("Live.Orders", "Date:String:Partitioning Id:long"))
    tailrace.serve()
    ids = "Id\n" + "\n".join(str(n * 7919 % 300_000) for n in range(300_000))
    tailrace.write("Live.Orders", ids, partition=DAY)
    tailrace.wait_for_rows("Live.Orders", 300_000)
    tailrace.run("index", "create", "Live.Orders", "Id")
    tailrace.write("Live.Orders", ids, partition=DAY)
    tailrace.wait_for_rows("Live.Orders", 600_000)
    sql = "SELECT _seq FROM Live.Orders WHERE Id = 7919"
    rows, stats = tailrace.query(sql)
    assert rows == [{"_seq": 1}, {"_seq": 300_001}]
    assert stats["rows_scanned"] < 100_000

    tailrace.run("merge", "Live.Orders")
    tailrace.write("Live.Orders", "Id\n7919\n", partition=DAY)
    tailrace.wait_for_rows("Live.Orders", 600_001)
    for _ in ["merged", "purged"]:
        assert tailrace.sql(sql) == [(1,), (300_001,), (600_000,)]
        assert tailrace.value("SELECT count(*) FROM Live.Orders WHERE Id = 7919") == 3
        tailrace.run("purge", "Live.Orders")
    [history] = tailrace.root.glob("indexes/**/*.parquet")
    assert f" {history.stat().st_size} bytes" in tailrace.run("index", "list", "Live.Orders").stdout


def test_the_footer_leads_to_row_sets_in_the_bytes_of_deephaven(orders):
    [data] = orders.root.glob("historical/**/*.parquet")
    listed = json.loads(pq.read_metadata(data).metadata[b"deephaven"])["dataIndexes"]
    paths = {",".join(index["columns"]): data.parent / index["indexTablePath"] for index in listed}
    assert list(paths) == ["Lot,Side", "Id", "Sym"]
    entries = pq.read_table(paths["Sym"].resolve()).to_pydict()
    assert entries["Sym"] == ["S0", "S1", "S2", "S3"]
    # Steps of 0 and -9999, then of 10000 and -9999.
    assert [steps.hex() for steps in entries["dh_row_set"][:2]] == [
        "0c0009d8f120",
        "09271009d8f120",
    ]


@pytest.mark.skipif(
    "TAILRACE_DEEPHAVEN_PYTHON" not in os.environ,
    reason="set TAILRACE_DEEPHAVEN_PYTHON to a Python that has deephaven-server",
)
def test_deephaven_loads_the_files_and_their_indexes(orders):
    script = """
        import json, sys
        from deephaven_server import Server
        # The server is never started, so it listens on nothing.
        Server(port=0, jvm_args=["-Xmx1g"])
        from deephaven import parquet
        from deephaven.experimental.data_index import data_index, has_data_index
        from deephaven.liveness_scope import liveness_scope

        found = {}
        for path in sys.argv[1:]:
            table = parquet.read(path)
            for keys in [["Sym"], ["Lot", "Side"], ["Id"], ["Side"]]:
                if has_data_index(table, keys):
                    entries = data_index(table, keys).table.update("N = dh_row_set.size()")
                    rows = sum(entry.N for entry in entries.view("N").iter_tuple())
                    found.setdefault(",".join(keys), []).append([entries.size, rows])
            ids = [row.Id for row in table.where("Lot = 7 && Side = 1").where("Sym = `S2`").iter_tuple("Id")]
            found.setdefault("ids", []).append(ids)
        print(json.dumps(found), flush=True)
    """
    [data] = orders.root.glob("historical/**/*.parquet")
    python = os.environ["TAILRACE_DEEPHAVEN_PYTHON"]
    output = run(python, "-c", textwrap.dedent(script), data, data.parent.parent, cwd=orders.folder)
    ids = orders.value(
        "SELECT list(Id ORDER BY _seq) FROM Shop.Orders WHERE (Sym, Lot, Side) = ('S2', 7, 1)"
    )
    assert json.loads(output.stdout.splitlines()[-1]) == {
        "Sym": [[4, ROWS]] * 2,
        "Lot,Side": [[200, ROWS]] * 2,
        "Id": [[ROWS, ROWS]] * 2,
        "ids": [ids] * 2,
    }
