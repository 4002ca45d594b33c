"""From one CSV file to a table that is queryable and survives a power loss."""

from collections.abc import Iterator

from bench.dataset import Dataset
from bench.fingerprint import fingerprint
from bench.measure import SUBJECT, Metric, Race, Sample, isolated
from bench.peers import duck

WORKLOADS = ["ticks", "events", "wide", "real"]


def races(data: Dataset) -> Iterator[Race]:
    schema = data.logged_schema
    csv = data.fresh("csv") / "rows.csv"
    isolated(duck.write_csv, data.arrow_files, schema, csv)

    def tailrace() -> Sample:
        root = data.empty_root()
        finished = root.time("import", data.table, csv)
        sql = fingerprint(schema, data.table)
        return Sample({"synced": finished.seconds}, finished.memory_bytes, lambda: root.rows(sql))

    def duckdb() -> Sample:
        database = data.fresh("duckdb") / "bench.duckdb"
        run = isolated(duck.load_csv, database, csv, schema)
        return Sample(*run, lambda: duck.rows(database, fingerprint(schema, "t")))

    yield Race({"synced": Metric("CSV import", "s", 1)}, {SUBJECT: tailrace, "DuckDB": duckdb})
