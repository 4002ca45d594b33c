"""Real producers and a real daemon, killed under load."""

import random
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from fault_tables import ONLY_INGESTION, limited, locations

from harness import partition_index, table_xml, wait_until

SCHEMA = table_xml(
    "Test.Load",
    "Date:String:Partitioning Run:long Number:long Key:String",
    partition_index("Key"),
)
TRANSACTION_ROWS = 7
PRODUCER = r"""
#include <poll.h>
#include <sys/resource.h>
#include <deque>
#include "Test.Load.logger.hpp"

using Logger = loggers::Test::LoadLogger;

// Logs transactions until its input ends, and prints how many rows each flush has made safe.
void stream(tailrace::LoggerOptions options, long run) {
  options.roll_bytes = 400000;
  options.buffer_bytes = 1 << 16;
  Logger logger(options);
  pollfd input{0, POLLIN, 0};
  for (long row = 0; poll(&input, 1, 2) == 0;) {
    for (int batch = 0; batch < 30; ++batch) {
      auto transaction = logger.transaction();
      for (int i = 0; i < 7; ++i, ++row) {
        logger.log(run, row, "key-" + std::to_string(row / 1000));
      }
      transaction.commit();
    }
    logger.flush();
    std::printf("%ld\n", row);
    std::fflush(stdout);
  }
}

// A thousand sources, each with ten logs of one row. The last stay open until the input ends.
void crowd(tailrace::LoggerOptions options) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  options.buffer_bytes = 4096;
  options.roll_bytes = 1000;
  options.flush_interval = {};
  std::deque<Logger> loggers;
  for (int i = 0; i < 1000; ++i) {
    options.source = "source-" + std::to_string(i);
    loggers.emplace_back(options);
  }
  for (long row = 0; row < 10; ++row) {
    for (Logger& logger : loggers) {
      logger.log(0, row, std::string(row < 9 ? 1000 : 1, 'k'));
      logger.flush();
    }
  }
  std::puts("written");
  std::fflush(stdout);
  std::getchar();
}

int main(int count, char** arguments) {
  tailrace::LoggerOptions options;
  options.partition = {"2024-01-02"};
  if (count == 1) {
    crowd(options);
    return 0;
  }
  options.source = arguments[1];
  stream(options, std::atol(arguments[2]));
}
"""
# For each run of a producer: its rows, and whether each is the one after the row before.
RUNS = """
SELECT _source AS source, Run, count(*) AS rows,
  min(Number) = 0 AND max(Number) = count(*) - 1 AND min(_seq - Number) = max(_seq - Number)
    AND bool_and(Key = 'key-' || Number // 1000) AS is_whole
FROM Test.Load GROUP BY ALL ORDER BY source, min(_seq)
"""


@pytest.fixture(scope="module")
def producer(module_tailrace):
    return module_tailrace.compile_producer(PRODUCER, SCHEMA)


class Load:
    """Producers that can be killed and started again, and the checks of what they logged."""

    def __init__(self, tailrace, program, sources):
        tailrace.deploy(SCHEMA)
        tailrace.configure(
            ONLY_INGESTION + '[ingest]\ncheckpoint_interval = "30ms"\nrescan_interval = "30ms"\n'
        )
        self.tailrace = tailrace
        self.program = program
        self.runs = {}
        self.running = {}
        self.seen = {}
        for source in sources:
            self.start(source)

    def start(self, source):
        run = len(self.runs)
        started = self.tailrace.start(source, run, program=self.program, stdin=subprocess.PIPE)
        self.runs[source, run] = self.running[source] = started

    @staticmethod
    def flushed(producer):
        lines = producer.output().split("\n")[:-1]
        return int(lines[-1]) if lines else 0

    def pass_time(self, rows):
        """Waits for a producer to log about this many more rows."""
        producer = next(iter(self.running.values()))
        goal = self.flushed(producer) + rows
        wait_until(lambda: self.flushed(producer) >= goal, "the producer")

    def query(self):
        rows = self.tailrace.sql(RUNS)
        found = {(source, run): count for source, run, count, _ in rows}
        assert all(is_whole for *_, is_whole in rows), rows
        assert list(found) == sorted(found)
        assert all(count % TRANSACTION_ROWS == 0 for count in found.values()), rows
        assert all(found.get(run, 0) >= count for run, count in self.seen.items()), self.seen
        self.seen = found

    def finish(self):
        for producer in self.running.values():
            producer.process.stdin.close()
            producer.wait()
        self.tailrace.run("ingest")
        self.query()
        for run, producer in self.runs.items():
            extra = self.seen.get(run, 0) - self.flushed(producer)
            assert extra == 0 if producer.process.returncode == 0 else extra >= 0
        keyed = "SELECT count(*) FROM Test.Load WHERE Key = 'key-3'"
        assert self.tailrace.value(keyed) == self.tailrace.value(keyed, "--no-index") > 0
        self.tailrace.run("verify", "Test.Load", "2024-01-02")
        self.tailrace.run("status")


def serve_until_rows_arrive(tailrace):
    """Starts a daemon, and returns when it has published rows."""

    def published():
        return [path.stat().st_mtime_ns for path in tailrace.root.glob("intraday/**/visible-*")]

    before = published()
    daemon = tailrace.serve()
    wait_until(lambda: daemon.process.poll() is not None or published() != before, "rows")
    assert daemon.process.poll() is None, daemon.output()
    return daemon


def test_fifty_kills_of_the_daemon_under_load_lose_and_repeat_nothing(tailrace, producer):
    chance = random.Random(1)
    load = Load(tailrace, producer, ["a", "b", "c"])
    for kill in range(50):
        # Every fifth may die while it is still starting.
        daemon = tailrace.serve() if kill % 5 == 4 else serve_until_rows_arrive(tailrace)
        load.pass_time(chance.randrange(6000))
        daemon.kill()
        if kill % 10 == 0:
            load.query()
    load.finish()


def test_queries_see_whole_transactions_and_never_fewer_while_all_are_killed(tailrace, producer):
    chance = random.Random(2)
    load = Load(tailrace, producer, ["a", "b"])
    daemon = serve_until_rows_arrive(tailrace)
    done = Event()
    answers = []

    def keep_querying():
        while not done.is_set():
            load.query()
            answers.append(load.seen)

    with ThreadPoolExecutor() as pool:
        queries = pool.submit(keep_querying)
        try:
            kills = 0
            while (kills < 30 or len(answers) < 10) and not queries.done():
                load.pass_time(chance.randrange(8000))
                victim = chance.choice(["a", "b", "daemon"])
                kills += 1
                if victim == "daemon":
                    daemon.kill()
                    daemon = serve_until_rows_arrive(tailrace)
                else:
                    load.running[victim].kill()
                    load.start(victim)
        finally:
            done.set()
        queries.result()
    assert answers[0] != answers[-1]
    load.finish()


@pytest.mark.slow
def test_ten_thousand_logs_in_a_thousand_live_locations_need_few_descriptors(tailrace, producer):
    few = limited(resource.RLIMIT_NOFILE, 256)
    tailrace.deploy(SCHEMA)
    tailrace.configure(ONLY_INGESTION)
    daemon = tailrace.serve(**few)
    tailrace.start(program=producer, stdin=subprocess.PIPE).wait_for_output("written")
    assert len(list(tailrace.root.glob("logs/Test.*"))) == 10_000
    tailrace.wait_for_rows("Test.Load", 10_000)
    whole = "SELECT count(*), count(DISTINCT _source) FROM Test.Load WHERE Number = _seq"
    answer = tailrace.run("sql", whole, "--format", "csv", **few).stdout
    assert answer.splitlines()[1] == "10000,1000"
    daemon.stop()
    assert "Too many open files" not in daemon.output()
    assert {each["durable_rows"] for each in locations(tailrace).values()} == {10}
