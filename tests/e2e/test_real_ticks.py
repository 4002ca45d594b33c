"""Real trades and quotes give the answers that come with them, in both tiers and to DuckDB."""

import duckdb

TOTALS = """
SELECT Date::VARCHAR AS day, Sym, trades, size, price, quotes, bids, bid_size
FROM (SELECT Date, Sym, count(*) AS trades, sum(Size)::BIGINT AS size,
             sum(round(Price * 10000))::BIGINT AS price FROM {trades} GROUP BY ALL)
JOIN (SELECT Date, Sym, count(*) AS quotes, count(Bid) AS bids, sum(BidSize)::BIGINT AS bid_size
      FROM {quotes} GROUP BY ALL) USING (Date, Sym)
ORDER BY ALL
"""


def test_real_ticks_give_the_known_answers_before_and_after_the_merge(
    tailrace, shared_data, ticks_csv
):
    lines = (shared_data / "README.md").read_text().splitlines()
    cells = [line.replace("|", " ").split() for line in lines if line.startswith("| 2013")]
    expected = [(day, sym, *map(int, numbers)) for day, sym, *numbers in cells]
    assert len(expected) == 6

    tables = {"trades": "Market.Trades", "quotes": "Market.Quotes"}
    tailrace.deploy(*(shared_data / "ticks").glob("*.schema"))
    for kind, table in tables.items():
        for sym in ["aig", "bac", "ibm"]:
            files = sorted(ticks_csv.glob(f"{sym}_*_{kind[:-1]}.csv"))
            tailrace.run("log", "write", table, *files, "--source", sym)
    tailrace.run("ingest")

    def check():
        assert tailrace.sql(TOTALS.format(**tables)) == expected
        index = "SELECT Date, count(*) FROM Market.TradesIndex GROUP BY 1 ORDER BY 1"
        assert tailrace.sql(index) == [("2013-10-07", 39), ("2013-10-08", 39)]

    check()
    for table in tables.values():
        tailrace.run("merge", table)
        assert tailrace.value(f"SELECT count(*) FROM historical('{table}')") > 0
    check()
    history = tailrace.root / "historical" / "Market"
    files = {kind: f"read_parquet('{history}/{kind.title()}/**/*.parquet')" for kind in tables}
    assert duckdb.sql(TOTALS.format(**files)).fetchall() == expected
