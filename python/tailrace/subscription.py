"""A table's rows as they arrive."""

import json
import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from tailrace.channel import Channel, Waiting
from tailrace.endpoint import Endpoint
from tailrace.errors import Error, Unavailable

_RECONNECT_SECONDS = 0.25


@dataclass(frozen=True)
class Update:
    rows: pa.RecordBatch
    # Whether the rows that were there at the start have all come.
    live: bool
    # An import has replaced the rows of each `partition` and `source` whose `_seq` is `below` this.
    replaced: list[dict[str, Any]]


class Subscription:
    """Gives each row once, as `Update`s, until it is closed. `Connection.follow` makes one.

    One thread at a time may read it, and any may close it.
    """

    def __init__(
        self,
        find: Callable[[], Endpoint],
        request: Mapping[str, Any],
        resume: Mapping[str, str],
        reconnect: bool,
    ) -> None:
        self._find = find
        self._request = dict(request)
        self._reconnects = reconnect
        self._resume = dict(resume)
        self._is_live = False
        self._closed = threading.Event()
        self._call: tuple[Any, Any] | None = None
        self._reading: Waiting[Any] | None = None
        reader = self._subscribe()
        # The first message fixes where it starts.
        with self._channel.plain_errors():
            self._first = Waiting(reader.read_chunk).result()
        self.schema: pa.Schema = self._first.data.schema
        # Columns may be added before it connects again.
        self._request |= {"columns": self.schema.names, "snapshot": True}

    @property
    def resume(self) -> dict[str, str]:
        """The token for just after the last update. Save it with what you made of the rows."""
        return dict(self._resume)

    def poll(self, timeout: float | None = None) -> Update | None:
        """The next update, or None when `timeout` seconds have passed or it has been closed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._closed.is_set():
            left = None if deadline is None else max(0, deadline - time.monotonic())
            try:
                if update := self._take(self._next_message(left)):
                    return update
            except queue.Empty:
                break
            except Error as error:
                if self._closed.is_set():
                    break
                self._hang_up()
                self._reading = None
                if not (self._reconnects and isinstance(error, Unavailable)):
                    raise
                if left == 0:
                    break
                self._closed.wait(min(_RECONNECT_SECONDS, left or _RECONNECT_SECONDS))
        return None

    def close(self) -> None:
        self._closed.set()
        self._hang_up()

    def _hang_up(self) -> None:
        call, self._call = self._call, None
        if call is not None:
            writer, reader = call
            reader.cancel()
            # Left to its destructor, it would print why the call ended.
            with suppress(Error), self._channel.plain_errors():
                writer.close()

    def _subscribe(self) -> Any:
        self._channel = Channel(self._find())
        resume = {"resume": self._resume} if self._resume else {}
        call = self._call = self._channel.exchange(self._request | resume)
        if self._closed.is_set():
            self._hang_up()
        return call[1]

    def _next_message(self, timeout: float | None) -> Any:
        if (first := self._first) is not None:
            self._first = None
            return first
        reader = self._subscribe() if (call := self._call) is None else call[1]
        self._reading = self._reading or Waiting(lambda: next(reader, None))
        with self._channel.plain_errors():
            message = self._reading.result(timeout)
        self._reading = None
        if message is None:
            raise Unavailable(f"{self._channel.endpoint.url}: the subscription was ended")
        if message.data.schema != self.schema:
            raise Error("the types of the columns have changed; follow the table again")
        return message

    def _take(self, message: Any) -> Update | None:
        """None for a message that only moves the token."""
        notes = json.loads(message.app_metadata.to_pybytes())
        self._resume.update(notes["resume"])
        was_live, self._is_live = self._is_live, self._is_live or notes["live"]
        update = Update(message.data, self._is_live, notes.get("replaced", []))
        return update if update.rows.num_rows or update.replaced or update.live > was_live else None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Update:
        if (update := self.poll()) is None:
            raise StopIteration
        return update

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        # Arrow's reader, when it is dropped, waits for the server to end the call.
        self.close()
