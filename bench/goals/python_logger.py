"""`tailrace.Logger` in Python, by batches and by rows, beside the C++ logger without a pause."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

import tailrace
from bench.dataset import BIN, Dataset, Root, last_json_line
from bench.fingerprint import fingerprint
from bench.measure import SUBJECT, Metric, Race, Sample, isolated, run_program

WORKLOADS = ["ticks"]


def plain(table: pa.Table) -> pa.Table:
    fields = [f.with_type(getattr(f.type, "value_type", f.type)) for f in table.schema]
    return table.cast(pa.schema(fields))


def to_polars(table: pa.Table) -> Any:
    import polars

    return polars.from_arrow(plain(table))


# Each is made before the timing, with its library's usual type for text.
FORMS: dict[str, Callable[[pa.Table], Any]] = {
    "Arrow": plain,
    "Arrow dictionaries": lambda table: table,
    "pandas": lambda table: plain(table).to_pandas(),
    "Polars": to_polars,
}


def nanos_each(form: str, root: Path, table_name: str, file: Path, names: list[str]) -> float:
    table = pa.ipc.open_file(pa.OSFile(str(file))).read_all().select(names)
    with tailrace.Logger(table_name, source="bench", root=root, time_unit="ns") as logger:
        if form in FORMS:
            data = FORMS[form](table)
            start = time.perf_counter()
            logger.write(data)
        else:
            table = plain(table).set_column(0, names[0], table[0].cast(pa.int64()))
            columns = [column.to_pylist() for column in table.columns]
            start = time.perf_counter()
            for row in zip(*columns, strict=True):
                logger.log(*row)
        logger.flush()
        return 1e9 * (time.perf_counter() - start) / int(table.num_rows)


def last_rows(data: Dataset, root: Root) -> object:
    """The C++ program logs its bursts first."""
    root.run("ingest")
    count = data.source_rows[0]
    rows = f"(FROM {data.table} WHERE _seq >= (SELECT count(*) - {count} FROM {data.table}))"
    return root.rows(fingerprint(data.logged_schema, rows))


def from_python(data: Dataset, form: str) -> Sample:
    root, names = data.empty_root(), data.logged_schema.names
    nanos, memory = isolated(nanos_each, form, root.path, data.table, data.arrow_files[0], names)
    return Sample({"sustained": nanos}, memory, partial(last_rows, data, root))


def from_cpp(data: Dataset) -> Sample:
    root = data.empty_root()
    finished = run_program(
        BIN / "bench-logger", "tailrace", root.path / "logs", data.arrow_files[0]
    )
    figures = last_json_line(finished.stdout)
    return Sample(figures, finished.memory_bytes, partial(last_rows, data, root))


def races(data: Dataset) -> Iterator[Race]:
    metrics = {form: Metric(f"Python's write() of {form}", "ns/row", 0.5) for form in FORMS}
    # The interpreter's own loop and call take several times as long as a row does in C++.
    metrics["rows"] = Metric("Python's log() of one row at a time", "ns/row", 0.05)
    for form, metric in metrics.items():
        contenders = {
            SUBJECT: partial(from_python, data, form),
            "C++ logger": partial(from_cpp, data),
        }
        yield Race({"sustained": metric}, dict(contenders))
