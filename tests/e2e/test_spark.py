"""A standalone cluster reads a table that is sharded over servers. All tests share the cluster."""

import datetime as dt
import random
import runpy
import shutil

import pyarrow as pa
import pytest
from pyspark.sql import functions
from python_tables import KINDS, KINDS_XML, comparable, examples, random_kinds, serve
from spark_cluster import spark_cluster

from harness import CHECKOUT, Tailrace
from tailrace import Logger, connect
from tailrace.spark import Server, read, register

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:PySpark does not yet")]

SCHEMAS = CHECKOUT / "examples/schemas/Market.Trades.schema", KINDS_XML
OPEN_NANOS = 1714570200 * 10**9
TOTALS = """SELECT Date, Sym, count(*) AS n, sum(Size) AS shares, min(Price) AS low, max({}) AS latest
            FROM {} GROUP BY Date, Sym ORDER BY Date, Sym"""


def log_trades(tailrace, source, seed, count=30_000):
    pick = random.Random(seed).randrange
    rows = {
        "Timestamp": [OPEN_NANOS + pick(2) * 86400 * 10**9 + pick(10**12) for _ in range(count)],
        "Sym": [f"S{pick(20)}" for _ in range(count)],
        "Price": [pick(10**4) / 100 for _ in range(count)],
        "Size": [pick(1000) for _ in range(count)],
    }
    with Logger("Market.Trades", source=source, root=tailrace.root, time_unit="ns") as logger:
        logger.write(rows)
    tailrace.run("ingest")


def server(tailrace):
    return Server(tailrace.endpoint("flight"), token_file=tailrace.root / "tokens/read-only")


def rows_scanned(frame):
    """How many rows reached Spark, by its own count, in a query of one scan that has run."""
    node = frame._jdf.queryExecution().executedPlan().executedPlan()
    while node.nodeName().endswith("QueryStage") or node.children().size() > 0:
        node = node.plan() if node.nodeName().endswith("QueryStage") else node.children().head()
    return node.metrics().apply("numOutputRows").value()


@pytest.fixture(scope="module")
def spark(module_tailrace):
    with spark_cluster(module_tailrace) as session:
        yield session


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two shards, the first with a replica, and a server that has every row. Each has both tiers."""
    folder = tmp_path_factory.mktemp("fleet")
    with (
        Tailrace(folder / "first") as first,
        Tailrace(folder / "replica") as replica,
        Tailrace(folder / "second") as second,
        Tailrace(folder / "whole") as whole,
    ):
        servers = [first, replica, second, whole]
        for each in servers:
            each.deploy(*SCHEMAS)
        for late in (0, 1):
            for number, shard in enumerate([first, second, first, second]):
                log_trades(shard, f"feed-{number}", 2 * number + late)
            for origin, copy in [(first, replica), (first, whole), (second, whole)]:
                shutil.copytree(origin.root / "logs", copy.root / "logs", dirs_exist_ok=True)
                copy.run("ingest")
            for each in [] if late else [first, second]:
                each.run("merge", "Market.Trades", "2024-05-01")
        for each in servers:
            serve(each)
        yield servers


def test_two_workers_aggregate_two_shards_as_one_server_does(spark, fleet):
    first, replica, second, whole = fleet
    shards = [[server(first), server(replica)], server(second)]
    expected = whole.sql(TOTALS.format("epoch_ns(Timestamp)", "Market.Trades"))
    assert sum(row[2] for row in expected) == 240_000

    trades = read(spark, "Market.Trades", shards, nanos=True, rows_per_partition=200_000)
    totals = TOTALS.format("Timestamp", "{trades}")
    assert list(map(tuple, spark.sql(totals, trades=trades).collect())) == expected

    def worker_folder(batches):
        import os

        yield from (pa.record_batch({"folder": [os.getcwd()]}) for _ in batches)

    folders = trades.mapInArrow(worker_folder, "folder string").distinct().collect()
    assert {row.folder.split("/app-")[0].rpartition("/")[2] for row in folders} == {
        "first",
        "second",
    }

    planned = spark.sql(totals, trades=read(spark, "Market.Trades", shards, nanos=True))
    planned.explain()
    first.daemon.kill()
    assert list(map(tuple, planned.collect())) == expected


def test_the_manuals_query_is_pushed_down(spark, fleet):
    _, replica, second, whole = fleet
    names = {"spark": spark, "db1": server(replica), "db2": server(replica), "db3": server(second)}
    exec(examples("spark.md")[0], names)
    chosen = "FROM Market.Trades WHERE Date = '2024-05-01' AND Sym IN ('S1', 'S2')"
    volumes = names["volumes"]
    assert sorted(map(tuple, volumes.collect())) == whole.sql(
        f"SELECT Sym, sum(Size) {chosen} GROUP BY Sym ORDER BY Sym"
    )
    assert rows_scanned(volumes) == whole.value(f"SELECT count(*) {chosen}")
    assert replica.token() not in volumes._jdf.queryExecution().toString()

    # What one scan pushed down must not narrow another of the same DataFrame.
    trades = names["trades"]
    both = trades.where("Sym = 'S3'").union(trades.where(trades.Sym == "S4"))
    assert both.count() == whole.value(
        "SELECT count(*) FROM Market.Trades WHERE Sym IN ('S3', 'S4')"
    )
    assert trades.count() == 240_000


def test_every_type_and_filter_comes_through_spark(spark, tailrace):
    tailrace.deploy(KINDS_XML)
    serve(tailrace)
    table, url = random_kinds(300), tailrace.endpoint("flight")
    connect(root=tailrace.root).upload("My.Kinds", table, partition="p")
    found = read(spark, "My.Kinds", [server(tailrace)], nanos=True).orderBy("Id").toArrow()
    table = table.set_column(16, "Stamps", table["Stamps"].cast(pa.list_(pa.int64())))
    for name in KINDS:
        assert comparable(found[name]) == comparable(table[name]), name

    register(spark)
    options = {"table": "My.Kinds", "servers": url, "token": tailrace.token()}
    column, instant = functions.col, dt.datetime(2024, 5, 1, 12, 0, 0, 123456, dt.UTC)
    unpushed = spark.read.format("tailrace").options(**options).load().localCheckpoint()
    for test in [
        (column("Time") == instant) & column("Text").isin("it's", "a'; --", "nul\0in", None),
        (column("Real") > 0.0) & (column("Single") < 1) & (column("Day") > dt.date(2000, 1, 1)),
        (column("Cents") > 0) & (column("Blob") != b"") & ~column("Sym").startswith("%"),
    ]:
        pushed = read(spark, "My.Kinds", [server(tailrace)])
        kept = [
            sorted(row.Id for row in each.where(test).select("Id").collect())
            for each in (pushed, unpushed)
        ]
        assert kept[0] == kept[1] != []


def test_the_parquet_recipe_keeps_nanoseconds(spark, tailrace):
    tailrace.deploy(KINDS_XML)
    table = random_kinds(300)
    with Logger(KINDS_XML, source="a", root=tailrace.root, partition="007") as logger:
        logger.write(table)
    tailrace.run("ingest")
    tailrace.run("merge", "My.Kinds", "007")
    names = {"spark": spark, "folder": str(tailrace.root / "historical/My/Kinds")}
    exec(examples("spark.md")[1], names)
    found = names["history"].orderBy("Id").toArrow()
    assert set(found["Part"].to_pylist()) == {"007"}
    for name in KINDS.keys() - {"Stamps", "Letter"}:
        assert comparable(found[name]) == comparable(table[name]), name


def test_the_bars_job_matches_the_sql_one(spark, tailrace):
    bars = CHECKOUT / "examples/bars"
    tailrace.deploy(SCHEMAS[0], bars / "Market.Bars.schema")
    log_trades(tailrace, "a", 1)
    serve(tailrace)
    db, job = connect(root=tailrace.root), runpy.run_path(bars / "spark_bars.py")["write_bars"]
    everything = job(spark, db)
    log_trades(tailrace, "late", 2, count=3)
    assert 0 < job(spark, db) < everything / 2

    expected = db.sql(f"FROM ({(bars / 'bars.sql').read_text()}) ORDER BY ALL").to_pylist()
    latest = "SELECT * EXCLUDE Date FROM last_by('Market.Bars', ['Sym', 'Minute']) ORDER BY ALL"
    assert db.sql(latest).to_pylist() == expected
