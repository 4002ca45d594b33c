"""A workload's rows on disk, in the form that each contender starts from."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench.fingerprint import fingerprint
from bench.measure import BUILD, BenchError, Finished, isolated, run_program, settle
from bench.peers import clickhouse, duck, quest
from bench.rows import DAY, Batch, coded, is_nullable
from bench.workloads import Workload

BIN = BUILD / "bin"
BATCH_ROWS = 122_880  # DuckDB's row group

type Rows = list[tuple[Any, ...]]


def last_json_line(text: str) -> dict[str, float]:
    return dict(json.loads(text.splitlines()[-1]))


class Root:
    """A Tailrace root with the workload's schema deployed."""

    def __init__(self, path: Path, schema: Path) -> None:
        self.path = path
        self.run("schema", "deploy", schema)

    def run(self, *arguments: str | Path, text: str = "") -> Finished:
        return run_program(BIN / "tailrace", *arguments, "--root", self.path, text=text)

    def time(self, *arguments: str | Path) -> Finished:
        """The same, on a machine that has settled."""
        settle(self.path, *(each for each in arguments if isinstance(each, Path)))
        return self.run(*arguments)

    def query(self, sql: str, *flags: str, runs: int = 1) -> tuple[Rows, dict[str, float], int]:
        """The rows and the figures of `--stats` of one process's last run, and the peak memory."""
        finished = self.run("sql", "--format", "json", "--stats", *flags, text=f"{sql};\n" * runs)
        lines = finished.stdout.splitlines()
        rows = [
            tuple(json.loads(line).values()) for line in lines[len(lines) // runs * (runs - 1) :]
        ]
        return rows, last_json_line(finished.stderr), finished.memory_bytes

    def rows(self, sql: str) -> Rows:
        return self.query(sql)[0]

    @contextmanager
    def serving(self, part: str) -> Iterator[str]:
        """Runs the daemon, and gives the URL of that part of it."""
        announcement = self.path / "daemon.json"
        command: list[str | Path] = [BIN / "tailrace", "serve", "--root", self.path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not announcement.exists():
                    if daemon.poll() is not None:
                        raise BenchError(f"the daemon did not start on {self.path}")
                    time.sleep(0.01)
                yield json.loads(announcement.read_text())["endpoints"][part]["url"]
            finally:
                daemon.terminate()


class Dataset:
    """Each form is made when first asked for. Contenders only read the cached ones."""

    def __init__(self, workload: Workload, rows: int, folder: Path) -> None:
        self.workload = workload
        self.table = workload.table
        self.rows = rows
        self.folder = folder
        self.source_rows = workload.divide(rows)
        self.sources = [f"source-{number:03}" for number in range(len(self.source_rows))]
        self.schema_file = BUILD / "bench" / f"{workload.variant or self.table}.schema"

    def fresh(self, name: str) -> Path:
        """An empty folder. It replaces the last one of that name."""
        path = self.folder / name
        if path.exists():
            shutil.rmtree(path)
        path.mkdir(parents=True)
        return path

    def batch(self, source: int, first: int) -> pa.RecordBatch:
        source_rows = self.source_rows[source]
        rows = min(BATCH_ROWS, source_rows - first)
        batch = Batch(source, first, rows, source_rows, np.random.default_rng([source, first]))
        columns = self.workload.columns(batch)
        columns["_source"] = coded(np.full(rows, source), self.sources)
        columns["_seq"] = pa.array(batch.numbers())
        return pa.record_batch(columns)

    @cached_property
    def schema(self) -> pa.Schema:
        """With `_source` and `_seq` last. A column is nullable only if it needs to be."""
        fields = self.batch(0, 0).schema
        return pa.schema(field.with_nullable(is_nullable(field.name)) for field in fields)

    @cached_property
    def logged_schema(self) -> pa.Schema:
        return pa.schema(field for field in self.schema if not field.name.startswith("_"))

    @cached_property
    def arrow_files(self) -> list[Path]:
        """One uncompressed Arrow file for each source."""
        folder = self.fresh("arrow")
        files = [folder / f"{source}.arrow" for source in self.sources]
        for source, file in enumerate(files):
            with pa.ipc.new_file(str(file), self.schema) as writer:
                for first in range(0, self.source_rows[source], BATCH_ROWS):
                    columns = self.batch(source, first).columns
                    writer.write_batch(pa.record_batch(columns, schema=self.schema))
        return files

    @cached_property
    def logs(self) -> Path:
        """Written by the generated logger, with its default options."""
        folder = self.fresh("logs")
        frames = "row" if self.workload.flushes_each_row else "default"
        run_program(BIN / "bench-producer", self.table, frames, folder, *self.arrow_files)
        return folder

    def empty_root(self, name: str = "root") -> Root:
        return Root(self.fresh(name), self.schema_file)

    def root_with_logs(self, name: str = "root") -> Root:
        root = self.empty_root(name)
        locks = shutil.ignore_patterns(".*")
        shutil.copytree(self.logs, root.path / "logs", False, locks, os.link, dirs_exist_ok=True)
        return root

    def ingested_root(self, name: str = "root") -> Root:
        root = self.root_with_logs(name)
        root.run("ingest")
        return root

    @cached_property
    def intraday(self) -> Root:
        return self.ingested_root("intraday")

    @cached_property
    def history(self) -> Root:
        root = self.ingested_root("history")
        root.run("merge", self.table, DAY)
        return root

    @cached_property
    def duckdb_file(self) -> Path:
        """A database that has the rows as table `t`."""
        database = self.fresh("duckdb-table") / "bench.duckdb"
        isolated(duck.load_arrow, database, self.arrow_files)
        return database

    @cached_property
    def clickhouse_files(self) -> Path:
        """A folder with each source in RowBinary and in Native."""
        folder = self.fresh("clickhouse-input")
        isolated(clickhouse.convert, self.arrow_files, self.schema, folder)
        return folder

    @cached_property
    def questdb_files(self) -> Path:
        folder = self.fresh("questdb-input")
        isolated(quest.convert, self.arrow_files, folder)
        return folder

    def fingerprint(self, table: str) -> str:
        return fingerprint(self.schema, table)
