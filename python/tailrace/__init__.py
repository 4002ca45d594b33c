"""Writes Tailrace logs, and queries Tailrace servers. `tailrace.spark` is the Spark data source."""

from tailrace.connection import Connection, IncrementalRun, Result, connect
from tailrace.errors import Denied, Error, Unavailable
from tailrace.logger import Logger
from tailrace.subscription import Subscription, Update

__all__ = [
    "Connection",
    "Denied",
    "Error",
    "IncrementalRun",
    "Logger",
    "Result",
    "Subscription",
    "Unavailable",
    "Update",
    "connect",
]
