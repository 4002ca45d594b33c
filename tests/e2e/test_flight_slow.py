"""Flight SQL through the JDBC driver, and under load."""

import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.compute as pc
import pytest
from flight_client import TRADES, Subscriber, connect, fetch, trades_csv

from harness import run

pytestmark = pytest.mark.slow

JDBC = Path(__file__).parent / "jdbc"
CLIENTS = 50
STALL_SECONDS = 60
# Logs the ids from its second argument up to its third, as fast as it can.
PRODUCER = """
#include "Market.Trades.logger.hpp"

int main(int, char** argv) {
  tailrace::LoggerOptions options;
  options.directory = argv[1];
  options.source = "fast";
  loggers::Market::TradesLogger logger(options);
  const char* symbols[] = {"AIG", "BAC", "IBM"};
  const auto time = std::chrono::system_clock::time_point(std::chrono::hours(480000));
  for (long id = std::stol(argv[2]), end = std::stol(argv[3]); id < end; ++id) {
    logger.log(time, symbols[id % 3], 1.5, id);
  }
  logger.close();
}
"""


def jdbc_driver(folder):
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    run("mvn", "-q", "-B", "-f", JDBC, goal, "-DexcludeTransitive", f"-DoutputDirectory={folder}")
    [jar] = folder.glob("*.jar")
    return jar


def test_the_jdbc_driver_queries_and_reads_metadata(tailrace):
    tailrace.deploy(TRADES)
    tailrace.load("Market.Trades", trades_csv(range(100)))
    tailrace.serve()
    url = tailrace.endpoint("flight").replace("grpc", "jdbc:arrow-flight-sql")
    printed = run(
        *("java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-Duser.timezone=UTC"),
        *("-cp", jdbc_driver(tailrace.folder), JDBC / "Check.java"),
        *(f"{url}?useEncryption=false", tailrace.token()),
    ).stdout
    assert dict(line.split("=", 1) for line in printed.splitlines()) == {
        "query": "S0,0.5,2024-05-01 10:00:00.0;S1,1.5,2024-05-01 10:00:00.0",
        "from 0": "15",
        "from 50": "8",
        "refused": "true",
        "product": "Tailrace",
        "catalogs": "tailrace",
        "schemas": "Market",
        "tables": "Trades,TABLE",
        "columns": "Date,VARCHAR;Timestamp,TIMESTAMP;Sym,VARCHAR;Price,DOUBLE;Id,BIGINT",
        "keys": "",
        "failing": "",
    }


def own_memory_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def test_many_clients_and_a_stalled_subscriber_cost_no_rows_and_bounded_memory(tailrace):
    run_rows, most_rows = 2_000_000, 100_000_000
    tailrace.deploy(TRADES)
    producer = tailrace.compile_producer(PRODUCER, TRADES, flags=["-O2"])
    tailrace.configure('[history]\nenabled = false\n[flight]\nmemory = "256MiB"')
    daemon = tailrace.serve()
    stalled = Subscriber(tailrace).read()
    end = time.monotonic() + STALL_SECONDS

    def produce():
        rows = 0
        while time.monotonic() < end and rows < most_rows:
            run(producer, tailrace.root / "logs", rows, rows + run_rows)
            rows += run_rows
        return rows

    def ask():
        answers = 0
        with connect(tailrace) as connection:
            while time.monotonic() < end:
                [(count, highest)] = fetch(
                    connection, "SELECT count(*), max(Id) FROM Market.Trades"
                )
                assert count == 0 or count == highest + 1
                answers += 1
        return answers

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        producing = pool.submit(produce)
        clients = [pool.submit(ask) for _ in range(CLIENTS)]
        peak = 0
        while time.monotonic() < end:
            peak = max(peak, own_memory_bytes(daemon.process))
            time.sleep(0.05)
        written = producing.result()
        answers = [client.result() for client in clients]

    received = 0
    with stalled:
        while received < written:
            if len(ids := stalled.next_batch()["Id"]):
                assert ids[0].as_py() == received
                assert pc.all(pc.equal(pc.pairwise_diff(ids), 1), min_count=0).as_py()
                received += len(ids)
            peak = max(peak, own_memory_bytes(daemon.process))
    print(f"{written} rows, {sum(answers)} answers, {peak >> 20} MiB at most")
    assert min(answers) > 0
    assert received == written == tailrace.value("SELECT count(*) FROM Market.Trades")
    # What ingestion and queries are each allowed.
    assert peak < (256 + 256) << 20
    daemon.stop()
    shutil.rmtree(tailrace.root)
