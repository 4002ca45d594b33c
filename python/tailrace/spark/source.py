"""The data source, and the functions that set its options."""

import json
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader
from pyspark.sql.types import BooleanType, StructType

from tailrace.connection import IncrementalRun
from tailrace.endpoint import Endpoint, FilePath, find_endpoint
from tailrace.errors import Error
from tailrace.spark.columns import spark_schema
from tailrace.spark.locations import Scan, ask_replicas
from tailrace.spark.reader import Reader
from tailrace.spark.shared_plan import MARKER, new_filter_file
from tailrace.sql_text import name, table_name

ROWS_PER_PARTITION = 4_000_000
# Spark hides the value of an option whose name has "token" in it.
_ENDPOINTS_OPTION = "endpoints_with_tokens"
_FILTERS_OPTION = "filter_file"

_registered: weakref.WeakSet[SparkSession] = weakref.WeakSet()


@dataclass(frozen=True)
class Server:
    """The arguments of `tailrace.connect`. The files are read on the driver."""

    url: str = "local"
    token: str | None = field(default=None, repr=False)
    token_file: FilePath | None = None
    ca_file: FilePath | None = None
    root: FilePath | None = None


def _endpoint(server: str | Server) -> Endpoint:
    return find_endpoint(
        **asdict(Server(server) if isinstance(server, str) else server), writes=False
    )


def register(spark: SparkSession) -> None:
    """Makes the format `tailrace` known to the session, and lets Spark hand it filters."""
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    if spark not in _registered:
        spark.dataSource.register(TailraceDataSource)
        _registered.add(spark)


def read(
    spark: SparkSession,
    table: str,
    servers: Sequence[str | Server | Sequence[str | Server]] = ("local",),
    *,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    nanos: bool = False,
    rows_per_partition: int = ROWS_PER_PARTITION,
) -> DataFrame:
    """A table's live and merged rows, from all its shards.

    Args:
        servers: One item for each shard: a server, or a list of its replicas.
        columns: Only these are fetched. Spark tells a Python source nothing of a `select`.
        where: A condition in Tailrace's SQL, for what Spark does not push down, such as OR.
        nanos: Gives each DateTime as a long of nanoseconds since 1970, not cut to microseconds.
        rows_per_partition: A larger location or day is divided.
    """
    given = [servers] if isinstance(servers, str | Server) else servers
    shards = [[shard] if isinstance(shard, str | Server) else shard for shard in given]
    endpoints = [[_endpoint(server) for server in shard] for shard in shards]
    options = {"table": table, "where": where, "rows_per_partition": rows_per_partition}
    return _load(spark, endpoints, columns, nanos, options)


def read_changed(
    spark: SparkSession,
    run: IncrementalRun,
    *,
    columns: Sequence[str] | None = None,
    nanos: bool = False,
) -> DataFrame:
    """The rows that `Connection.incremental` has pinned. Finish with them inside its block."""
    options = {"table": run.table, "relation": run.relation}
    return _load(spark, [[run.connection.endpoint]], columns, nanos, options)


def _load(
    spark: SparkSession,
    shards: list[list[Endpoint]],
    columns: Sequence[str] | None,
    nanos: bool,
    options: Mapping[str, object],
) -> DataFrame:
    register(spark)
    given = {key: str(value) for key, value in options.items() if value is not None}
    given[_ENDPOINTS_OPTION] = json.dumps([list(map(asdict, shard)) for shard in shards])
    given["nanos"] = str(nanos)
    if columns is not None:
        given["columns"] = columns if isinstance(columns, str) else ",".join(columns)
    # Asked here, a mistake is a plain Error, and Spark need not start a process to ask.
    schema = TailraceDataSource(given).schema().add(MARKER, BooleanType())
    reader = spark.read.format("tailrace").schema(schema).option(_FILTERS_OPTION, new_filter_file())
    return reader.options(**given).load().where(f"{MARKER} IS NOT NULL").drop(MARKER)


class TailraceDataSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "tailrace"

    def schema(self) -> StructType:
        listed = self.options.get("columns")
        names = None if listed is None else [column.strip() for column in listed.split(",")]
        nanos = self.options.get("nanos", "false").lower()
        if nanos not in ("true", "false"):
            raise Error(f"the option nanos is true or false, not {nanos!r}")
        return spark_schema(_describe(self._scan(), names), nanos == "true")

    def reader(self, schema: StructType) -> DataSourceReader:
        scan = self._scan()
        names = [column for column in schema.names if column != MARKER]
        types = dict(zip(names, _describe(scan, names).types, strict=True))
        return Reader(scan, schema, types, self.options.get(_FILTERS_OPTION))

    def _scan(self) -> Scan:
        options = self.options
        table = options.get("table") or options.get("path")
        if not table:
            raise Error("the option table is missing; give it as Namespace.Table")
        if _ENDPOINTS_OPTION in options:
            found = json.loads(options[_ENDPOINTS_OPTION])
            shards = [[Endpoint(**server) for server in shard] for shard in found]
        else:
            access = {key: options.get(key) for key in ("token", "token_file", "ca_file", "root")}
            shards = [
                [_endpoint(Server(url.strip(), **access)) for url in shard.split("|")]
                for shard in options.get("servers", "local").split(",")
            ]
        limit = int(options.get("rows_per_partition", ROWS_PER_PARTITION))
        if limit < 1 or not shards or not all(shards):
            raise Error("a read needs a server for each shard, and rows_per_partition of 1 or more")
        conditions = [options["where"]] if "where" in options else []
        return Scan(table, options.get("relation") or table_name(table), shards, conditions, limit)


def _describe(scan: Scan, columns: Sequence[str] | None) -> pa.Schema:
    """The first shard's columns. A task fails if another's differ."""
    listed = "*" if columns is None else ", ".join(map(name, columns))
    # Text that would break out of parentheses does not parse both with them and without.
    twice = "\nAND ".join([scan.condition, *scan.conditions])
    sql = f"SELECT {listed} FROM {scan.relation} WHERE {twice}"
    return next(iter(ask_replicas(scan.shards[0], lambda to: to.plan(sql).schema).values()))
