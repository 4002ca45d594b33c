import re

from harness import BIN, CHECKOUT


def test_the_demo_goes_from_producers_to_parquet(tailrace):
    output = tailrace.run(BIN, tailrace.root, program=CHECKOUT / "examples" / "demo.sh").stdout

    assert re.search(r"partition index, that read 1 of 5\d sources", output)
    assert "job 4000 was tried twice" in output
    assert tailrace.value("SELECT count(*) FROM historical('Market.Trades')") == 150_000
    assert tailrace.sql("SELECT Depth, count(*) FROM Market.Book GROUP BY 1 ORDER BY 1") == [
        (depth, 1500) for depth in range(1, 6)
    ]
