"""bars.sql as a Spark job: spark-submit spark_bars.py [URL]

Each run writes the bars of the minutes that have changed. One that is killed before it commits
leaves them to the next, and `last_by` takes each bar's last copy.
"""

import sys

from pyspark.sql import SparkSession

import tailrace
import tailrace.spark

# Timestamp is in nanoseconds, so that trades within one microsecond keep their order.
BARS = """
SELECT timestamp_seconds((Timestamp - pmod(Timestamp, 60000000000)) div 1000000000) AS Minute, Sym,
       min_by(Price, (Timestamp, _source, _seq)) FILTER (WHERE Price IS NOT NULL) AS Open,
       max(Price) AS High, min(Price) AS Low,
       max_by(Price, (Timestamp, _source, _seq)) FILTER (WHERE Price IS NOT NULL) AS Close,
       sum(Size) AS Volume
FROM {trades}
GROUP BY ALL
"""


def write_bars(spark: SparkSession, db: tailrace.Connection) -> int:
    columns = ["Timestamp", "Sym", "Price", "Size", "_source", "_seq"]
    with db.incremental("Market.Trades", "spark-bars", "MINUTE") as run:
        trades = tailrace.spark.read_changed(spark, run, columns=columns, nanos=True)
        return db.upload("Market.Bars", spark.sql(BARS, trades=trades).toArrow(), source="spark")


if __name__ == "__main__":
    with tailrace.connect(*sys.argv[1:2]) as connection:
        print(write_bars(SparkSession.builder.appName("bars").getOrCreate(), connection), "bars")
