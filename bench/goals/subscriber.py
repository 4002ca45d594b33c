"""From a producer's flush() to a subscriber, at 100,000 rows a second.

The floor is a bare write, an inotify wake-up, a read and one Flight message.
"""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.dataset import BIN, Dataset, last_json_line
from bench.measure import SUBJECT, Metric, Race, Sample, run_program
from bench.peers import quest

WORKLOADS = ["ticks"]
FLUSH_ROWS = 100
MOST_FLUSHES = 5000


def flushes(data: Dataset) -> int:
    return max(2, min(MOST_FLUSHES, data.rows // FLUSH_ROWS))


def measure(data: Dataset, mode: str, url: str, token: str, path: Path) -> Sample:
    finished = run_program(BIN / "bench-latency", mode, url, token, path, str(flushes(data)))
    figures = last_json_line(finished.stdout)
    if mode == "tailrace":
        figures["queryable"] = figures["p99"]
    return Sample(figures, 0, lambda: figures["rows"])


def questdb(data: Dataset) -> Sample:
    with quest.serving(data.fresh("questdb")) as client:
        figures = quest.time_flushes(client, flushes(data), FLUSH_ROWS)
    return Sample({"queryable": figures["p99"]}, 0, lambda: figures["rows"])


def subscribed(data: Dataset) -> Sample:
    root = data.empty_root()
    with root.serving("flight") as url:
        token = (root.path / "tokens" / "read-only").read_text().strip()
        return measure(data, "tailrace", url, token, root.path / "logs")


def floor(data: Dataset) -> Sample:
    file = data.fresh("relay") / "rows"
    file.touch()
    command: list[str | Path] = [BIN / "bench-latency", "relay", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as relay:
        try:
            assert relay.stdout is not None
            return measure(data, "floor", relay.stdout.readline().strip(), "-", file)
        finally:
            relay.kill()


def races(data: Dataset) -> Iterator[Race]:
    yield Race(
        {
            "p50": Metric("flush to subscriber, median", "us", 0.2),
            "p99": Metric("flush to subscriber, p99", "us", 0.2),
            "queryable": Metric("flush to subscriber, p99, beside send to queryable", "us", 10),
        },
        {
            SUBJECT: partial(subscribed, data),
            "floor": partial(floor, data),
            "QuestDB": partial(questdb, data),
        },
    )
