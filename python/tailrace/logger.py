"""Writing a table's logs from Python."""

import atexit
import os
import re
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal, Self

from tailrace import _native
from tailrace.batches import record_batches
from tailrace.endpoint import FilePath, root_path


class Logger(_native.Logger):
    """Writes one source's rows of a table to log files. It needs no daemon.

    Threads may share it. Every failure is a `tailrace.Error`, and a `log` or `write` that raises
    has logged nothing. When `flush`, `sync` or `close` raises, the rows are kept, and the call may
    be made again.
    """

    def __init__(
        self,
        schema: FilePath,
        *,
        source: str,
        root: FilePath | None = None,
        directory: FilePath | None = None,
        partition: str | None = None,
        time_zone: str = "UTC",
        time_unit: Literal["s", "ms", "us", "ns"] | None = None,
        flush_interval: float = 0.001,
        roll_bytes: int | None = None,
        roll_interval: float | None = None,
    ) -> None:
        """
        Args:
            schema: A schema file, its XML, or `Namespace.Table` of one deployed to the root.
            source: This writer's name. A second writer of the table with that name is refused.
            root: Otherwise `$TAILRACE_ROOT`, else `./tailrace-data`.
            directory: Where logs go; otherwise the root's `logs`.
            partition: As `--partition` takes it; otherwise each row decides.
            time_zone: The zone of times that carry none.
            time_unit: What a bare number in a DateTime column counts since 1970.
            flush_interval: How many seconds rows may wait to be written. With 0 they wait for
                `flush` or a full buffer.
            roll_bytes: The size at which a new log file starts; 1 GiB by default.
            roll_interval: The same in seconds; an hour by default.
        """
        if time_unit not in (None, "s", "ms", "us", "ns"):
            raise ValueError(f"time_unit is s, ms, us or ns, not {time_unit!r}")
        if min(flush_interval, roll_bytes or 0, roll_interval or 0) < 0:
            raise ValueError("flush_interval, roll_bytes and roll_interval cannot be negative")
        super().__init__(
            _read_table(schema, root),
            source,
            os.path.abspath(root_path(root) / "logs" if directory is None else directory),
            partition,
            time_zone,
            time_unit,
            round(flush_interval * 1e6),
            roll_bytes,
            None if roll_interval is None else round(roll_interval * 1e6),
        )
        _open_loggers.add(self)

    def write(self, rows: object) -> int:
        """Logs all the rows or none, and returns how many. Other threads run meanwhile.

        It takes an Arrow table, batch or stream, a pandas or Polars DataFrame, or a dict of
        columns. Columns are matched by name, a missing one is null, and a value is converted only
        if nothing is lost.
        """
        count = 0
        with self.transaction():
            for batch in record_batches(rows):
                self._add(batch, count + 1)
                count += batch.num_rows
        return count

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The rows logged in the block appear together or not at all, within each partition.

        An exception rolls it back. So does a failed `write` or inner transaction, even if that is
        caught: leaving the block then raises. Other threads' rows wait until it ends.
        """
        self._begin()
        try:
            yield
        except BaseException:
            self._rollback()
            raise
        self._commit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_inherited():
            self.close()


def _read_table(schema: FilePath, root: FilePath | None) -> _native.Table:
    if isinstance(schema, str):
        if schema.lstrip("\ufeff \t\r\n").startswith("<"):
            return _native.Table.from_text(schema)
        if re.fullmatch(r"[^/]+\.[^/.]+", schema) and not schema.endswith((".schema", ".xml")):
            return _native.Table.deployed(str(root_path(root)), schema)
    return _native.Table.from_file(os.fspath(schema))


_open_loggers: weakref.WeakSet[Logger] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Python need not destroy what is still in use at exit."""
    with ExitStack() as closing:
        for logger in list(_open_loggers):
            if not logger._is_inherited():
                closing.callback(logger._close_now)
