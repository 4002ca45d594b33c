"""Queries, uploads, subscriptions and incremental jobs on a running daemon."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import pyarrow as pa

from tailrace.batches import one_row, record_batches
from tailrace.channel import Channel
from tailrace.endpoint import Endpoint, FilePath, find_endpoint
from tailrace.errors import Unavailable
from tailrace.sql_text import literal
from tailrace.subscription import Subscription

if TYPE_CHECKING:
    import pandas
    import polars

Parameters = Sequence[object] | Mapping[str, object]
Period = Literal["MINUTE", "HOUR", "DAY", "MONTH", "YEAR"]


def connect(
    url: str = "local",
    *,
    token: str | None = None,
    token_file: FilePath | None = None,
    ca_file: FilePath | None = None,
    root: FilePath | None = None,
) -> "Connection":
    """
    Args:
        url: `grpc+tls://HOST:PORT`, `grpc://` on loopback, or `local` for the root's own daemon.
        token: Otherwise the first in `token_file`, else `$TAILRACE_TOKEN`, else the root's own,
            which is sent to no other daemon.
        ca_file: The authorities to trust, in place of the system's.
        root: Otherwise `$TAILRACE_ROOT`, else `./tailrace-data`.
    """
    return Connection(partial(find_endpoint, url, token, token_file, ca_file, root))


class Result:
    """The rows of a query. Times are nanoseconds in UTC, without a zone."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self) -> "pandas.DataFrame":
        """An integer or Boolean column with nulls gets pandas' nullable type, and loses nothing."""
        import pandas

        nullable = {pa.bool_(): pandas.BooleanDtype()} | {
            pa.type_for_alias(name.lower()): pandas.api.types.pandas_dtype(name)
            for bits in (8, 16, 32, 64)
            for name in (f"Int{bits}", f"UInt{bits}")
        }
        # pandas has no time of day with nanoseconds but Arrow's.
        nullable[pa.time64("ns")] = pandas.ArrowDtype(pa.time64("ns"))
        columns = [
            column.to_pandas(types_mapper=nullable.get)
            if column.null_count or pa.types.is_time(column.type)
            else column.to_pandas()
            for column in self._table.columns
        ]
        frame = pandas.DataFrame(dict(enumerate(columns)), copy=False)
        frame.columns = self._table.column_names
        return frame

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.from_arrow(self._table, rechunk=False)

    def to_pylist(self) -> list[dict[str, Any]]:
        return list(self._table.to_pylist())

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def __repr__(self) -> str:
        return repr(self._table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


class Connection:
    """`connect` makes one. Threads may share it, and it outlives a restart of the daemon."""

    def __init__(self, find: Callable[[], Endpoint]) -> None:
        self._find = find
        self._channel = Channel(find())
        try:
            self._channel.plan("SELECT 1")
        except BaseException:
            self.close()
            raise

    @property
    def endpoint(self) -> Endpoint:
        return self._channel.endpoint

    def sql(self, query: str, parameters: Parameters = ()) -> Result:
        """Runs one statement. A sequence fills each `?` or `$1`, and a mapping each `$name`."""
        plan = self._plan(query, parameters)
        return Result(self._channel.table(plan))

    def stream(self, query: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        """The same a batch at a time, for a result that need not fit in memory."""
        plan = self._plan(query, parameters)
        return pa.RecordBatchReader.from_batches(plan.schema, self._channel.batches(plan))

    def upload(
        self, table: str, rows: object, *, source: str = "flight", partition: str | None = None
    ) -> int:
        """Appends all the rows or none, and returns how many once they are durable and queryable.

        It takes what `Logger.write` takes. After `Unavailable` they may or may not have been kept.
        """
        batches = (batch for batch in record_batches(rows) if batch.num_rows > 0)
        if (first := next(batches, None)) is None:
            return 0
        self._plan("SELECT 1", ())
        options = {"source": source} | ({} if partition is None else {"partition": partition})
        return self._channel.upload(table, first, batches, options)

    def follow(
        self,
        table: str,
        *,
        columns: Sequence[str] | None = None,
        where: str | None = None,
        snapshot: bool = True,
        resume: Mapping[str, str] | None = None,
        reconnect: bool = True,
    ) -> Subscription:
        """The table's rows, and then each new one as it becomes visible.

        Args:
            where: One SQL condition.
            snapshot: False leaves out the rows that are there already.
            resume: `Subscription.resume` of an earlier one, to go on from there.
            reconnect: Whether to wait through a restart of the daemon, or raise `Unavailable`.
        """
        names = None if columns is None else list(columns)
        request = {"table": table, "columns": names, "where": where, "snapshot": snapshot}
        given = {key: value for key, value in request.items() if value is not None}
        return Subscription(self._find, given, resume or {}, reconnect)

    @contextmanager
    def incremental(
        self, table: str, cursor: str, period: Period, *, previous: int = 0
    ) -> Iterator["IncrementalRun"]:
        """Pins the periods that have changed since the cursor's last commit.

        Leaving the block commits, unless by an exception. The commit fails if another came first.
        """
        self._plan(f"FROM {_changed_rows(table, cursor, period, previous)}", ())
        token = self._channel.move_cursor("begin", table, cursor)
        yield IncrementalRun(self, table, _changed_rows(table, cursor, period, previous, token))
        self._plan("SELECT 1", ())
        self._channel.move_cursor("commit", cursor, token)

    def close(self) -> None:
        self._channel.close()

    def _plan(self, query: str, parameters: Parameters) -> Any:
        """Also mends the connection, so it comes before a call that cannot be made twice."""
        if isinstance(parameters, str | bytes):
            raise TypeError("parameters are a list, a tuple or a dict; write [value] for one")
        if not isinstance(parameters, Mapping):
            parameters = {str(number): value for number, value in enumerate(parameters, 1)}
        values = one_row(parameters) if parameters else None
        try:
            return self._channel.plan(query, values)
        except Unavailable:
            # A daemon that has restarted may listen elsewhere, and gRPC waits long between tries.
            self._channel = Channel(self._find())
            return self._channel.plan(query, values)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _changed_rows(table: str, cursor: str, period: str, previous: int, token: str = "") -> str:
    arguments = [*map(literal, (table, cursor, period)), f"previous := {literal(previous)}"]
    return f"incremental({', '.join(arguments + [f'token := {literal(token)}'] * bool(token))})"


@dataclass(frozen=True)
class IncrementalRun:
    """Every read of it gives the same rows, whatever arrives meanwhile."""

    connection: Connection
    table: str
    # What to select from, in SQL on any connection to that server.
    relation: str

    def sql(self, query: str = "FROM changed", parameters: Parameters = ()) -> Result:
        """Runs a `SELECT` in which `changed` is the pinned rows, with `_source` and `_seq`."""
        rows = f"SELECT *, _source, _seq FROM {self.relation}"
        whole = f"WITH changed AS NOT MATERIALIZED ({rows}) FROM ({query.rstrip().rstrip(';')}\n)"
        return self.connection.sql(whole, parameters)
