"""last_by and the joins, against a plain model and against Polars."""

import json
import random

import pytest

from harness import import_state, table_xml

DAYS = ["2026-01-01", "2026-01-02"]
COLUMNS = "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping N:{} X:double Id:long"
LAST_BY = import_state("LastByTableImportState", "Sym,N")


class Table:
    """A table, and its rows in row order. Times are small numbers of seconds, so many tie."""

    def __init__(self, tailrace, name, seed, key_type="int", extra=""):
        self.tailrace, self.name, self.random = tailrace, name, random.Random(seed)
        self.locations = {}
        self.ids = 0
        tailrace.deploy(table_xml(name, COLUMNS.format(key_type), extra))

    def make(self, day, source, count):
        pick = self.random.choice
        rows = [
            {
                "Date": day,
                "t": pick([None, *range(30)]),
                "Sym": pick([None, "", "A", "B", "é", "a longer symbol"]),
                "N": pick([None, 1, 2, 3]),
                "X": pick([None, None, 0.5, 1.5, -2.5]),
                "Id": self.ids + number,
            }
            for number in range(count)
        ]
        self.ids += count
        self.locations.setdefault((day, source), []).extend(rows)
        lines = [
            {"Timestamp": None if row["t"] is None else f"1970-01-01T00:00:{row['t']:02}Z"}
            | {name: row[name] for name in ("Sym", "N", "X", "Id")}
            for row in rows
        ]
        return self.tailrace.file("rows.jsonl", "".join(json.dumps(line) + "\n" for line in lines))

    def add(self, day, source, count):
        self.tailrace.load(self.name, self.make(day, source, count), source, day)

    @property
    def rows(self):
        return [row for key in sorted(self.locations) for row in self.locations[key]]


def life_of(table):
    """Takes a table through both tiers, and yields after each step."""
    run = table.tailrace.run
    for day in DAYS:
        for source in ("b", "c"):
            table.add(day, source, 60)
    yield
    run("merge", table.name, DAYS[0])
    table.add(DAYS[0], "a", 20)
    table.add(DAYS[0], "c", 20)
    yield
    run("merge", table.name, DAYS[0])
    run("sidefill", table.name, table.make(DAYS[0], "~", 30), "--partition", DAYS[0])
    run("purge", table.name, DAYS[0])
    yield
    del table.locations[DAYS[0], "b"]
    file = table.make(DAYS[0], "b", 10)
    run("import", table.name, file, "--source", "b", "--partition", DAYS[0], "--mode", "replace")
    run("remerge", table.name, DAYS[0])
    yield


def latest(rows, keys, by_row=False, having=None):
    in_order = (
        rows if by_row else sorted(rows, key=lambda row: -1 if row["t"] is None else row["t"])
    )
    return {
        tuple(row[key] for key in keys): row
        for row in in_order
        if having is None or row[having] is not None
    }


@pytest.mark.parametrize("extra", ["", LAST_BY], ids=["scanned", "kept"])
def test_last_by_picks_by_time_and_then_row_order_at_every_step(tailrace, extra):
    table = Table(tailrace, "T.Rows", 1, extra=extra)
    for _ in life_of(table):
        rows = table.rows
        cases = [
            ("['Sym', 'N']", latest(rows, ["Sym", "N"])),
            ("['Sym'], by_row := true", latest(rows, ["Sym"], by_row=True)),
            ("['Date', 'N']", latest(rows, ["Date", "N"])),
            ("'X'", latest(rows, ["X"])),
            ("'Sym', filter := 'N > 1'", latest([r for r in rows if (r["N"] or 0) > 1], ["Sym"])),
            ("'N', filter := 'Id % 3 = 0'", latest([r for r in rows if r["Id"] % 3 == 0], ["N"])),
            (
                f"'N', partitions := ['{DAYS[0]}']",
                latest([r for r in rows if r["Date"] == DAYS[0]], ["N"]),
            ),
        ]
        sql = " UNION ALL ".join(
            f"SELECT {number} AS n, Id FROM last_by('T.Rows', {arguments})"
            for number, (arguments, _) in enumerate(cases)
        )
        expected = [(n, row["Id"]) for n, (_, won) in enumerate(cases) for row in won.values()]
        assert sorted(tailrace.sql(sql)) == sorted(expected)
        assert sorted(tailrace.sql(sql, "--no-index")) == sorted(expected)

        outer = tailrace.sql("SELECT Id FROM last_by('T.Rows', 'Sym') WHERE N = 1 AND Sym > ''")
        winners = latest(rows, ["Sym"]).values()
        assert {id for (id,) in outer} == {r["Id"] for r in winners if r["N"] == 1 and r["Sym"]}

        filled = tailrace.sql("SELECT Sym, X FROM last_by('T.Rows', 'Sym', skip_nulls := true)")
        assert dict(filled) == {k: r["X"] for (k,), r in latest(rows, ["Sym"], having="X").items()}


def test_the_last_by_state_reads_keys_and_not_rows(tailrace):
    def deploy(extra):
        tailrace.deploy(table_xml("T.Rows", COLUMNS.format("int"), extra))

    def load(first, count):
        numbers = range(first, first + count)
        lines = "".join(f"2026-01-01T00:00:00Z,S{i % 300},{i % 2},{i}\n" for i in numbers)
        tailrace.load("T.Rows", "Timestamp,Sym,N,Id\n" + lines)

    deploy("")
    load(0, 100_000)
    deploy(LAST_BY)  # builds the state from the stored rows
    for step in range(1, 13):
        load(99_000 + 1000 * step, 1000)
    sql = "SELECT min(Id) AS low, max(_seq) AS high, count(*) AS n FROM last_by('T.Rows', 'Sym')"
    for step in ("ingest", "merge T.Rows 2026-01-01", "purge T.Rows 2026-01-01"):
        tailrace.run(*step.split())
        rows, stats = tailrace.query(sql)
        assert rows == [{"low": 111_700, "high": 111_999, "n": 300}]
        assert stats["rows_scanned"] < 2000
    assert "Last-by state" in tailrace.run("sql", "EXPLAIN " + sql).stdout


def as_of(left, right, keys, reverse=False, strict=False, tolerance=99):
    def match(row):
        sign = -1 if reverse else 1
        near = [
            (sign * other["t"], sign * place, other["Id"])
            for place, other in enumerate(right)
            if None not in (row["t"], other["t"])
            and all(row[key] == other[key] for key in keys)
            and strict <= sign * (row["t"] - other["t"]) <= tolerance
        ]
        return max(near)[2] if near else None

    return {row["Id"]: match(row) for row in left}


def test_as_of_joins_match_a_search_of_every_pair_at_every_step(tailrace):
    left, right = Table(tailrace, "T.L", 2), Table(tailrace, "T.R", 3, key_type="long")
    for _ in zip(life_of(left), life_of(right), strict=True):
        ls, rs = left.rows, right.rows
        one_day = [[row for row in rows if row["Date"] == DAYS[0]] for rows in (ls, rs)]
        cases = [
            ("aj", "['Sym'])", as_of(ls, rs, ["Sym"])),
            ("raj", "['Sym', 'N'])", as_of(ls, rs, ["Sym", "N"], reverse=True)),
            ("aj", "[], strict := true)", as_of(ls, rs, [], strict=True)),
            ("aj", "['N = N', 'Date'])", as_of(ls, rs, ["N", "Date"])),
            ("aj", f"'X', partitions := '{DAYS[0]}')", as_of(*one_day, ["X"])),
            (
                "raj",
                "['Sym', 'X'], strict := true, tolerance := INTERVAL 2 SECOND)",
                as_of(ls, rs, ["Sym", "X"], reverse=True, strict=True, tolerance=2),
            ),
            (
                "aj",
                "'Sym', left_filter := 'Id % 2 = 0', right_filter := 'X IS NOT NULL')",
                as_of(
                    [row for row in ls if row["Id"] % 2 == 0],
                    [row for row in rs if row["X"] is not None],
                    ["Sym"],
                ),
            ),
            (
                "aj",
                "'Sym') WHERE Sym IN ('A', '') AND N = 2",
                as_of([r for r in ls if r["Sym"] in ("A", "") and r["N"] == 2], rs, ["Sym"]),
            ),
            (
                "aj",
                "'Sym') WHERE right_Id < 100",
                {a: b for a, b in as_of(ls, rs, ["Sym"]).items() if b is not None and b < 100},
            ),
        ]
        sql = " UNION ALL ".join(
            f"SELECT {number} AS n, Id, right_Id FROM {function}('T.L', 'T.R', {rest}"
            for number, (function, rest, _) in enumerate(cases)
        )
        expected = sorted((n, *pair) for n, case in enumerate(cases) for pair in case[2].items())
        assert sorted(tailrace.sql(sql)) == expected
        assert sorted(tailrace.sql(sql, "--no-index")) == expected


def test_natural_and_exact_joins_show_the_key_that_breaks_their_rule(tailrace):
    tailrace.deploy(
        table_xml("T.Trades", "Date:String:Partitioning Sym:String Size:int"),
        table_xml("T.Names", "Ticker:String Name:String Size:int", storageType="SplayedOnDisk"),
    )
    tailrace.load("T.Trades", "Sym,Size\nA,1\nB,2\nA,3\nC,4\n", partition=DAYS[0])
    tailrace.load("T.Names", "Ticker,Name,Size\nA,Alpha,10\nB,Beta,20\nZ,One,0\nZ,Two,0\n")
    call = f"('T.Trades', 'T.Names', ['Sym=Ticker'], partitions := ['{DAYS[0]}'])"

    rows, _ = tailrace.query("FROM natural_join" + call)
    assert list(rows[0]) == ["Date", "Sym", "Size", "Name", "right_Size"]
    assert [row["Name"] for row in rows] == ["Alpha", "Beta", "Alpha", None]
    assert 'no row with Sym = "C"' in tailrace.fails("sql", "FROM exact_join" + call)
    assert tailrace.value(f"SELECT sum(right_Size)::INT FROM exact_join{call} WHERE Size < 4") == 40

    tailrace.load("T.Names", "Ticker,Name\nB,Bravo\n", source="other")
    assert '2 rows with Sym = "B"' in tailrace.fails("sql", "FROM natural_join" + call)


def test_a_natural_join_to_a_small_table_matches_sql_and_holds_no_left_rows(tailrace):
    tailrace.deploy(
        table_xml("T.Trades", "Date:String:Partitioning Sym:String:Grouping Lot:int Id:long"),
        table_xml(
            "T.Names",
            "Sym:String Lot:long Name:String Ids:long[] Code:String Weight:int Cost:double",
            storageType="SplayedOnDisk",
        ),
    )
    keys = "nullif('S' || range % 50, 'S7') AS Sym, nullif(range % 7, 3)::INT AS Lot"
    trades = f"SELECT {keys}, range AS Id FROM range(1000000)"
    names = f"""SELECT {keys}, nullif('N' || range, 'N9') AS Name, [range] AS Ids,
        'C' || range AS Code, range AS Weight, nullif(range, 2) AS Cost FROM range(300)"""
    tailrace.run("sql", trades, "--into", "T.Trades", "--partition", DAYS[0])
    tailrace.run("sql", names, "--into", "T.Names")
    call = "natural_join('T.Trades', 'T.Names', ['Sym', 'Lot'])"
    same = "(a.Sym IS NOT DISTINCT FROM b.Sym AND a.Lot IS NOT DISTINCT FROM b.Lot)"
    row = "hash(Id, Name, Ids, Code, Weight, Cost)"
    totals = f"SELECT count(*) AS n, count(Name) AS named, bit_xor({row})::TEXT FROM"

    for _ in ["intraday", "merged"]:
        for condition in [
            "true",
            "Id % 3 = 0 AND Id > 70000",
            "Id < 5",
            "Id % 350 < 300",
            "Name IS NULL",
        ]:
            expected = f"{totals} T.Trades a LEFT JOIN T.Names b ON {same} WHERE {condition}"
            found = f"SET memory_limit = '16MB'; {totals} {call} WHERE {condition}"
            assert tailrace.sql(found) == tailrace.sql(expected)
        # DuckDB groups by position within the range that a join states for an integer.
        groups = (
            "SELECT Weight, Id % 2 AS odd, sum(Id * Weight)::TEXT FROM {} GROUP BY ALL ORDER BY ALL"
        )
        joined = f"T.Trades a LEFT JOIN T.Names b ON {same}"
        assert tailrace.sql(groups.format(call)) == tailrace.sql(groups.format(joined))
        tailrace.run("merge", "T.Trades")

    # However few rows are read, a key that breaks the rule is found.
    tailrace.load("T.Names", "Sym,Lot,Name\nS49,0,Again\n", source="other")
    assert '2 rows with Sym = "S49"' in tailrace.fails("sql", f"FROM {call} LIMIT 1")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("aj('T.A', 'T.B', 'Sym')", "T.B has no time column"),
        ("natural_join('T.A', 'T.B', 'Sym=N')", "a String on the left"),
        ("natural_join('T.A', 'T.B', [])", "no key column"),
        ("aj('T.A', 'T.A', 'Sym', tolerance := -INTERVAL 1 SECOND)", "negative"),
        ("last_by('T.A', 'Symm')", "Symm"),
        ("last_by('T.A', 'Sym', filter := 'Nope > 1')", "Nope"),
        ("last_by('T.A', 'Sym', filter := 'Sym IN (SELECT 1)')", "subquery"),
        ("last_by('T.A', 'Sym', filter := 'random() < 0.5')", "same answer"),
    ],
)
def test_a_wrong_call_is_explained(module_tailrace, call, message):
    module_tailrace.deploy(
        table_xml("T.A", "Date:String:Partitioning Timestamp:DateTime Sym:String"),
        table_xml("T.B", "Date:String:Partitioning Sym:String N:int"),
    )
    assert message in module_tailrace.fails("sql", "FROM " + call)


def test_real_trades_get_the_bid_that_polars_finds(tailrace, shared_data, ticks_csv):
    import polars as pl

    tailrace.deploy(*sorted((shared_data / "ticks").glob("*.schema")))
    frames = {}
    for kind, table in [("trade", "Market.Trades"), ("quote", "Market.Quotes")]:
        files = sorted(ticks_csv.glob(f"*_20131008_{kind}.csv"))
        for file in files:
            tailrace.write(table, file, source=file.name[:3])
        frames[kind] = pl.concat(
            pl.read_csv(file, infer_schema=False) for file in files
        ).with_columns(pl.col("Timestamp").str.to_datetime("%+"))
    tailrace.run("ingest")
    bids = frames["quote"].drop_nulls("Bid").select("Timestamp", "Sym", pl.col("Bid").cast(float))
    joined = frames["trade"].join_asof(bids, on="Timestamp", by="Sym", check_sortedness=False)
    assert joined["Bid"].null_count() < 10
    sides = [
        frames["quote"].group_by("Sym").agg(pl.col("Bid", "Ask").drop_nulls().last().cast(float))
    ]

    call = "aj('Market.Trades', 'Market.Quotes', 'Sym', right_filter := 'Bid IS NOT NULL')"
    for step in ("ingest", "merge Market.Quotes 2013-10-08", "merge Market.Trades 2013-10-08"):
        tailrace.run(*step.split())
        found = tailrace.value(f"SELECT list(Bid ORDER BY _source, _seq) FROM {call}")
        assert found == joined["Bid"].to_list()
        both = "SELECT Sym, Bid, Ask FROM last_by('Market.Quotes', 'Sym', skip_nulls := true)"
        assert tailrace.sql(both) == sides[0].sort("Sym").rows()
        _, stats = tailrace.query(f"SELECT max(Bid) FROM {call} WHERE Sym IN ('IBM', 'BAC')")
        assert stats["locations_read"] == 4
        assert stats["rows_scanned"] < 1_000_000  # AIG's quotes alone are more
