"""Keeps filter pushdown right although Spark shares one plan among all scans of a DataFrame.

Spark 4.3 keeps the tasks that a Python source planned last in the DataFrame's provider, and runs
them for every scan of it: for the other side of a union, and for a later query with no filter. So
the source plans for the rows that any scan has asked for so far, and Spark, which tests every
filter again, picks each scan's own. The filters so far are in a file, since each scan is planned
in another process. Spark asks only about a scan that has a filter, so each is given one on MARKER.
"""

import fcntl
import functools
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

MARKER = "_tailrace"
_MAX_CONDITION_LENGTH = 200_000


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """It goes when the driver ends."""
    return tempfile.TemporaryDirectory(prefix="tailrace-spark-")


def new_filter_file() -> str:
    descriptor, path = tempfile.mkstemp(dir=_folder().name)
    os.close(descriptor)
    return path


@contextmanager
def widened(path: str | None, conditions: list[str]) -> Iterator[str]:
    """The condition to plan for, inside the block. Without the file, that is every row."""
    if path is None or not os.path.exists(path):
        yield "true"
        return
    with open(path, "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        wanted = [json.loads(line) for line in file]
        ours = " AND ".join(f"({text})" for text in conditions) or "true"
        if ours not in wanted:
            wanted.append(ours)
            print(json.dumps(ours), file=file, flush=True)
        either = " OR ".join(wanted)
        yield "true" if "true" in wanted or len(either) > _MAX_CONDITION_LENGTH else either
