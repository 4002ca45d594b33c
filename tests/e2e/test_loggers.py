"""Generated loggers as a producer meets them: setters, compilers, CMake and published schemas."""

import os
import shutil
from pathlib import Path

import pytest

from harness import BIN, CACHE, CHECKOUT, cmake_setting, run, table_xml

HERE = Path(__file__).parent / "loggers"
SCHEMA = HERE / "Shop.Orders.schema"
PRODUCER = (HERE / "producer.cpp.in").read_text()
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


def test_setters_of_every_dialect_fill_one_table(tailrace):
    errors = tailrace.run(program=tailrace.compile_producer(PRODUCER, SCHEMA)).stdout.splitlines()
    assert "out of range for a column of type int" in errors[0]
    assert "more digits than BigDecimal(12,4)" in errors[1]
    assert "outside the years 1677 to 2262" in errors[2]
    assert tailrace.deploy(SCHEMA).stderr == ""
    tailrace.run("ingest")
    start = 1_381_266_000 * 10**9
    owner = "a name too long for a short string#3x100"
    assert tailrace.sql(
        "SELECT Date, epoch_ns(Timestamp), Sym, Size, Price::VARCHAR AS p, Bids, Note "
        "FROM Shop.Orders ORDER BY _source, Date, Size"
    ) == [
        ("2013-10-07", start - 10**6, "AIG", 300, "49.5000", [], owner),
        ("2013-10-08", start, "F", -2, "-0.0100", [1.5, 2.5], '");//??/'),
        ("2013-10-08", start, None, 100, None, [2.5], None),
        ("2013-10-08", start, None, None, None, [], None),
        ("2013-10-08", start, "IBM", 7, "1.5000", None, "desk 4"),
        ("2013-10-08", start, None, None, "3.0000", None, "desk 4"),
    ]


def find_compiler(name):
    installed = sorted((CACHE / "lint/bin").glob(f"{name}*"))
    compiler = shutil.which(name, path=os.defpath) or next(iter(installed), None)
    return compiler or pytest.skip(f"there is no {name} besides the build's compiler")


@pytest.mark.parametrize(("name", "flags"), [("g++", ["-O2"]), ("clang++", ["-fsyntax-only"])])
def test_the_generated_folder_alone_compiles_without_warnings(tailrace, name, flags):
    tailrace.run(SCHEMA, "--out", "generated", program="tailrace-codegen")
    tailrace.file("producer.cpp", PRODUCER)
    command = [find_compiler(name), "-std=c++17", *WARNINGS, *flags, "-Igenerated", "-pthread"]
    run(*command, "producer.cpp", cwd=tailrace.folder)


def test_a_value_that_needs_a_guess_does_not_compile(tailrace):
    source = """
        #include "A.B.logger.hpp"
        void f(loggers::A::BLogger& logger) { logger.log(1381266000, 1.5, 7); }
    """
    schema = table_xml("A.B", "Date:String:Partitioning At:DateTime Size:int Sym:String")
    message = tailrace.compile_producer(source, schema, status=1)
    assert "the unit of a number is never guessed" in message
    assert "this column takes an integer" in message
    assert "a String takes text" in message


@pytest.mark.slow
def test_cmake_generates_loggers_again_when_a_schema_changes(tailrace):
    def build_and_run(columns):
        tailrace.file(
            "app/my schemas/b.schema", table_xml("A.B", columns, storageType="SplayedOnDisk")
        )
        run(cmake_setting("CMAKE_COMMAND"), "--build", "out", cwd=tailrace.folder)
        return tailrace.run(program=tailrace.folder / "out/app").stdout

    tailrace.file(
        "app/CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.16)
        project(app CXX)
        include({CHECKOUT}/cmake/tailrace_add_logger.cmake)
        add_executable(app app.cpp)
        target_link_libraries(app m)
        tailrace_add_logger(app "my schemas/b.schema")
        """,
    )
    tailrace.file(
        "app/app.cpp",
        """
        #include "A.B.logger.hpp"
        int main() { std::printf("%zu", loggers::A::BLogger::description().layout.columns.size()); }
        """,
    )
    settings = [
        f"-D{name}={cmake_setting(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")
    ]
    run(
        *(cmake_setting("CMAKE_COMMAND"), "-S", "app", "-B", "out", *settings),
        *("-G", cmake_setting("CMAKE_GENERATOR"), f"-DCMAKE_PROGRAM_PATH={BIN}"),
        cwd=tailrace.folder,
    )
    assert build_and_run("X:int") == "1"
    assert build_and_run("X:int Y:int") == "2"


PUBLISHED = """
#include "BookStates.FlatBook.logger.hpp"
#include "DbInternal.ProcessEventLog.logger.hpp"
#include "DbInternal.ProcessEventLogIndex.logger.hpp"
#include "Ise.Quotes.logger.hpp"
#include "Korea.Securities.logger.hpp"
#include "MarketData.Trades.logger.hpp"
#include "MyNamespace.MyTableName.logger.hpp"

struct ArrayTuple {
  std::string getElement(int i) const { return std::to_string(i); }
};

int main() {
  const std::chrono::system_clock::time_point t(std::chrono::nanoseconds(1381239000123456789));
  tailrace::LoggerOptions options;
  options.source = "feed";
  loggers::BookStates::FlatBookLogger(options).log(t, t, std::nullopt, 1, 2, "A", 3.5, 4, t);
  loggers::Korea::SecuritiesLogger(options).log(1, 2, "A", "B", t);
  com::illumon::iris::intraday::gen::marketdata::TradesLogger(options).log(t, "A", 1.5, 2);
  options.partition = {"2013-10-08"};
  loggers::Ise::QuotesLogger(options).log("A", 1, 2.5);
  loggers::MyNamespace::MyTableNameLogger(options).log("host", 7);
  loggers::DbInternal::ProcessEventLogLogger(options).log("p", "id", "me", std::nullopt, "text");
  options.directory = "elsewhere";
  com::illumon::iris::db::gen::ProcessEventLogIndexLogger(options).log("x", ArrayTuple());
}
"""


def test_published_schemas_deploy_unchanged_and_round_trip_rows(tailrace, shared_data):
    keys = ["Process", "ProcessInfoId", "AuthenticatedUser", "EffectiveUser"]
    base = table_xml(
        "DbInternal.ProcessEventLog",
        "Date:String:Partitioning " + " ".join(f"{name}:String" for name in [*keys, "Entry"]),
        f"""<LoggerListener logFormat="2"><ImportState stateUpdateCall="newRow({",".join(keys)})"
            importStateType="com.illumon.ImportStatePartitionIndex"/></LoggerListener>""",
    )
    tailrace.run(program=tailrace.compile_producer(PUBLISHED, shared_data / "schemas", base))
    assert tailrace.deploy(shared_data / "schemas", base).stderr == ""
    tailrace.run("ingest")

    [log] = (tailrace.folder / "elsewhere").glob("Db*")
    assert "x,0,1,2,3" in tailrace.run("log", "cat", log).stdout
    day, t = "2013-10-08", "2013-10-08T13:30:00.123456789Z"
    expected = {
        "BookStates.FlatBook": (day, t, t, None, 1, 2, "A", 3.5, 4, t),
        "Korea.Securities": (1, 2, "A", "B", t),
        "MarketData.Trades": (day, t, "A", 1.5, 2),
        "Ise.Quotes": (day, "A", 1, 2.5),
        "MyNamespace.MyTableName": (day, "host", 7),
        "DbInternal.ProcessEventLog": (day, "p", "id", "me", None, "text"),
    }
    for table, row in expected.items():
        assert tailrace.sql(f"FROM {table}") == [row]
        tailrace.run("merge", table)
        assert tailrace.sql(f"FROM historical('{table}')") == [row]
    assert tailrace.sql("FROM DbInternal.ProcessEventLogIndex") == [
        (day, "feed", "p", "id", "me", None)
    ]
