"""The producer's `log()`: what one call costs, and the time for each row when it never pauses."""

from collections.abc import Iterator
from functools import partial

from bench.dataset import BIN, Dataset, last_json_line
from bench.measure import SUBJECT, Metric, Race, Sample, run_program
from bench.peers import duck
from bench.peers.files import quoted

WORKLOADS = ["ticks"]
METRICS = {
    "call": Metric("one log() call, median", "ns", 1),
    "sustained": Metric("log() without a pause, until all is written", "ns/row", 2),
}
TOTALS = "SELECT count(*) AS n, sum(Size)::BIGINT AS shares, sum(length(Sym))::BIGINT AS letters"


def contender(data: Dataset, library: str) -> Sample:
    root = data.empty_root()
    logs = root.path / "logs"
    logs.mkdir(exist_ok=True)
    finished = run_program(BIN / "bench-logger", library, logs, data.arrow_files[0])

    def totals() -> object:
        if library == "tailrace":
            root.run("ingest")
            return root.rows(f"{TOTALS} FROM {data.table}")
        text = f"read_csv({quoted(logs / 'rows.csv')}, names = {data.logged_schema.names})"
        return duck.rows(None, f"{TOTALS} FROM {text}")

    return Sample(last_json_line(finished.stdout), finished.memory_bytes, totals)


def races(data: Dataset) -> Iterator[Race]:
    names = [SUBJECT, "Quill", "spdlog"]
    yield Race(METRICS, {name: partial(contender, data, name.lower()) for name in names})
