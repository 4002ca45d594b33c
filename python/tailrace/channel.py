"""The Flight and Flight SQL calls of one network connection.

pyarrow speaks Flight but not Flight SQL, whose few commands are protobuf messages of strings. ADBC's
driver has them, but cannot subscribe, and copies every batch.
"""

import json
import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyarrow import flight

from tailrace.endpoint import Endpoint
from tailrace.errors import Denied, Error, Unavailable

T = TypeVar("T")

# A subscription may be silent for hours, and must still notice a server that has vanished.
_KEEPALIVE_MILLISECONDS = 30_000
# The server takes at most 256 MiB in one.
_UPLOAD_MESSAGE_BYTES = 2 << 20


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, content: str | bytes) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _first_field(message: bytes, number: int) -> bytes:
    """Of a message whose fields all have lengths, and numbers below 16."""
    key, at, size, shift = message[0], 1, 0, 0
    while shift == 0 or message[at - 1] > 127:
        size, at, shift = size | (message[at] & 127) << shift, at + 1, shift + 7
    return (
        message[at : at + size]
        if key >> 3 == number
        else _first_field(message[at + size :], number)
    )


def _packed(kind: str, message: bytes) -> bytes:
    return _field(1, f"type.googleapis.com/arrow.flight.protocol.sql.{kind}") + _field(2, message)


def _command(kind: str, message: bytes) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(_packed(kind, message))


class Waiting(Generic[T]):
    """A call on a thread of its own, since one that waits inside gRPC hears no Ctrl-C."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._outcome: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        threading.Thread(target=self._run, args=[call], daemon=True).start()

    def _run(self, call: Callable[[], T]) -> None:
        try:
            self._outcome.put((call(), None))
        except BaseException as error:
            self._outcome.put((None, error))

    def result(self, timeout: float | None = None) -> T:
        """Raises `queue.Empty` after `timeout`, and may then be asked again."""
        value: T
        value, error = self._outcome.get(timeout=timeout)
        if error is not None:
            raise error
        return value


class Channel:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        settings = [("grpc.keepalive_time_ms", _KEEPALIVE_MILLISECONDS)]
        if endpoint.is_own or not endpoint.uses_tls:
            settings.append(("grpc.enable_http_proxy", 0))
        self._call = flight.FlightCallOptions(
            headers=[(b"authorization", f"Bearer {endpoint.token}".encode())]
        )
        with self.plain_errors():
            self._client = flight.FlightClient(
                endpoint.url,
                tls_root_certs=endpoint.authorities.encode() or None,
                disable_server_verification=endpoint.is_own and not endpoint.authorities,
                generic_options=settings,
            )

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Raises the server's own words, without what Arrow adds about gRPC."""
        try:
            yield
        except (pa.ArrowException, flight.FlightError) as error:
            text = re.split(r"\. gRPC client debug context|\. Detail: ", str(error))[0]
            text = re.sub(r"^(Flight|gRPC) .*?with message: ", "", text)
            match error:
                case flight.FlightUnavailableError() | flight.FlightCancelledError():
                    raise Unavailable(f"{self.endpoint.url}: {text}") from None
                case flight.FlightUnauthenticatedError() | flight.FlightUnauthorizedError():
                    raise Denied(f"{self.endpoint.url}: {text}") from None
            raise Error(text) from None

    def _act(self, kind: str, body: bytes) -> list[flight.Result]:
        return list(self._client.do_action(flight.Action(kind, body), self._call))

    def plan(self, sql: str, values: pa.RecordBatch | None = None) -> flight.FlightInfo:
        with self.plain_errors():
            return Waiting(lambda: self._plan(sql, values)).result()

    def _plan(self, sql: str, values: pa.RecordBatch | None) -> flight.FlightInfo:
        if values is None:
            query = _command("CommandStatementQuery", _field(1, sql))
            return self._client.get_flight_info(query, self._call)
        request = _packed("ActionCreatePreparedStatementRequest", _field(1, sql))
        [answer] = self._act("CreatePreparedStatement", request)
        handle = _field(1, _first_field(_first_field(answer.body.to_pybytes(), 2), 1))
        try:
            query = _command("CommandPreparedStatementQuery", handle)
            with self._client.do_put(query, values.schema, self._call)[0] as writer:
                writer.write_batch(values)
            return self._client.get_flight_info(query, self._call)
        finally:
            with suppress(flight.FlightError):
                closing = _packed("ActionClosePreparedStatementRequest", handle)
                self._act("ClosePreparedStatement", closing)

    @contextmanager
    def _reading(self, plan: flight.FlightInfo) -> Iterator[flight.FlightStreamReader]:
        """Leaving the block ends the query on the server."""
        ticket = plan.endpoints[0].ticket
        with self.plain_errors():
            try:
                reader = Waiting(lambda: self._client.do_get(ticket, self._call)).result()
            except KeyboardInterrupt:
                self._act("CancelFlightInfo", _field(1, plan.serialize()))
                raise
            try:
                yield reader
            finally:
                reader.cancel()

    def table(self, plan: flight.FlightInfo) -> pa.Table:
        with self._reading(plan) as reader:
            return Waiting(reader.read_all).result()

    def batches(self, plan: flight.FlightInfo) -> Iterator[pa.RecordBatch]:
        with self._reading(plan) as reader:
            while (chunk := Waiting(lambda: next(reader, None)).result()) is not None:
                yield chunk.data

    def upload(
        self,
        table: str,
        first: pa.RecordBatch,
        rest: Iterable[pa.RecordBatch],
        options: Mapping[str, str],
    ) -> int:
        append = _field(1, bytes([2 << 3, 2]))
        entries = (_field(1000, _field(1, key) + _field(2, text)) for key, text in options.items())
        command = _command("CommandStatementIngest", append + _field(2, table) + b"".join(entries))
        # A slice of views would be sent with all the text of its array.
        plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        schema = pa.schema(
            field.with_type(plain.get(field.type, field.type)) for field in first.schema
        )

        def send(batch: pa.RecordBatch) -> int:
            with self.plain_errors():
                batch = batch.cast(schema)
                step = max(1, batch.num_rows * _UPLOAD_MESSAGE_BYTES // max(1, batch.nbytes))
                for start in range(0, batch.num_rows, step):
                    writer.write_batch(batch.slice(start, step))
            return int(batch.num_rows)

        with self.plain_errors():
            writer, _ = self._client.do_put(command, schema, self._call)
        try:
            count = send(first) + sum(map(send, rest))
        except BaseException:
            # To the server, a writer that is dropped has finished.
            with suppress(pa.ArrowException, flight.FlightError):
                writer.write_metadata(b"abort")
                writer.close()
            raise
        with self.plain_errors():
            writer.close()
        return count

    def exchange(self, request: Mapping[str, object]) -> tuple[Any, flight.FlightStreamReader]:
        """The writer has only to be kept while the reader is in use."""
        command = flight.FlightDescriptor.for_command(json.dumps(request))
        with self.plain_errors():
            writer, reader = Waiting(lambda: self._client.do_exchange(command, self._call)).result()
        return writer, reader

    def move_cursor(self, *words: str) -> str:
        """`begin`, a table and an id; or `commit`, an id and a token. Returns the token."""
        path = flight.FlightDescriptor.for_path("incremental", *words)
        with self.plain_errors():
            writer, reader = self._client.do_exchange(path, self._call)
            with writer:
                return str(reader.read_chunk().app_metadata.to_pybytes().decode())
