"""QuestDB, as a server on loopback whose one table is `t`. It is a process of its own already."""

import json
import os
import shutil
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq

from bench.measure import BUILD, BenchError, run_program, time_writing
from bench.peers.files import read_arrow

POM = Path(__file__).with_name("pom.xml")
VERSION = ElementTree.parse(POM).findall(".//{*}dependency/{*}version")[0].text or ""
TYPES = {
    "bool": "BOOLEAN",
    "int32": "INT",
    "int64": "LONG",
    "float": "FLOAT",
    "double": "DOUBLE",
    "string": "VARCHAR",
    "timestamp[ns]": "TIMESTAMP_NS",
}
WARM_UP_FLUSHES = 3000


@cache
def jar() -> Path:
    path = BUILD / "bench" / f"questdb-{VERSION}.jar"
    if not path.exists():
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        output = f"-DoutputDirectory={path.parent}"
        run_program("mvn", "-q", "-B", "-f", POM, goal, "-DexcludeTransitive", output)
    return path


class Client:
    def __init__(self, port: int, pid: int) -> None:
        self.port = port
        self.pid = pid
        self.connection = HTTPConnection("127.0.0.1", port)

    def call(self, path: str, body: bytes | None = None, **fields: str) -> HTTPResponse:
        self.connection.request("POST" if body else "GET", f"{path}?{urlencode(fields)}", body)
        response = self.connection.getresponse()
        if response.status >= 300:
            raise BenchError(f"QuestDB refused {path} {fields}: {response.read().decode()}")
        return response

    def sql(self, text: str) -> list[tuple[Any, ...]]:
        return list(map(tuple, json.load(self.call("/exec", query=text)).get("dataset", [])))


@contextmanager
def serving(folder: Path, inputs: Path | None = None) -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    off = ["TELEMETRY", "PG", "HTTP_MIN"]
    settings = {f"QDB_{name}_ENABLED": "false" for name in off} | {
        "QDB_HTTP_NET_BIND_TO": f"127.0.0.1:{port}",
        "QDB_LINE_TCP_NET_BIND_TO": "127.0.0.1:0",  # the same over HTTP needs it enabled
        "QDB_CAIRO_SQL_COPY_ROOT": str(inputs or folder / "import"),
        "QDB_QUERY_TIMEOUT": "1h",
        "QDB_LOG_W_STDOUT_LEVEL": "CRITICAL",
    }
    command = ["java", "-XX:+UseParallelGC", "-p", str(jar())]
    command += ["-m", "io.questdb/io.questdb.ServerMain", "-d", str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | settings, stdout=quiet, stderr=quiet) as server:
        try:
            while True:
                try:
                    client = Client(port, server.pid)
                    client.sql("SELECT 1")
                    break
                except ConnectionError:
                    if server.poll() is not None:
                        raise BenchError(f"QuestDB did not start in {folder}") from None
                    time.sleep(0.05)
            yield client
        finally:
            server.terminate()


def stored_field(field: pa.Field) -> pa.Field:
    """Its shorts and booleans cannot be null."""
    is_narrow = field.nullable and field.type in (pa.int16(), pa.bool_())
    return field.with_type(pa.int32()) if is_narrow else field


def convert(files: list[Path], folder: Path) -> None:
    """To uncompressed Parquet, the one binary file that it reads."""
    table = read_arrow(files)
    table = table.cast(pa.schema(map(stored_field, table.schema)))
    coded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    pq.write_table(table, folder / "rows.parquet", compression="none", use_dictionary=coded)


def create(client: Client, table: str, schema: pa.Schema) -> None:
    """Without a designated timestamp or a write-ahead log, which is how it takes rows fastest."""
    columns = ", ".join(
        f'"{field.name}" {TYPES.get(str(field.type), "SYMBOL CAPACITY 8192")}'
        for field in map(stored_field, schema)
    )
    client.sql(f"CREATE TABLE {table} ({columns})")


def load(client: Client, inputs: Path, schema: pa.Schema) -> dict[str, float]:
    """A first load of some rows gives the JVM time to compile its loops."""
    insert = "INSERT ATOMIC INTO {} SELECT * FROM read_parquet('rows.parquet')"
    create(client, "warm_up", schema)
    client.sql(insert.format("warm_up") + f" LIMIT {10_000_000 // len(schema)}")
    client.sql("DROP TABLE warm_up")
    create(client, "t", schema)
    return time_writing(lambda: client.sql(insert.format("t")), inputs)


def export(folder: Path) -> Path:
    """The table as Parquet, for DuckDB to check."""
    file = folder / "exported.parquet"
    with serving(folder) as client, file.open("wb") as output:
        response = client.call("/exp", query="t", fmt="parquet", compression_codec="snappy")
        shutil.copyfileobj(response, output)
    return file


def time_query(client: Client, sql: str) -> tuple[float, list[tuple[Any, ...]]]:
    """The best of several runs, as the JVM warms up."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        found = client.sql(sql)
        times.append(time.perf_counter() - start)
    return min(times), found


def time_flushes(client: Client, flushes: int, rows: int) -> dict[str, float]:
    """Sends the rows each millisecond by its line protocol, and polls until they are counted."""
    lines = (
        f"t,Sym=S{n * n % 4999},Exchange=X{n % 16},Side=Buy Price=100.25,Size={n}i,Id={n}i\n"
        for n in range(rows)
    )
    body = "".join(lines).encode()
    client.call("/write", body, precision="n").read()
    total = WARM_UP_FLUSHES + flushes
    sent: list[float] = []
    arrived: list[float] = []

    def send() -> None:
        sender = Client(client.port, client.pid)
        for _ in range(total):
            sent.append(time.perf_counter())
            sender.call("/write", body, precision="n").read()
            time.sleep(max(0.0, sent[-1] + 0.001 - time.perf_counter()))

    producer = threading.Thread(target=send)
    producer.start()
    while len(arrived) < total and (producer.is_alive() or len(sent) == total):
        [(count,)] = client.sql("SELECT count() FROM t")
        arrived += [time.perf_counter()] * (count // rows - 1 - len(arrived))
        time.sleep(0.0001)
    producer.join()
    delays = [1e6 * (end - start) for start, end in zip(sent, arrived, strict=True)]
    cuts = statistics.quantiles(delays[WARM_UP_FLUSHES:], n=100, method="inclusive")
    return {"p50": cuts[49], "p99": cuts[98], "rows": count - rows * (WARM_UP_FLUSHES + 1)}
