"""Clients of the daemon's Flight server, for the tests."""

import json
from datetime import UTC, datetime

import adbc_driver_flightsql.dbapi as flight_sql
import pyarrow as pa
from pyarrow import flight

from harness import PATIENCE_SECONDS, table_xml

DAY = "2024-05-01"
TRADES = table_xml(
    "Market.Trades",
    "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Price:double Id:long",
)
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"


def trades_csv(ids, day=DAY):
    rows = (f"{day}T10:00:00Z,S{number % 7},{number}.5,{number}\n" for number in ids)
    return "Timestamp,Sym,Price,Id\n" + "".join(rows)


def trades_table(ids):
    time = datetime.fromisoformat(DAY).replace(hour=10, tzinfo=UTC)
    times = pa.repeat(pa.scalar(time, pa.timestamp("ns", "UTC")), len(ids))
    return pa.table({"Timestamp": times, "Sym": [f"S{number % 7}" for number in ids], "Id": ids})


def connect(tailrace, access="read-only", token=None, **options):
    """An ADBC connection. Each option is a header."""
    url = tailrace.endpoint("flight")
    headers = {"authorization": f"Bearer {token or tailrace.token(access)}", **options}
    settings = {f"adbc.flight.sql.rpc.call_header.{k}": v for k, v in headers.items()}
    return flight_sql.connect(url, db_kwargs=settings, autocommit=True)


def fetch(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def field(number, content):
    """A length-delimited field of a protobuf message."""
    content = content.encode() if isinstance(content, str) else content
    size, length = len(content), b""
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def command(name, message):
    kind = f"type.googleapis.com/arrow.flight.protocol.sql.{name}"
    return flight.FlightDescriptor.for_command(field(1, kind) + field(2, message))


class Raw:
    """Plain Arrow Flight, for what ADBC hides."""

    def __init__(self, tailrace, access="read-only", **options):
        self.client = flight.connect(tailrace.endpoint("flight"), **options)
        headers = [(b"authorization", f"Bearer {tailrace.token(access)}".encode())]
        self.call = flight.FlightCallOptions(headers=headers, timeout=PATIENCE_SECONDS)

    def plan(self, sql):
        return self.client.get_flight_info(
            command("CommandStatementQuery", field(1, sql)), self.call
        )

    def read(self, info):
        return self.client.do_get(info.endpoints[0].ticket, self.call)

    def cancel(self, info):
        action = flight.Action("CancelFlightInfo", field(1, info.serialize()))
        list(self.client.do_action(action, self.call))

    def begin_upload(self, table, schema):
        append = field(1, bytes([2 << 3, 2]))
        descriptor = command("CommandStatementIngest", append + field(2, table))
        return self.client.do_put(descriptor, schema, self.call)[0]


class Subscriber:
    """Keeps the `rows` that it has read, as dictionaries, and the `token` for just after them."""

    def __init__(self, tailrace, table="Market.Trades", **request):
        self._raw = Raw(tailrace)
        descriptor = flight.FlightDescriptor.for_command(json.dumps({"table": table, **request}))
        self._writer, self.reader = self._raw.client.do_exchange(descriptor, self._raw.call)
        self.token = dict(request.get("resume", {}))
        self.rows = []
        self.replaced = []
        self.is_live = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.cancel()

    def next_batch(self):
        batch, metadata = self.reader.read_chunk()
        notes = json.loads(metadata.to_pybytes())
        self.token.update(notes["resume"])
        self.replaced += notes.get("replaced", [])
        self.is_live = notes["live"]
        return batch

    def read(self, count=0, live=True):
        """Until it has `count` rows, and has come through the snapshot if `live`."""
        while len(self.rows) < count or (live and not self.is_live):
            self.rows += self.next_batch().to_pylist()
        return self

    def ids(self):
        return [row["Id"] for row in self.rows]
