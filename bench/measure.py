"""Running contenders in turn, and checking that they agree."""

import multiprocessing
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE
from typing import IO, Self

SUBJECT = "Tailrace"
BUILD = Path(os.environ.get("TAILRACE_BUILD_DIR", Path(__file__).parents[1] / "build"))


class BenchError(Exception):
    pass


@dataclass
class Sample:
    """One run. `figures` has a value for some of the race's metrics; lower is better."""

    figures: dict[str, float]
    memory_bytes: int
    # Reads back what the run made. None for a floor, which makes nothing to compare.
    answer: Callable[[], object] | None
    # For the metrics whose step had another peak than `memory_bytes`.
    step_memory_bytes: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Metric:
    title: str
    unit: str
    # The least that the best other contender's figure, divided by Tailrace's, should be.
    goal: float


@dataclass
class Race:
    metrics: dict[str, Metric]
    contenders: dict[str, Callable[[], Sample]]

    def run(self, runs: int) -> dict[str, list[Sample]]:
        """A round to warm up, then `runs` rounds. Answers are compared in the first and last."""
        samples: dict[str, list[Sample]] = {name: [] for name in self.contenders}
        for turn in range(runs + 1):
            answers = {}
            for name, contender in self.contenders.items():
                sample = contender()
                if turn > 0:
                    samples[name].append(sample)
                if sample.answer and turn in (0, runs):
                    answers[name] = sample.answer()
            for name, answer in answers.items():
                if answer != answers[SUBJECT]:
                    raise BenchError(
                        f"the answers differ:\n{SUBJECT}: {answers[SUBJECT]}\n{name}: {answer}"
                    )
        return samples


class MemoryWatch:
    """Samples a process's own memory. The kernel's peak figure would count mapped files too."""

    def __init__(self, pid: int) -> None:
        self.peak_bytes = 0
        self._status = Path(f"/proc/{pid}/status")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(0.01):
            try:
                found = re.search(r"RssAnon:\s*(\d+)", self._status.read_text())
            except (FileNotFoundError, ProcessLookupError):
                return
            if found:
                self.peak_bytes = max(self.peak_bytes, 1024 * int(found[1]))


@dataclass
class Finished:
    stdout: str
    stderr: str
    seconds: float
    memory_bytes: int


def run_program(*command: str | Path, text: str = "") -> Finished:
    """Times a program from before its start to after its end. `text` is its input."""
    start = time.perf_counter()
    with (
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process,
        MemoryWatch(process.pid) as memory,
    ):
        stdout, stderr = process.communicate(text.encode())
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        words = " ".join(str(word)[:200] for word in command)
        raise BenchError(f"{words} exited with {process.returncode}:\n{stderr.decode()}")
    return Finished(stdout.decode(), stderr.decode(), seconds, memory.peak_bytes)


def isolated[Result, **Arguments](
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> tuple[Result, int]:
    """Calls the function in a new process. Returns its result and that process's peak memory."""
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        MemoryWatch(pool.submit(os.getpid).result()) as memory,
    ):
        return pool.submit(function, *args, **kwargs).result(), memory.peak_bytes


def read_through(file: IO[bytes]) -> None:
    with open(os.devnull, "wb") as nowhere:
        while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30) > 0:
            pass


def settle(*inputs: Path) -> None:
    """Leaves nothing older to be written, the inputs cached, and free memory that was just used.

    A virtual machine hands idle pages back to its host, and their next use costs several times
    as much. Reading a file that is one hole fills the page cache, and closing it frees the pages.
    """
    os.sync()
    for path in inputs:
        for each in filter(Path.is_file, [path, *path.rglob("*")]):
            with each.open("rb") as file:
                read_through(file)
    size = min(3 << 30, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4)
    with tempfile.TemporaryFile(dir=BUILD) as hole:
        hole.truncate(size)
        read_through(hole)


def time_writing(work: Callable[[], object], *inputs: Path) -> dict[str, float]:
    """Seconds until `work` returns, and until what it wrote is on the disk."""
    settle(*inputs)
    start = time.perf_counter()
    work()
    visible = time.perf_counter() - start
    os.sync()
    return {"visible": visible, "synced": time.perf_counter() - start}


def size_bytes(folder: Path, pattern: str = "*") -> int:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file())
