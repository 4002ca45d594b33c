"""`last_by`, the joins and an incremental run, on few keys and on many."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.dataset import Dataset, Root
from bench.measure import SUBJECT, Metric, Race, Sample, isolated
from bench.peers import polar, quest
from bench.queries import duckdb_query, tailrace_query

WORKLOADS = ["ticks"]
LAST_BY_KEYS = ["Exchange", "Sym", "Sym, Exchange"]
JOIN_KEYS = ["Exchange", "Sym"]
EVERY_TENTH = "SELECT Timestamp, Sym, Exchange FROM {} WHERE Id % 10 = 0"


def deploy(root: Root, name: str, body: str) -> None:
    file = root.path / f"{name}.schema"
    file.write_text(body)
    root.run("schema", "deploy", file)


def add_table(root: Root, name: str, columns: dict[str, str], rows: str) -> None:
    body = "".join(f'<Column name="{key}" dataType="{kind}"/>' for key, kind in columns.items())
    time = ' timeColumn="Timestamp"' if "Timestamp" in columns else ""
    table = (
        f'<Table namespace="Bench" name="{name}" storageType="SplayedOnDisk"{time}>{body}</Table>'
    )
    deploy(root, name, table)
    root.run("sql", rows, "--into", f"Bench.{name}")


def race(title: str, goal: float, root: Root, sql: str, **peers: partial[Sample]) -> Race:
    contenders = {SUBJECT: partial(tailrace_query, root, sql), **peers}
    return Race({"seconds": Metric(title, "s", goal)}, dict(contenders))


def polars_as_of(data: Dataset, key: str) -> Sample:
    (seconds, rows), memory = isolated(polar.time_as_of, data.arrow_files, key)
    return Sample({"seconds": seconds}, memory, lambda: rows)


def questdb_in_time_order(data: Dataset) -> Path:
    folder = data.fresh("questdb")
    with quest.serving(folder, data.questdb_files) as client:
        quest.load(client, data.questdb_files, data.schema)
        client.sql('CREATE TABLE s AS (t ORDER BY "Timestamp") TIMESTAMP("Timestamp")')
    return folder


def questdb_latest(folder: Path, keys: str) -> Sample:
    latest = f's LATEST ON "Timestamp" PARTITION BY {keys}'
    with quest.serving(folder) as client:
        seconds, rows = quest.time_query(
            client, f"SELECT count(), max(Price), sum(Size) FROM ({latest})"
        )
    return Sample({"seconds": seconds}, 0, lambda: rows)


def last_by_races(data: Dataset, root: Root) -> Iterator[Race]:
    schema = data.schema_file.read_text()
    state = '<ImportState importStateType="LastByTableImportState" stateUpdateCall="newRow({})"/>'
    states = "".join(state.format(keys) for keys in LAST_BY_KEYS)
    totals = "SELECT count(*) AS keys, max(Price) AS high, sum(Size)::BIGINT AS shares FROM"
    questdb = questdb_in_time_order(data)
    for how, goal in [("scanned", 1), ("kept", 20)]:
        if how == "kept":
            deploy(root, "states", schema.replace("</Table>", states + "</Table>"))
            root.run("ingest")
        for keys in LAST_BY_KEYS:
            latest = "arg_max(Price, Timestamp) AS Price, arg_max(Size, Timestamp) AS Size"
            peer = f"{totals} (SELECT {latest} FROM t GROUP BY {keys})"
            sql = f"{totals} last_by('{data.table}', {keys.split(', ')})"
            duckdb = partial(duckdb_query, data.duckdb_file, peer)
            yield race(f"last_by {keys}, {how}", goal, root, sql, DuckDB=duckdb)
            if how == "kept":
                latest_on = partial(questdb_latest, questdb, keys)
                yield race(
                    f"last_by {keys}, kept, beside LATEST ON", 2, root, sql, QuestDB=latest_on
                )


def join_races(data: Dataset, root: Root) -> Iterator[Race]:
    columns = {"Timestamp": "DateTime", "Sym": "String", "Exchange": "String"}
    add_table(root, "Orders", columns, EVERY_TENTH.format(data.table))
    for key in JOIN_KEYS:
        totals = "SELECT count(*) AS orders, sum(Size)::BIGINT AS shares, count(Id) AS found FROM"
        sql = f"{totals} aj('Bench.Orders', '{data.table}', '{key}', strict := true)"
        polars = partial(polars_as_of, data, key)
        yield race(f"aj of every tenth row by {key}", 2, root, sql, Polars=polars)

        lengths = (
            f"SELECT {key}, length({key})::INT AS Letters FROM (SELECT DISTINCT {key} FROM {{}})"
        )
        add_table(root, key, {key: "String", "Letters": "int"}, lengths.format(data.table))
        totals = "SELECT sum(Size * Letters)::BIGINT AS total FROM"
        sql = f"{totals} natural_join('{data.table}', 'Bench.{key}', '{key}')"
        peer = f"{totals} t LEFT JOIN ({lengths.format('t')}) USING ({key})"
        duckdb = partial(duckdb_query, data.duckdb_file, peer)
        yield race(f"natural_join by {key}", 1, root, sql, DuckDB=duckdb)


def incremental_races(data: Dataset, root: Root) -> Iterator[Race]:
    root.run(
        "sql", f"SELECT count(*) FROM incremental('{data.table}', 'b', 'MINUTE')", "--commit", "b"
    )
    for key in JOIN_KEYS:
        bars = f"SELECT date_trunc('minute', Timestamp) AS bar, {key}, max(Price) AS high FROM {{}}"
        last = f"SELECT count(*) AS bars, max(high) AS high FROM ({bars} GROUP BY ALL) GROUP BY bar"
        last += " ORDER BY bar DESC LIMIT 1"
        sql = last.format(f"incremental('{data.table}', 'b', 'MINUTE')")
        everything = partial(tailrace_query, root, last.format(data.table))
        yield race(f"incremental bars by {key}", 10, root, sql, recomputing=everything)


def races(data: Dataset) -> Iterator[Race]:
    root = data.ingested_root("analytics")
    yield from last_by_races(data, root)
    yield from join_races(data, root)
    yield from incremental_races(data, root)
