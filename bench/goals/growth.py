"""Ingest, merge and a scan of each tier, beside ten runs on a tenth of the rows."""

from collections.abc import Iterator
from functools import partial

from bench.dataset import Dataset
from bench.measure import SUBJECT, BenchError, Metric, Race, Sample
from bench.workloads import SHAPES

WORKLOADS = [*SHAPES, "ticks-10x"]
# Time in proportion to the rows gives 1x, and a sort may fall a little short of that.
STEPS = ["ingest", "intraday scan", "merge", "history scan"]
METRICS = {step: Metric(step, "s", 0.8) for step in STEPS}


def life_cycle(data: Dataset, times: int) -> Sample:
    root = data.root_with_logs()
    sql = data.fingerprint(data.table)
    ingest = root.time("ingest")
    before, intraday, intraday_memory = root.query(sql)
    merge = root.time("merge", data.table)
    after, history, history_memory = root.query(sql)
    if before != after or after[0][0] != data.rows:
        raise BenchError(f"{data.rows} rows gave {before} before the merge, and {after} after it")
    seconds = [ingest.seconds, intraday["seconds"], merge.seconds, history["seconds"]]
    figures = {step: times * taken for step, taken in zip(STEPS, seconds, strict=True)}
    peaks = [ingest.memory_bytes, intraday_memory, merge.memory_bytes, history_memory]
    return Sample(figures, 0, None, dict(zip(STEPS, peaks, strict=True)))


def races(data: Dataset) -> Iterator[Race]:
    tenth = Dataset(data.workload, max(1, data.rows // 10), data.fresh("tenth"))
    yield Race(
        METRICS,
        {SUBJECT: partial(life_cycle, data, 1), "ten tenths": partial(life_cycle, tenth, 10)},
    )
