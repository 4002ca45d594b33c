"""Schemas that change while rows arrive, and rows stored under earlier versions."""

import json
import subprocess

from harness import import_state, partition_index, table_xml, wait_until

START = "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping"


def version(columns, extra=""):
    return table_xml("Market.Trades", f"{START} {columns}", extra)


def test_old_rows_read_correctly_in_both_tiers(tailrace):
    def load(day, header, cells):
        tailrace.load(
            "Market.Trades", f"Timestamp,Sym,{header}\n2024-01-0{day}T10:00:00Z,A,{cells}\n"
        )

    tailrace.deploy(version("Size:int Price:float Fee:BigDecimal(4,2) Note:String Lots:short[]"))
    for day in (1, 2):
        load(day, "Size,Price,Fee,Note,Lots", f'{day},0.5,1.25,gone,"[1,2]"')
    tailrace.run("merge", "Market.Trades", "2024-01-01")
    renamed = '<Column name="Shares" dataType="long" renamedFrom="Size"/>'
    later = "Lots:long[] Fee:BigDecimal(20,4) Price:double"
    tailrace.deploy(version(later, renamed))
    result = tailrace.deploy(version(f"{later} Size:Boolean Note:String", renamed))
    assert "this Note is not the column of that name in version 1" in result.stderr
    load(1, "Shares,Price,Fee,Size,Note,Lots", "5000000000,0.1,0.0001,true,new,[]")

    query = (
        "SELECT Shares, Price, Fee::VARCHAR AS f, Size, Note, Lots FROM Market.Trades ORDER BY 1"
    )
    expected = [
        (1, 0.5, "1.2500", None, None, [1, 2]),
        (2, 0.5, "1.2500", None, None, [1, 2]),
        (5_000_000_000, 0.1, "0.0001", True, "new", []),
    ]
    assert tailrace.sql(query) == expected
    assert tailrace.sql("SELECT Shares FROM Market.Trades WHERE Fee > 1 AND Shares < 2") == [(1,)]
    tailrace.run("merge", "Market.Trades")
    assert tailrace.sql(query) == expected


PRODUCER = """
#include <poll.h>

#include "Market.Trades.logger.hpp"

// Logs until standard input ends, and prints how many rows that was.
int main(int, char** arguments) {
  tailrace::LoggerOptions options;
  options.source = arguments[1];
  loggers::Market::TradesLogger logger(options);
  const std::chrono::system_clock::time_point time(std::chrono::hours(473'380));
  int rows = 0;
  for (pollfd input{0, POLLIN, 0}; rows == 0 || ::poll(&input, 1, 2) == 0;) {
    for (int i = 0; i < 20; ++i, ++rows) {
      logger.log(time, rows % 2 == 0 ? "A" : "B", VALUES);
    }
  }
  std::printf("%d", rows);
}
"""


def test_a_schema_changes_under_load_without_losing_a_row(tailrace):
    first = version("Number:int Note:String", '<LogFormat version="1"/>')
    renamed = '<Column name="Serial" dataType="long" renamedFrom="Number"/>'
    second = version("Price:double Note:String", renamed + '<LogFormat version="2"/>')
    old = tailrace.compile_producer(PRODUCER.replace("VALUES", 'rows, "x"'), first, name="old")
    new = tailrace.compile_producer(
        PRODUCER.replace("VALUES", '1.5, "y", rows'), second, name="new"
    )

    def count(source):
        return tailrace.value(f"SELECT count(*) FROM Market.Trades WHERE _source = '{source}'")

    def wait_for_cause(text):
        def shown():
            report = json.loads(tailrace.run("status", "--json", status=None).stdout)
            return any(text in location["cause"] for location in report["locations"])

        wait_until(shown, text)

    def deploy_and_see_rows(schema, *sources):
        tailrace.deploy(schema)
        for source in sources:
            seen = count(source)
            wait_until(lambda: count(source) > seen, f"more rows from {source}")  # noqa: B023

    daemon = tailrace.serve()
    producers = {"old": tailrace.start("old", program=old, stdin=subprocess.PIPE)}
    wait_for_cause("the table Market.Trades is not deployed")
    deploy_and_see_rows(first, "old")
    producers["new"] = tailrace.start("new", program=new, stdin=subprocess.PIPE)
    wait_for_cause("log format 2 of Market.Trades is not deployed")
    deploy_and_see_rows(second.replace('"double"', '"float"'), "old")
    wait_for_cause("column 3 is Price (double) in the log and Price (float) in version 2")
    deploy_and_see_rows(second, "old", "new")
    tailrace.run("merge", "Market.Trades", "2024-01-02")
    index = partition_index("Sym,Price")
    deploy_and_see_rows(version("Price:double", renamed + index), "old", "new")

    totals = {}
    for source, producer in producers.items():
        producer.process.stdin.close()
        producer.wait()
        totals[source] = int(producer.output())
    tailrace.wait_for_rows("Market.Trades", sum(totals.values()))
    assert tailrace.sql(
        "SELECT _source, count(*) FILTER (Serial = _seq), count(Price) FROM Market.Trades "
        "GROUP BY 1 ORDER BY 1"
    ) == [("new", totals["new"], totals["new"]), ("old", totals["old"], 0)]
    assert tailrace.sql(
        "SELECT InternalPartition, Sym, Price FROM Market.TradesIndex ORDER BY ALL"
    ) == [
        ("new", "A", 1.5),
        ("new", "B", 1.5),
        ("old", "A", None),
        ("old", "B", None),
    ]
    daemon.stop()


def test_changing_import_states_rebuilds_them_from_the_rows(tailrace):
    def deploy(index_keys, last_by_keys):
        states = partition_index(index_keys) if index_keys else ""
        states += import_state("io.deephaven.CoreLastByTableImportState", last_by_keys)
        tailrace.deploy(version("Size:int", states + import_state("ImportStateRowCounter", "")))
        tailrace.run("ingest")

    deploy("", "Sym")
    rows = [("A", 1), ("B", 1), ("A", 2)]
    csv = "".join(f"2024-01-02T10:00:00Z,{sym},{size}\n" for sym, size in rows)
    tailrace.load("Market.Trades", "Timestamp,Sym,Size\n" + csv)
    deploy("Sym", "Sym")
    assert tailrace.sql("SELECT Sym FROM Market.TradesIndex ORDER BY 1") == [("A",), ("B",)]
    deploy("Size", "Size")
    assert tailrace.sql("SELECT Size FROM Market.TradesIndex ORDER BY 1") == [(1,), (2,)]
    deploy("", "Size")
    assert "TradesIndex" in tailrace.fails("sql", "FROM Market.TradesIndex")
    assert tailrace.value("SELECT count(*) FROM Market.Trades WHERE Size = 1") == 2


def test_a_setter_that_overflows_stops_its_location_until_it_is_mended(tailrace):
    def with_setter(call):
        return version("", f'<Listener><Column name="Timestamp" dbSetter="{call}"/></Listener>')

    source = """
        #include "Market.Trades.logger.hpp"
        int main() {
          tailrace::LoggerOptions options;
          options.source = "feed";
          options.partition = {"p"};
          loggers::Market::TradesLogger(options).log(1'381'239'000'000'000);
        }
    """
    wrong = with_setter("millisToTime(Timestamp + 1)")
    tailrace.run(program=tailrace.compile_producer(source, wrong))
    tailrace.deploy(wrong)
    tailrace.run("ingest", status=1)
    assert "cannot fill Timestamp: the time" in tailrace.run("status", status=1).stdout
    tailrace.deploy(with_setter("microsToTime(Timestamp + 1)"))
    tailrace.run("ingest")
    assert tailrace.value("SELECT Timestamp FROM Market.Trades") == "2013-10-08T13:30:00.000001Z"
