"""Medians and ratios, as text and as data."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from bench.measure import SUBJECT, Metric, Sample
from bench.peers import quest


@dataclass
class Figure:
    median: float
    lowest: float
    highest: float
    memory_bytes: int


@dataclass
class Result:
    workload: str
    rows: int
    runs: int
    metric: Metric
    figures: dict[str, Figure]

    def ratio(self, name: str) -> float:
        """How many times better Tailrace is than that contender."""
        return self.figures[name].median / self.figures[SUBJECT].median

    def best_other(self) -> str:
        return min((name for name in self.figures if name != SUBJECT), key=self.ratio)

    def heading(self) -> str:
        return f"{self.workload}: {self.metric.title}"

    def lead(self) -> str:
        return f"{self.ratio(self.best_other()):7.2f}x {self.best_other():22}"

    def is_met(self) -> bool:
        return self.ratio(self.best_other()) >= self.metric.goal

    def verdict(self) -> str:
        return f"goal {self.metric.goal:.3g}x: {'met' if self.is_met() else 'MISSED'}"

    def table(self) -> str:
        lines = [f"{self.heading()} ({self.rows:,} rows)"]
        for name, figure in self.figures.items():
            spread = f"{number(figure.lowest)} to {number(figure.highest)}"
            memory = f"{figure.memory_bytes / 2**20:.0f} MiB" if figure.memory_bytes else ""
            ratio = "" if name == SUBJECT else f"{self.ratio(name):.2f}x"
            median = f"{number(figure.median)} {self.metric.unit}"
            lines.append(f"  {name:22} {median:>16} {spread:>24} {memory:>10} {ratio:>9}".rstrip())
        return "\n".join(lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def summarise(key: str, samples: dict[str, list[Sample]]) -> dict[str, Figure]:
    """The figures of the contenders that have metric `key`."""
    figures = {}
    for name, runs in samples.items():
        if values := [run.figures[key] for run in runs if key in run.figures]:
            memory = max(run.step_memory_bytes.get(key, run.memory_bytes) for run in runs)
            figures[name] = Figure(statistics.median(values), min(values), max(values), memory)
    return figures


def setting() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
        "memory": f"{memory_bytes / 2**30:.0f} GiB",
        **{package: version(package) for package in ("chdb-core", "duckdb", "polars")},
        "questdb": quest.VERSION,
    }


def load(file: Path) -> list[Result]:
    return [
        Result(
            each["workload"],
            each["rows"],
            each["runs"],
            Metric(**each["metric"]),
            {name: Figure(**figure) for name, figure in each["figures"].items()},
        )
        for each in json.loads(file.read_text())["results"]
    ]


def save(file: Path, result: Result) -> None:
    """Adds it to the file's results, in place of an earlier one of the same work."""
    results = {each.heading(): each for each in [*(load(file) if file.exists() else []), result]}
    record = {"setting": setting(), "results": list(map(asdict, results.values()))}
    file.write_text(json.dumps(record, indent=1) + "\n")
