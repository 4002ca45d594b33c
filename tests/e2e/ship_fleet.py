"""Servers and producer hosts on loopback, for the tests of shipping."""

import contextlib
import re
import subprocess

from faulty_proxy import FaultyProxy

from harness import Tailrace, table_xml, wait_until

DAY = "2026-01-02"
COLUMNS = "Date:String:Partitioning N:long Text:String"


def csv_rows(first, end):
    return "".join(f"{n},row {n} of a test\n" for n in range(first, end))


class Server(Tailrace):
    """Senders reach it through its proxy."""

    def __init__(self, folder, schemas, seed):
        super().__init__(folder)
        self.name = folder.name
        self.proxy = FaultyProxy(seed)
        self.deploy(*schemas)

    def up(self, settings=""):
        self.configure(
            f'[ingest]\ncheckpoint_interval = "50ms"\n[ship]\nlisten = "127.0.0.1:0"\n{settings}'
        )
        self.daemon = self.serve()
        self.proxy.lead_to(int(self.endpoint("ship").rsplit(":", 1)[1]))
        return self

    def down(self):
        self.proxy.lead_to(None)
        self.daemon.kill()

    def toml(self, settings="", token="read-write"):
        return (
            f'[[server]]\nname = "{self.name}"\naddress = "{self.proxy.address}"\n'
            f'token_file = "{self.root / "tokens" / token}"\n{settings}\n'
        )

    def mirrors(self):
        return sorted((self.root / "logs" / "shipped").glob("[!.]*"))

    def expect(self, counts, table="Test.Rows"):
        """Each source has exactly the rows from 0 to its count, in order."""
        self.wait_for_rows(table, sum(counts.values()))
        found = self.sql(
            f"SELECT _source, count(*) AS n, bool_and(N = _seq) AS ordered FROM {table} GROUP BY 1"
        )
        assert sorted(found) == [(source, count, True) for source, count in sorted(counts.items())]


class Host(Tailrace):
    def __init__(self, folder, schemas):
        super().__init__(folder)
        self.deploy(*schemas)
        self.logs = self.root / "logs"
        self.logs.mkdir(exist_ok=True)

    def add(self, source, first, end, table="Test.Rows"):
        """One closed log."""
        self.write(table, "N,Text\n" + csv_rows(first, end), source, DAY)

    def producer(self, source):
        """A `log write` that takes rows from `feed` until it is ended."""
        place = ["--source", source, "--partition", DAY, "--format", "csv"]
        producer = self.start("log", "write", "Test.Rows", *place, stdin=subprocess.PIPE)
        feed(producer, "N,Text\n")
        return producer

    def log_files(self):
        return sorted(self.logs.glob("[!.]*"))

    def _ship_arguments(self, toml):
        head = f'logs = "{self.logs}"\nmetrics_file = "ship.prom"\n'
        return ["--config", self.file("ship.toml", head + toml)]

    def ship(self, toml, *flags):
        return self.start(*self._ship_arguments(toml), *flags, program="tailrace-ship")

    def ship_once(self, toml, mode="--once", **options):
        return self.run(*self._ship_arguments(toml), mode, program="tailrace-ship", **options)

    def metric(self, name, server):
        path = self.folder / "ship.prom"
        pattern = rf'^tailrace_ship_{name}{{server="{server.name}"}} (\S+)$'
        found = path.exists() and re.search(pattern, path.read_text(), re.MULTILINE)
        return float(found[1]) if found else None

    def wait_for_metric(self, name, server, value):
        wait_until(lambda: self.metric(name, server) == value, f"{name} to be {value}")


def feed(producer, text):
    producer.process.stdin.write(text.encode())
    producer.process.stdin.flush()


def end(producer):
    producer.process.stdin.close()
    producer.wait()


class Fleet(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.schemas = [table_xml("Test.Rows", COLUMNS)]

    def server(self, name="a"):
        server = self.enter_context(Server(self.folder / name, self.schemas, name))
        self.enter_context(server.proxy)
        return server

    def host(self, name="host"):
        return self.enter_context(Host(self.folder / name, self.schemas))
