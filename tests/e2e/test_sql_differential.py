"""Random queries give the same answer with indexes, without them, and in plain DuckDB."""

import datetime
import decimal
import json
import math
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import partition_index, table_xml

COLUMNS = (
    "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Venue:String Qty:int"
    " Px:double Id:long Flag:Boolean Amount:BigDecimal(24,2) Weight:float Due:LocalDate Note:String"
)
INDEXES = f"""
{partition_index("Sym,Venue")}
<DataIndexes><DataIndex columns="Qty"/><DataIndex columns="Venue,Px"/></DataIndexes>
"""
DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]
# Bounds keep only the first eight bytes of text, so some differ only after those.
WORDS = [None, "", "A", "AB", "B", "é", "日本", "😀", "prefixed", "prefixed-1", "prefixed-2", "z'z"]
VALUES = {
    "Sym": [*WORDS, *(f"S{number}" for number in range(40))],
    "Venue": WORDS[:8],
    "Qty": [None, -(2**31), -1, *range(0, 300, 3), 2**31 - 1],
    "Px": [None, math.nan, -math.inf, -1.5, -0.0, 0.0, 5e-324, 0.1, 2.0, 1e300, math.inf],
    "Flag": [None, False, True],
    "Amount": [None, *map(decimal.Decimal, ["-1e20", "-0.01", "0", "1.5", "1e20", "2e20"])],
    "Weight": [None, math.nan, -0.0, 0.5, 0.25, math.inf],
    "Due": [None, *(datetime.date(year, 1, 1) for year in (1969, 1970, 2024))],
}
TYPES = {
    "Timestamp": (pa.timestamp("ns", "UTC"), "TIMESTAMP_NS"),
    "Sym": (pa.string(), "VARCHAR"),
    "Venue": (pa.string(), "VARCHAR"),
    "Qty": (pa.int32(), "INTEGER"),
    "Px": (pa.float64(), "DOUBLE"),
    "Id": (pa.int64(), "BIGINT"),
    "Flag": (pa.bool_(), "BOOLEAN"),
    "Amount": (pa.decimal128(24, 2), "DECIMAL(24,2)"),
    "Weight": (pa.float32(), "FLOAT"),
    "Due": (pa.date32(), "DATE"),
    "Note": (pa.string(), "VARCHAR"),
}
START_NANOS = 1_709_251_200 * 10**9
DAY_NANOS = 86_400 * 10**9
CONSTANTS = {
    **VALUES,
    "Date": [*DAYS, "2024-03", "2025-01-01", ""],
    "_source": ["a", "b", "c", "~x", ""],
    "_seq": [0, 1, 499, 500, 65_536, 262_143, 262_144, 270_000],
    "Id": [-(2**63), *((number * 7919) % 1_000_003 for number in range(0, 9000, 500)), 2**63 - 1],
    "Timestamp": [
        f"{day} {time}" for day in DAYS for time in ("00:00:00", "00:00:00.0004", "12:00:00")
    ],
    "Note": [None, "n0", "n7919", "n5"],
}


class Loader:
    """Gives the same rows to Tailrace and to a DuckDB table."""

    def __init__(self, tailrace):
        self.tailrace = tailrace
        self.oracle = duckdb.connect()
        self.oracle.execute("SET TimeZone = 'UTC'")
        columns = ", ".join(f"{name} {sql}" for name, (_, sql) in TYPES.items())
        self.oracle.execute(
            f"CREATE SCHEMA D; CREATE TABLE D.T ({columns}, Date TEXT, _source TEXT, _seq LONG)"
        )
        self.random = random.Random(1)
        self.ends = {}

    def clustered(self, values, rows):
        """A few of the values, in runs of any length, so that there is something to skip."""
        values = self.random.sample(values, self.random.randint(2, len(values)))
        longest = self.random.choice([1, 50, rows // 4])
        picks = []
        while len(picks) < rows:
            picks += [self.random.randrange(len(values))] * self.random.randint(1, longest)
        return values, picks[:rows]

    def add(self, day, source, rows):
        first = self.ends.get((day, source), 0)
        self.ends[day, source] = first + rows
        numbers = range(first, first + rows)
        columns = {}
        for name, values in VALUES.items():
            chosen, picks = self.clustered(values, rows)
            columns[name] = pa.array(chosen, TYPES[name][0]).take(picks)
        start = START_NANOS + DAYS.index(day) * DAY_NANOS
        columns["Timestamp"] = pa.array((start + n * 999 for n in numbers), TYPES["Timestamp"][0])
        columns["Id"] = pa.array((n * 7919) % 1_000_003 for n in numbers)
        columns["Note"] = pa.array(f"n{n * 7919}" if n % 11 else None for n in numbers)
        table = pa.table({name: columns[name] for name in TYPES})
        path = self.tailrace.folder / f"{day}-{source}-{first}.parquet"
        pq.write_table(table, path)
        self.tailrace.load("D.T", path, source, day)
        table = table.set_column(0, "Timestamp", table["Timestamp"].cast(pa.timestamp("ns")))
        self.oracle.register("batch", table.append_column("_seq", pa.array(numbers)))
        self.oracle.execute(
            "INSERT INTO D.T BY NAME SELECT *, ? AS Date, ? AS _source FROM batch", [day, source]
        )


@pytest.fixture(scope="module")
def loaded(module_tailrace):
    """A purged day, a merged day with late rows, and a live day with a stored run of each index."""
    tailrace = module_tailrace
    tailrace.deploy(table_xml("D.T", COLUMNS, INDEXES))
    loader = Loader(tailrace)
    for day, source, rows in [(0, "a", 140_000), (0, "b", 500), (1, "a", 500), (1, "c", 3000)]:
        loader.add(DAYS[day], source, rows)
    tailrace.run("merge", "D.T")
    tailrace.run("purge", "D.T", DAYS[0])
    for day, source, rows in [(1, "a", 700), (1, "b", 40), (2, "b", 200_000), (2, "c", 90)]:
        loader.add(DAYS[day], source, rows)
    tailrace.run("index", "create", "D.T", "Id")
    loader.add(DAYS[2], "b", 80_000)
    return loader


class Queries:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, names, most):
        return self.random.sample(list(names), self.random.randint(1, most))

    def constant(self, column):
        value = self.random.choice(CONSTANTS[column])
        sql_type = TYPES[column][1] if column in TYPES else "BIGINT" if column == "_seq" else "TEXT"
        text = f"{value:f}" if isinstance(value, decimal.Decimal) else str(value)
        return f"{'NULL' if value is None else quoted(text)}::{sql_type}"

    def test(self):
        column = self.pick(*CONSTANTS, "Sym", "Sym", "Venue", "Qty", "Px", "Id")
        value, other = self.constant(column), self.constant(column)
        values = ", ".join(self.constant(column) for _ in range(self.pick(2, 3, 12)))
        return self.pick(
            *[f"{column} = {value}"] * 3,
            f"{column} {self.pick('<', '<=', '>', '>=', '<>')} {value}",
            f"{value} {self.pick('<', '>=')} {column}",
            f"{column} {self.pick('', '', 'NOT')} IN ({values})",
            f"{column} IS {self.pick('', 'NOT')} NULL",
            f"{column} IS {self.pick('', 'NOT')} DISTINCT FROM {value}",
            f"{column} {self.pick('', 'NOT')} BETWEEN {value} AND {other}",
            self.pick(
                "Flag",
                "NOT Flag",
                "Sym LIKE 'prefixed%'",
                "Sym NOT LIKE 'S1%'",
                "Venue LIKE '%B'",
                "Qty > 1.5",
                "Qty % 2 = 0",
                "Weight < 0.3::DOUBLE",
                "Date::DATE >= DATE '2024-03-02'",
                "Date LIKE '%3'",
                "Timestamp::DATE = '2024-03-02'",
                "Timestamp::TIMESTAMP <= '2024-03-03 00:00:00.0004'",
            ),
        )

    def condition(self, depth=2):
        if depth == 0 or self.random.random() < 0.45:
            return self.test()
        left, right = self.condition(depth - 1), self.condition(depth - 1)
        return f"{self.pick('', '', '', 'NOT')} ({left} {self.pick('AND', 'AND', 'OR')} {right})"

    def rows(self):
        return "D.T" + self.pick("", *[f" WHERE {self.condition()}"] * 2)

    def keys(self):
        return self.pick(
            ["Sym"], ["Qty"], ["Venue"], ["Venue", "Px"], ["Px"], ["Date", "Sym"], ["Qty", "_source"],
            self.some(CONSTANTS, 2),
        )  # fmt: skip

    def filter(self):
        return unordered(
            f"SELECT {', '.join(self.some(CONSTANTS, 4))} FROM D.T WHERE {self.condition()}"
        )

    def aggregate(self):
        keys = self.keys()
        listed = ", ".join(keys)
        figures = self.pick(
            "count(*)",
            f"count(*), count({keys[0]}), min({keys[-1]}), count(DISTINCT {keys[0]})",
            f"count(*) FILTER ({keys[0]} IS NULL)",
            "count(*), sum(Qty), max(Timestamp)",
            "min(Sym), max(Sym), max(Venue), min(Venue) FILTER (Flag), sum(Qty)",
            "min(Px), max(Px), max(Px * Qty - Id), min(Px + Weight) FILTER (Flag)",
        )
        return unordered(
            self.pick(
                f"SELECT {listed}, {figures} FROM {self.rows()} GROUP BY {listed}",
                f"SELECT {listed}, {figures} FROM {self.rows()} GROUP BY ROLLUP ({listed})",
                f"SELECT {figures} FROM {self.rows()}",
                f"SELECT DISTINCT {listed} FROM {self.rows()}",
            )
        )

    def join(self):
        column = self.pick("Sym", "Venue", "Qty", "Px", "Id", "Date", "_source", "Amount")
        values = ", ".join(f"({self.constant(column)})" for _ in range(self.pick(1, 3, 70)))
        small = f"(VALUES {values}) AS small(k)"
        return unordered(
            self.pick(
                f"SELECT Id, Sym FROM D.T WHERE {column} IN (SELECT k FROM {small})",
                f"SELECT Id, k FROM D.T JOIN {small} ON {column} = k WHERE {self.condition(1)}",
                f"SELECT Id, k FROM D.T RIGHT JOIN {small} ON {column} IS NOT DISTINCT FROM k",
                f"SELECT n FROM (SELECT {column} c, count(*) n FROM D.T GROUP BY 1) JOIN {small} ON c = k",
                f"SELECT Id FROM D.T WHERE {column} IN (SELECT {column} FROM D.T WHERE _seq < 2 AND {self.test()})",
                f"SELECT a.n, b.n FROM (SELECT count(*) n FROM {self.rows()}) a, (SELECT count(*) n FROM {self.rows()}) b",
            )
        )

    def sort(self):
        keys = list(dict.fromkeys(self.keys() + self.pick([], self.some(CONSTANTS, 2))))
        order = ", ".join(
            f"{key} {self.pick('', 'DESC')} {self.pick('', 'NULLS FIRST')}" for key in keys
        )
        limit = self.pick("", "", " LIMIT 7")
        # Which of the tied rows a limit keeps is open, and so is the order of tied rows.
        columns = ", ".join(dict.fromkeys(keys if limit else [*keys, *self.some(CONSTANTS, 2)]))
        numbered = f"SELECT row_number() OVER () n, * FROM (SELECT {columns} FROM {self.rows()} ORDER BY {order}{limit})"
        return f"SELECT count(*) n, (sum(hash(n, {', '.join(keys)})) + sum(hash({columns})))::TEXT h FROM ({numbered})"


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def unordered(sql):
    return f"SELECT count(*) n, sum(hash(*COLUMNS(*)))::TEXT h FROM ({sql})"


def answers(tailrace, queries, *flags):
    output = tailrace.run("sql", ";".join(queries), "--format", "json", *flags).stdout
    return [tuple(json.loads(line).values()) for line in output.splitlines()]


@pytest.mark.parametrize(
    ("kind", "count"), [("filter", 100), ("aggregate", 80), ("join", 30), ("sort", 25)]
)
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_indexes_change_no_answer(loaded, kind, count, seed):
    generator = Queries(seed)
    queries = [getattr(generator, kind)() for _ in range(count)]
    expected = [loaded.oracle.execute(query).fetchone() for query in queries]
    assert sum(rows > 0 for rows, _ in expected) > count // 2
    for flags in [(), ("--no-index",)]:
        found = answers(loaded.tailrace, queries, *flags)
        for query, answer, wanted in zip(queries, found, expected, strict=True):
            assert answer == wanted, f"{flags} {query}"


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("SELECT Note FROM intraday('D.T') WHERE Id = 7919", "Data index (Id)"),
        ("SELECT Note FROM historical('D.T') WHERE Id = 7919", "Data index (Id)"),
        ("SELECT Qty, count(*) FROM intraday('D.T') GROUP BY 1", "counts for"),
        ("SELECT DISTINCT Venue FROM historical('D.T')", "counts for"),
        ("SELECT Id FROM D.T ORDER BY Qty DESC, Id", "Ordered by index"),
    ],
)
def test_these_rows_put_each_kind_of_index_to_use(loaded, query, note):
    assert note in loaded.tailrace.run("sql", f"EXPLAIN (FORMAT json) {query}").stdout


def test_the_index_table_has_the_distinct_keys_of_each_location(loaded):
    wanted = unordered("SELECT DISTINCT Date, _source, Sym, Venue FROM D.T")
    for flags in [(), ("--no-index",)]:
        found = answers(loaded.tailrace, [unordered("FROM D.TIndex")], *flags)
        assert found == loaded.oracle.execute(wanted).fetchall()


@pytest.mark.parametrize("keys", ["Qty", "Venue, Px", "Date, Flag"])
def test_data_index_lists_each_key_with_its_places_in_row_order(loaded, keys):
    numbered = "SELECT *, row_number() OVER (ORDER BY Date, _source, _seq) - 1 AS place FROM D.T"
    wanted = unordered(
        f"SELECT {keys}, count(*), list(place ORDER BY place) FROM ({numbered}) GROUP BY ALL"
    )
    found = answers(loaded.tailrace, [unordered(f"FROM data_index('D.T', {keys.split(', ')})")])
    assert found == loaded.oracle.execute(wanted).fetchall()
