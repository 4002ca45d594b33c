"""Spark reading a daemon through `tailrace.spark`, beside Spark reading the Parquet files itself."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bench.dataset import Dataset, Root
from bench.measure import SUBJECT, Metric, Race, Sample
from bench.rows import symbols

WORKLOADS = ["ticks"]
COLUMNS = ["Sym", "Price", "Size"]
CONDITIONS = {"every row": "true", "one symbol": f"Sym = '{symbols(5000)[100]}'"}


@contextmanager
def local_spark(data: Dataset) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    cores = len(os.sched_getaffinity(0))
    settings = {
        "spark.local.dir": str(data.fresh("spark")),
        "spark.log.level": "ERROR",
        "spark.sql.legacy.parquet.nanosAsLong": "true",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master(f"local[{cores}]").config(map={**settings}).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def totals(read: Callable[[], Any], condition: str) -> Sample:
    """Planning is timed too."""
    start = time.perf_counter()
    found = read().where(condition).groupBy("Sym").agg({"Size": "sum", "Price": "max"}).collect()
    return Sample({"seconds": time.perf_counter() - start}, 0, lambda: sorted(found))


def through_daemon(spark: Any, table: str, root: Root, url: str) -> Any:
    import tailrace.spark

    server = tailrace.spark.Server(url, token_file=root.path / "tokens" / "read-only")
    return tailrace.spark.read(spark, table, [server], columns=COLUMNS)


def races(data: Dataset) -> Iterator[Race]:
    files = str(data.history.path / "historical" / data.table.replace(".", "/"))
    with local_spark(data) as spark:
        from_files = partial(spark.read.parquet, files)
        for tier, root in [("intraday", data.intraday), ("history", data.history)]:
            with root.serving("flight") as url:
                from_daemon = partial(through_daemon, spark, data.table, root, url)
                for title, condition in CONDITIONS.items():
                    yield Race(
                        {"seconds": Metric(f"Spark on {tier}, {title}", "s", 0.5)},
                        {
                            SUBJECT: partial(totals, from_daemon, condition),
                            "Spark on Parquet": partial(totals, from_files, condition),
                        },
                    )
