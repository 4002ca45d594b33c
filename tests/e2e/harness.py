"""Runs the built programs for the end-to-end tests. conftest.py makes fixtures of this."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TAILRACE_BUILD_DIR", CHECKOUT / "build")).resolve()
BIN = BUILD / "bin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace"
# Only a hang should reach this, even on a loaded machine or under a sanitizer.
PATIENCE_SECONDS = 300


def wait_until(condition, what="the condition"):
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.25)
    return value


def run(*command, status=0, text=True, **options):
    """Runs a program to its end and checks its exit status, unless `status` is None."""
    command = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", PATIENCE_SECONDS)
    result = subprocess.run(command, capture_output=True, text=text, check=False, **options)
    assert status in (None, result.returncode), (
        f"{command} exited with {result.returncode}, not {status}:\n{result.stderr}"
    )
    return result


def table_xml(name, columns, extra="", **attributes):
    """The schema of table `name`, such as "Market.Trades".

    `columns` reads "Date:String:Partitioning Sym:String:Grouping Price:double". `extra` is XML to
    follow the columns, and `attributes` go on the Table element.
    """
    namespace, table = name.split(".")
    attributes = {"storageType": "NestedPartitionedOnDisk", **attributes}
    lines = [f'<Table namespace="{namespace}" name="{table}"']
    lines[0] += "".join(f' {key}="{value}"' for key, value in attributes.items()) + ">"
    for column in columns.split():
        values = zip(("name", "dataType", "columnType"), column.split(":"), strict=False)
        lines.append("  <Column " + " ".join(f'{key}="{value}"' for key, value in values) + "/>")
    return "\n".join([*lines, extra, "</Table>\n"])


def import_state(kind, keys):
    """XML for `table_xml`'s `extra`. `keys` reads "Sym,Venue"."""
    return f'<ImportState importStateType="{kind}" stateUpdateCall="newRow({keys})"/>'


def partition_index(keys):
    return import_state("ImportStatePartitionIndex", keys)


def cmake_setting(name):
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


class Background:
    """A running program whose standard output and error go to one file."""

    def __init__(self, command, output_path, **options):
        self.output_path = output_path
        options.setdefault("stdin", subprocess.DEVNULL)
        with output_path.open("wb") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command], stdout=output, stderr=output, **options
            )

    def output(self):
        return self.output_path.read_text(errors="replace")

    def wait_for_output(self, text):
        def printed():
            running = self.process.poll() is None
            found = text in self.output()
            assert found or running, f"ended without printing {text!r}:\n{self.output()}"
            return found

        wait_until(printed, repr(text))

    def wait(self, status=0):
        assert self.process.wait(PATIENCE_SECONDS) == status, self.output()

    def stop(self):
        """Sends SIGTERM and expects a clean exit."""
        self.process.send_signal(signal.SIGTERM)
        self.wait()

    def reload(self):
        """Sends SIGHUP, and waits for the daemon to say how that went."""
        said = self.output().count(" reload")
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.output().count(" reload") > said, "the reload")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Tailrace:
    """`tailrace` on a root of its own. `folder` holds that root and the test's other files."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.root = folder / "root"
        self.env = {
            "TAILRACE_LISTENER_CACHE": str(CACHE / "test-listeners"),
            **os.environ,
            "TAILRACE_ROOT": str(self.root),
        }
        self._started = []
        self._files = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in self._started:
            program.kill()

    def run(self, *arguments, program="tailrace", env=None, **options):
        """`program` is a name in the build's bin/ or a path. See `run` for the options."""
        options.setdefault("cwd", self.folder)
        return run(BIN / program, *arguments, env=self.env | (env or {}), **options)

    def fails(self, *arguments, status=1, **options):
        """Expects a failure, and returns its message."""
        return self.run(*arguments, status=status, **options).stderr

    def start(self, *arguments, program="tailrace", env=None, **options):
        """Starts a program that is killed, at the latest, when the test ends."""
        command = [BIN / program, *arguments]
        output = self.folder / f"background-{len(self._started)}.txt"
        env = self.env | (env or {})
        self._started.append(Background(command, output, cwd=self.folder, env=env, **options))
        return self._started[-1]

    def serve(self, *arguments, **options):
        return self.start("serve", *arguments, **options)

    def configure(self, toml):
        """Writes the root's tailrace.toml."""
        return self.file("root/tailrace.toml", toml)

    def endpoint(self, part):
        """The URL of "http", "flight" or "ship", once the daemon started last is ready."""
        daemon = next(each for each in reversed(self._started) if "serve" in each.process.args)
        announcement = self.root / "daemon.json"

        def announced():
            assert daemon.process.poll() is None, daemon.output()
            found = json.loads(announcement.read_text()) if announcement.exists() else {}
            return found.get("pid") == daemon.process.pid and found

        return wait_until(announced, "the daemon")["endpoints"][part]["url"]

    def token(self, access="read-only"):
        return (self.root / "tokens" / access).read_text().split()[0]

    def certificate(self, name="server", hosts="DNS:localhost,IP:127.0.0.1"):
        """A new self-signed certificate and its key, as paths."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        run(
            *(Path(cmake_setting("CMAKE_CXX_COMPILER")).with_name("openssl"), "req", "-x509"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"),
            *("-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"),
            *("-out", certificate, "-keyout", key),
        )
        return certificate, key

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def _as_file(self, content, suffix):
        if isinstance(content, Path):
            return content
        self._files += 1
        return self.file(f"input-{self._files}{suffix}", content)

    def deploy(self, *schemas, **options):
        """Each schema is XML or a Path."""
        files = [self._as_file(schema, ".schema") for schema in schemas]
        return self.run("schema", "deploy", *files, **options)

    def write(self, table, csv, source="feed", partition=None, **options):
        """`log write` of CSV, given as text or a Path."""
        place = ["--source", source, *(["--partition", partition] if partition else [])]
        return self.run("log", "write", table, self._as_file(csv, ".csv"), *place, **options)

    def load(self, table, csv, source="feed", partition=None):
        """Writes a log and takes it in."""
        self.write(table, csv, source, partition)
        self.run("ingest")

    def query(self, sql, *flags):
        """The rows as dictionaries, and the figures of `--stats`."""
        result = self.run("sql", sql, "--format", "json", "--stats", *flags)
        rows = [json.loads(line) for line in result.stdout.split("\n") if line]
        return rows, json.loads(result.stderr.splitlines()[-1])

    def sql(self, sql, *flags):
        """The rows as tuples. The columns need distinct names."""
        return [tuple(row.values()) for row in self.query(sql, *flags)[0]]

    def value(self, sql, *flags):
        [(value,)] = self.sql(sql, *flags)
        return value

    def wait_for_rows(self, table, count):
        def arrived():
            found = self.value(f"SELECT count(*) FROM {table}")
            assert found <= count
            return found == count

        wait_until(arrived, f"{count} rows in {table}")

    def compile_producer(self, source, *schemas, name="producer", flags=(), status=0):
        """Compiles C++17 text against the schemas' loggers, and returns the program's path.

        With `status=1` the text must not compile, and the compiler's message is returned.
        """
        files = [self._as_file(schema, ".schema") for schema in schemas]
        self.run(*files, "--out", "generated", program="tailrace-codegen")
        self.file(f"{name}.cpp", source)
        compiler = cmake_setting("CMAKE_CXX_COMPILER")
        # Relative paths let the compiler cache serve every test folder and every checkout.
        compiled = run(
            *cmake_setting("CMAKE_CXX_COMPILER_LAUNCHER").split(),
            *(compiler, "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", *flags),
            *("-Igenerated", "-c", f"{name}.cpp"),
            cwd=self.folder,
            env={"CCACHE_DIR": str(CACHE / "ccache"), **os.environ},
            status=status,
        )
        if status != 0:
            return compiled.stderr
        run(compiler, "-pthread", f"{name}.o", *flags, "-o", name, cwd=self.folder)
        return self.folder / name
