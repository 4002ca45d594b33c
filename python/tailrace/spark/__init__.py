"""A Spark data source over one or more Tailrace servers. docs/spark.md describes it."""

from tailrace.spark.source import Server, TailraceDataSource, read, read_changed, register

__all__ = ["Server", "TailraceDataSource", "read", "read_changed", "register"]
