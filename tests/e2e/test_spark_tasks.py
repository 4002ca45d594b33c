"""How the Spark source divides and reads a table, called as Spark calls it, without a JVM."""

import datetime as dt
import operator
import pickle
import shutil

import pyarrow as pa
import pytest
import python_tables
from flight_client import DAY, TRADES, trades_csv
from pyspark.sql import datasource as filters
from pyspark.sql.types import StringType, StructField, StructType
from python_tables import KINDS, KINDS_XML, TEXTS, random_kinds

from harness import Tailrace, partition_index, table_xml
from tailrace import Error, Logger, Unavailable, connect
from tailrace.spark import TailraceDataSource
from tailrace.spark.shared_plan import new_filter_file

TOKEN = "one-token-for-every-server"
NEXT_DAY = "2024-05-02"


def serve(tailrace):
    tailrace.file("root/tokens/read-only", TOKEN).chmod(0o600)
    python_tables.serve(tailrace)
    return tailrace.endpoint("flight")


class Read:
    def __init__(self, servers, *tests, table="Market.Trades", schema=None, **options):
        options = {key: str(value) for key, value in options.items()}
        options.setdefault("filter_file", new_filter_file())
        source = TailraceDataSource({"table": table, "servers": servers, "token": TOKEN, **options})
        reader = source.reader(schema or source.schema())
        reader.pushFilters(list(tests))
        self.tasks = pickle.loads(pickle.dumps(reader.partitions()))
        self.reader = pickle.loads(pickle.dumps(reader))

    def ids_by_task(self):
        read = (self.reader.read(task) for task in self.tasks)
        return [sorted(n for batch in task for n in batch["Id"].to_pylist()) for task in read]

    def ids(self):
        return sorted(number for task in self.ids_by_task() for number in task)


@pytest.fixture
def pair(tmp_path):
    with Tailrace(tmp_path / "a") as first, Tailrace(tmp_path / "b") as second:
        first.deploy(TRADES), second.deploy(TRADES)
        yield first, second


def mirror(origin, copy):
    shutil.copytree(origin.root / "logs", copy.root / "logs", dirs_exist_ok=True)
    copy.run("ingest")


@pytest.mark.parametrize("grouping", [":Grouping", ""])
def test_every_division_gives_each_row_once(tailrace, grouping):
    columns = f"Date:String:Partitioning Timestamp:DateTime Sym:String{grouping} Id:long"
    tailrace.deploy(table_xml("Market.Trades", columns))
    count = 0
    for merges in (True, False):
        for number, source in enumerate(["it's", "a'; --", *"abcdefghij"]):
            ids = range(count, count := count + 5 + 10 * number)
            symbols = [[None, *TEXTS][each % 10] for each in ids]
            with Logger("Market.Trades", source=source, root=tailrace.root) as logger:
                days = ["it's" if each % 4 else DAY for each in ids]
                logger.write({"Date": days, "Sym": symbols, "Id": ids})
        tailrace.run("ingest")
        if merges:
            tailrace.run("merge", "Market.Trades", "it's")
    url = serve(tailrace)
    assert Read(url).ids_by_task() == [list(range(count))]
    for limit in (60, 3000):
        tasks = Read(url, rows_per_partition=limit).ids_by_task()
        assert sorted(sum(tasks, [])) == list(range(count))  # noqa: RUF017
        assert len(tasks) > 1 and max(map(len, tasks)) <= 2 * limit


def test_a_task_keeps_its_rows_through_ingest_merge_and_purge_but_not_a_replacement(tailrace):
    tailrace.deploy(TRADES)
    tailrace.load("Market.Trades", trades_csv(range(10)), source="a")
    tailrace.load("Market.Trades", trades_csv(range(10, 20)), source="b")
    read = Read(serve(tailrace), rows_per_partition=16)
    tailrace.load("Market.Trades", trades_csv([20]), source="a")
    for command in ("merge", "purge"):
        tailrace.run(command, "Market.Trades", DAY)
        assert read.ids_by_task() == [list(range(10)), list(range(10, 20))]
    file = tailrace.file("in.csv", trades_csv([99]))
    tailrace.run("import", "Market.Trades", file, "--source", "b", "--mode", "replace")
    with pytest.raises(Error, match="replaced"):
        read.ids()


def test_locations_that_a_filter_rules_out_get_no_task(tailrace):
    index = partition_index("Id")
    listener = f'<LoggerListener logFormat="1">{index}</LoggerListener></Table>'
    tailrace.deploy(TRADES.replace("</Table>", listener))
    tailrace.load("Market.Trades", trades_csv([1, 9]), source="a")
    tailrace.load("Market.Trades", trades_csv([2, 8]), source="b")
    tailrace.load("Market.Trades", trades_csv([3], NEXT_DAY), source="a")
    url, small = serve(tailrace), {"rows_per_partition": 2}
    assert len(Read(url, **small).tasks) == 3
    assert Read(url, filters.EqualTo(("Id",), 8), **small).ids_by_task() == [[8]]
    assert Read(url, filters.EqualTo(("Date",), NEXT_DAY), **small).ids_by_task() == [[3]]
    assert Read(url, where="Id = 1 OR Id = 9 -- both", **small).ids_by_task() == [[1, 9]]
    assert Read(url, filters.GreaterThan(("Id",), 9)).ids_by_task() == [[]]
    shared = {"filter_file": new_filter_file()}
    assert Read(url, filters.EqualTo(("Id",), 8), **shared).ids() == [8]
    assert Read(url, filters.EqualTo(("Id",), 3), **shared).ids() == [3, 8]
    assert Read(url, **shared).ids() == [1, 2, 3, 8, 9]
    with pytest.raises(Error, match="syntax"):
        Read(url, where="true) OR (true")
    with pytest.raises(Error, match="not found"):
        Read(url, columns='Id" FROM range(1) --')
    with pytest.raises(Error, match="column Id is int64 there"):
        Read(url, schema=StructType([StructField("Id", StringType())])).ids()


def test_replicas_are_read_once_and_stand_in_for_each_other(pair):
    ahead, behind = pair
    ahead.load("Market.Trades", trades_csv(range(5)))
    mirror(ahead, behind)
    behind.run("merge", "Market.Trades", DAY)
    urls = [serve(behind), serve(ahead)]
    level = [Read("|".join(urls)), Read("|".join(urls[::-1]))]
    ahead.load("Market.Trades", trades_csv([5]))
    latest = Read("|".join(urls))
    assert latest.ids() == Read(",".join(urls)).ids() == list(range(6))

    ahead.daemon.kill()
    for read in (*level, Read("|".join(urls))):
        assert read.ids() == list(range(5))
    with pytest.raises(Error, match="behind"):
        latest.ids()
    with pytest.raises(Unavailable, match="no replica"):
        Read(",".join(urls))
    mirror(ahead, behind)
    assert latest.ids() == list(range(6))


def test_shards_may_use_one_source_name(pair):
    for number, shard in enumerate(pair):
        shard.load("Market.Trades", trades_csv([number]))
        shard.run("sidefill", "Market.Trades", shard.file("in.csv", trades_csv([number + 2])))
    assert Read(",".join(map(serve, pair))).ids() == [0, 1, 2, 3]


def test_a_server_that_dies_within_a_task_fails_it(pair):
    first, second = pair
    with Logger(TRADES, source="a", root=first.root, partition=DAY) as logger:
        logger.write({"Id": pa.arange(0, 3_000_000), "Sym": pa.repeat("x" * 40, 3_000_000)})
    mirror(first, second), first.run("ingest")
    servers = {serve(each): each for each in pair}
    read = Read("|".join(servers))
    [task] = read.tasks
    batches = read.reader.read(task)
    next(batches)
    servers[task.value[1][0].replicas[0].url].daemon.kill()
    with pytest.raises(Unavailable):
        list(batches)
    assert sum(map(len, read.reader.read(task))) == 3_000_000


def as_spark_orders(value):
    return (value != value, 0 if value != value else value)


COMPARISONS = {
    filters.EqualTo: operator.eq,
    filters.LessThan: operator.lt,
    filters.LessThanOrEqual: operator.le,
    filters.GreaterThan: operator.gt,
    filters.GreaterThanOrEqual: operator.ge,
}
MATCHES = {
    filters.StringStartsWith: str.startswith,
    filters.StringEndsWith: str.endswith,
    filters.StringContains: operator.contains,
}


def model(test, value):
    if isinstance(test, filters.Not):
        inner = model(test.child, value)
        return None if inner is None else not inner
    if isinstance(test, filters.IsNull):
        return value is None
    if value is None:
        return False if isinstance(test, filters.EqualNullSafe) else None
    if isinstance(test, filters.In):
        return as_spark_orders(value) in map(as_spark_orders, test.value)
    if type(test) in MATCHES:
        return MATCHES[type(test)](value, test.value)
    return COMPARISONS.get(type(test), operator.eq)(*map(as_spark_orders, (value, test.value)))


@pytest.fixture(scope="module")
def kinds(module_tailrace):
    module_tailrace.deploy(KINDS_XML)
    url = serve(module_tailrace)
    connect(root=module_tailrace.root).upload("My.Kinds", random_kinds(200), partition="p")
    return url


@pytest.mark.parametrize(
    ("name", "nanos"),
    [(name, False) for name in KINDS if name not in ("Clock", "Levels", "Stamps")]
    + [("Time", True)],
)
def test_a_pushed_filter_passes_what_spark_would(kinds, name, nanos):
    options = {"table": "My.Kinds", "columns": f"Id,{name}", "nanos": nanos}
    whole = Read(kinds, **options)
    rows = pa.Table.from_batches(list(whole.reader.read(whole.tasks[0]))).to_pylist()
    values = list({repr(row[name]): row[name] for row in rows if row[name] is not None}.values())
    if name == "Time" and not nanos:
        assert dt.datetime(1969, 12, 31, 23, 59, 59, 999999, dt.UTC) in values
    kinds_of_test = [*COMPARISONS, filters.EqualNullSafe, *(MATCHES if name == "Text" else [])]
    tests = [filters.IsNull((name,)), filters.In((name,), tuple(values[:2]))]
    for number, kind in enumerate(kinds_of_test):
        is_thorough = kind is filters.EqualTo or (name == "Time" and not nanos)
        chosen = values if is_thorough else [values[number % len(values)]]
        tests += [kind((name,), value) for value in chosen]
    for test in tests + [filters.Not(test) for test in tests[::3]]:
        expected = sorted(row["Id"] for row in rows if model(test, row[name]))
        assert Read(kinds, test, **options).ids() == expected, test
