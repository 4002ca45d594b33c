"""Past a limit, a clear refusal; short of one, no wrapping. All within 1 GiB of memory."""

import resource
import shutil

import pyarrow.parquet as pq
import pytest
from fault_tables import limited

from harness import cmake_setting, table_xml

# A sanitizer maps terabytes for itself.
IS_SANITIZED = "-fsanitize" in cmake_setting("CMAKE_CXX_FLAGS")
CAPPED = {} if IS_SANITIZED else limited(resource.RLIMIT_DATA, 1 << 30)


def with_setter(setter):
    listener = f'<Listener logFormat="1"><Column name="N" dbSetter="{setter}"/></Listener>'
    return table_xml("Test.T", "Date:String:Partitioning N:long", listener)


def with_columns(count):
    names = " ".join(f"C{number}:int" for number in range(count))
    return table_xml("Test.T", f"Date:String:Partitioning {names}")


SCHEMAS_PAST_A_LIMIT = {
    "size": (lambda: with_columns(1) + " " * (5 << 20), "limit"),
    "tags": (lambda: "<Table>" + "<a/>" * 200_000 + "</Table>", "100,000 tags"),
    "columns": (lambda: with_columns(4097), "4096 columns"),
    "table name": (lambda: with_columns(1).replace('"T"', f'"{"T" * 65}"'), "64 bytes"),
    "column name": (lambda: with_columns(1).replace("C0", "C" * 201), "200 letters"),
    "expression depth": (lambda: with_setter("(" * 400 + "N" + ")" * 400), "64"),
    "expression length": (lambda: with_setter("N" + " + N" * 100_000), "tokens"),
}


@pytest.mark.parametrize("limit", SCHEMAS_PAST_A_LIMIT)
def test_a_schema_past_a_limit_is_refused(tailrace, limit):
    make, words = SCHEMAS_PAST_A_LIMIT[limit]
    message = tailrace.fails("schema", "deploy", tailrace.file("t.schema", make()), **CAPPED)
    assert "t.schema" in message and words in message
    assert not list(tailrace.root.glob("schemas/*"))


def test_deeply_nested_elements_in_a_schema_are_passed_over_with_a_warning(tailrace):
    nest = "<Nest>" * 40_000 + "</Nest>" * 40_000
    schema = tailrace.file("t.schema", table_xml("Test.T", "Date:String:Partitioning N:int", nest))
    assert "Nest" in tailrace.run("schema", "check", schema, **CAPPED).stderr


def test_a_long_string_is_kept_and_a_longer_one_or_a_long_name_is_refused(tailrace):
    tailrace.deploy(table_xml("Test.T", "Date:String:Partitioning Text:String"))

    def write(megabytes, source="feed", status=0):
        csv = "Text\n" + "x" * (megabytes << 20) + "y\n"
        return tailrace.write("Test.T", csv, source, "day", status=status, **CAPPED).stderr

    assert "32 MiB" in write(70, status=1)
    assert "limit of 220" in write(0, source="s" * 300, status=1)
    write(31)
    tailrace.run("ingest", **CAPPED)
    assert tailrace.sql("SELECT strlen(Text) FROM Test.T") == [((31 << 20) + 1,)]


# Writes the same batch of one column again and again, as a single transaction.
BULK_PRODUCER = r"""
#include "Test.T.logger.hpp"

int main(int, char** arguments) {
  using namespace tailrace::binlog;
  LogFileOptions options;
  options.source = "feed";
  TableWriter writer(loggers::Test::TLogger::description(), options);
  ColumnBuffer column(writer.description().layout.columns[0].type);
  for (int row = 0; row < 65536; ++row) {
    if (column.type().is_text()) {
      column.push<std::string_view>(std::to_string(100000 + row) + std::string(250, 'x'));
    } else {
      column.push(static_cast<std::int8_t>(row % 2));
    }
  }
  for (long batch = std::atol(arguments[1]); batch > 0; --batch) {
    writer.add({"day"}, {column.view()}, column.rows(), Transaction::more);
    writer.flush();
  }
  writer.commit();
  writer.close();
}
"""


@pytest.fixture
def bulk(tailrace):
    """Takes in a table of one column, and frees its gigabytes afterwards."""

    def load(data_type, batches):
        schema = table_xml("Test.T", f"Date:String:Partitioning V:{data_type}")
        tailrace.deploy(schema)
        program = tailrace.compile_producer(BULK_PRODUCER, schema, flags=["-O1"])
        tailrace.run(batches, program=program)
        tailrace.run("ingest", **CAPPED)
        shutil.rmtree(tailrace.root / "logs")
        return batches * 65536

    yield load
    shutil.rmtree(tailrace.root)


@pytest.mark.slow
def test_a_column_and_a_transaction_of_more_than_4_gib_work(tailrace, bulk):
    rows = bulk("String", 260)
    totals = "SELECT count(*) AS rows, sum(strlen(V))::BIGINT AS bytes FROM Test.T"
    last = f"SELECT left(V, 7) FROM Test.T WHERE _seq = {rows - 1}"
    assert rows * 256 > 1 << 32
    assert tailrace.sql(totals) == [(rows, rows * 256)]
    assert tailrace.value(last) == "165535x"
    tailrace.run("merge", "Test.T", "day")
    assert tailrace.sql(totals.replace("Test.T", "historical('Test.T')")) == [(rows, rows * 256)]


@pytest.mark.slow
def test_a_partition_of_more_than_two_billion_rows_works(tailrace, bulk):
    rows = bulk("byte", 32769)
    assert rows > 1 << 31
    assert tailrace.value("SELECT count(*) FROM Test.T") == rows
    last = f"SELECT _seq, V FROM Test.T WHERE _seq >= {rows - 2} ORDER BY _seq"
    assert tailrace.sql(last) == [(rows - 2, 0), (rows - 1, 1)]
    assert f"merged {rows} rows" in tailrace.run("merge", "Test.T", "day").stdout
    merged = "historical('Test.T')"
    assert tailrace.value(f"SELECT count(*) FROM {merged}") == rows
    assert tailrace.sql(last.replace("Test.T", merged)) == [(rows - 2, 0), (rows - 1, 1)]
    [file] = tailrace.root.glob("historical/**/*.parquet")
    assert pq.read_metadata(file).num_rows == rows
