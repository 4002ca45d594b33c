"""Every way to install Tailrace, tried from outside the checkout. scripts/try-installs runs it."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BIN, CACHE, CHECKOUT, Tailrace, cmake_setting, run, table_xml, wait_until

pytestmark = pytest.mark.slow
builds_everything = pytest.mark.skipif(
    "TAILRACE_TRY_ALL_INSTALLS" not in os.environ,
    reason="it builds the whole product again; scripts/try-installs runs it",
)
# The distribution's compiler, CMake and libraries, and nothing of ./dev's.
PLAIN = {"PATH": "/usr/bin:/bin", "CCACHE_DIR": str(CACHE / "ccache")}
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(feed CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS "-Wall -Wextra -Werror -fno-rtti -DFLAG_OF_THE_FEED")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
{}
add_executable(other other.cpp)
"""
FEED = """
#include "Market.Trades.logger.hpp"
static_assert(__cplusplus == 201703L);

int main() {
  tailrace::LoggerOptions options;
  options.source = "feed";
  market::TradesLogger trades(options);
  const std::chrono::system_clock::time_point late_evening(std::chrono::seconds(1381197600));
  for (int size = 1; size <= 100; ++size) {
    trades.log(late_evening, "AIG", 49.5, size, std::nullopt);
  }
}
"""


def documented_cmake(first_command):
    blocks = re.findall(r"```cmake\n(.*?)```", (CHECKOUT / "docs/installing.md").read_text(), re.S)
    return next(block for block in blocks if block.startswith(first_command))


def build_feed(tailrace, lines, *settings):
    """Builds a producer's project with the distribution's tools, and returns its program."""
    tailrace.file("feed/CMakeLists.txt", PROJECT.format(lines))
    tailrace.file("feed/feed.cpp", FEED)
    tailrace.file("feed/other.cpp", "int main() {}")
    shutil.copy(CHECKOUT / "examples/schemas/Market.Trades.schema", tailrace.folder / "feed")
    out = tailrace.folder / "feed/out"
    run("cmake", "-S", out.parent, "-B", out, *settings, env=PLAIN)
    run("cmake", "--build", out, env=PLAIN)
    assert not re.search("arrow|duckdb|fmt|pugi|tailrace/", run("ldd", out / "feed").stdout)
    return out / "feed"


def run_main_job(tailrace, feed, program):
    """Logger, daemon, a query by Flight and a merge, with nothing but `program`'s installation."""
    tailrace.env = PLAIN | {"TAILRACE_ROOT": str(tailrace.root)}

    def command(*arguments):
        return tailrace.run(*arguments, program=program).stdout

    def totals(table):
        query = f"SELECT Date, sum(Size) AS Size FROM {table} GROUP BY Date"
        return command("sql", query, "--server", "local", "--format", "csv")

    command("schema", "deploy", "feed/Market.Trades.schema")
    tailrace.configure("[history]\nenabled = false")
    daemon = tailrace.serve(program=program)
    tailrace.endpoint("flight")
    tailrace.run(program=feed)
    expected = "Date,Size\n2013-10-07,5050\n"
    wait_until(lambda: totals("Market.Trades") == expected, "the feed's rows")
    assert "merged 100 rows" in command("merge", "Market.Trades")
    assert totals("historical('Market.Trades')") == expected
    mapped = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    daemon.stop()
    return set(re.findall(r" (/\S+\.so\S*)$", mapped, re.MULTILINE))


def try_installation(tailrace, prefix):
    feed = build_feed(tailrace, documented_cmake("find_package"), f"-DCMAKE_PREFIX_PATH={prefix}")
    libraries = run_main_job(tailrace, feed, prefix / "bin/tailrace")
    own = (f"{prefix}/", f"{tailrace.root}/", "/usr/lib", "/lib")
    assert [library for library in libraries if not library.startswith(own)] == []
    # It compiles listeners with its own compiler, and not the one that built it.
    [compiler] = [*prefix.glob("bin/g++"), *prefix.glob("libexec/tailrace/bin/g++")]
    compiler.unlink()
    compiler.symlink_to("/bin/false")
    other = tailrace.file("b.schema", table_xml("A.B", "Date:String:Partitioning N:int"))
    assert str(compiler) in tailrace.fails(
        "schema", "deploy", other, program=prefix / "bin/tailrace"
    )
    assert (prefix / "share/tailrace/config/tailrace.service").is_file()
    assert "tailrace-ship" in run(prefix / "bin/tailrace-ship", "--version", env=PLAIN).stdout
    shutil.rmtree(prefix)


@pytest.fixture(scope="module")
def git_url(repository):
    return repository.as_uri()


@pytest.fixture(scope="module")
def fetched(git_url, tmp_path_factory):
    """A producer's project that has fetched Tailrace and been built, and its program."""
    with Tailrace(tmp_path_factory.mktemp("fetched")) as tailrace:
        lines = documented_cmake("include(FetchContent)").replace("TAILRACE_GIT_URL", git_url)
        launcher = cmake_setting("CMAKE_CXX_COMPILER_LAUNCHER")
        yield tailrace, build_feed(tailrace, lines, f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}")


def generator_folder(fetched):
    return fetched[1].parent / "_deps/tailrace-build/generator"


def test_fetch_content_gives_a_logger_that_the_daemon_reads(fetched):
    run_main_job(*fetched, BIN / "tailrace")


def test_fetch_content_keeps_the_two_builds_apart(fetched):
    commands = (fetched[1].parent / "compile_commands.json").read_text()
    assert sorted(re.findall(r'"file": ".*/(.*)"', commands)) == ["feed.cpp", "other.cpp"]
    assert set(re.findall(r" -(?:std|O|m|f|W)\S*", commands)) == {
        *(" -std=c++17", " -Wall", " -Wextra", " -Werror", " -fno-rtti")
    }
    generator = generator_folder(fetched)
    assert "FLAG_OF_THE_FEED" not in (generator / "compile_commands.json").read_text()
    assert not re.search("(?i)arrow|duckdb|boost", (generator / "CMakeCache.txt").read_text())
    assert [program.name for program in (generator / "bin").iterdir()] == ["tailrace-codegen"]


def test_a_second_build_of_the_producer_compiles_nothing(fetched):
    again = run("cmake", "--build", fetched[1].parent, env=PLAIN).stdout
    assert not re.search("Building|Generating", again)


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Europe/London", "Australia/Lord_Howe", "Japan", "Etc/GMT+5"]
)
def test_the_generator_alone_writes_the_loggers_of_the_product(fetched, tailrace, zone):
    schema = table_xml("A.B", "Date:String:Partitioning At:DateTime", timeZone=zone)
    files = [tailrace.file("b.schema", schema), CHECKOUT / "tests/e2e/loggers/Shop.Orders.schema"]
    tailrace.run(*files, "--out", "whole", program="tailrace-codegen")
    tailrace.run(
        *files, "--out", "alone", program=generator_folder(fetched) / "bin/tailrace-codegen"
    )
    run("diff", "--recursive", "--exclude=xxhash.h", "whole", "alone", cwd=tailrace.folder)


def test_the_generator_alone_refuses_an_unknown_zone(fetched, tailrace):
    schema = table_xml("A.B", "Date:String:Partitioning At:DateTime", timeZone="Europe/Londn")
    arguments = [tailrace.file("b.schema", schema), "--out", "out"]
    program = generator_folder(fetched) / "bin/tailrace-codegen"
    assert "did you mean Europe/London" in tailrace.fails(*arguments, program=program)


def test_the_generator_alone_installs_for_find_package(fetched, tailrace):
    run(
        "cmake",
        "--install",
        generator_folder(fetched),
        "--prefix",
        tailrace.folder / "a",
        env=PLAIN,
    )
    moved = (tailrace.folder / "a").rename(tailrace.folder / "b c")
    feed = build_feed(tailrace, documented_cmake("find_package"), f"-DCMAKE_PREFIX_PATH={moved}")
    tailrace.run(program=feed)
    assert list(tailrace.root.glob("logs/Market.Trades.feed.2013-10-07.*"))


def test_fetch_content_builds_no_generator_when_given_one(git_url, tailrace):
    lines = documented_cmake("include(FetchContent)").replace("TAILRACE_GIT_URL", git_url)
    feed = build_feed(tailrace, lines, f"-DTAILRACE_CODEGEN={BIN}/tailrace-codegen")
    assert not generator_folder((tailrace, feed)).exists()


def test_a_missing_library_is_named_with_its_package(tmp_path):
    settings = ["-DTAILRACE_GENERATOR_ONLY=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_pugixml=ON"]
    message = run("cmake", "-S", CHECKOUT, "-B", tmp_path, *settings, env=PLAIN, status=1).stderr
    assert "without: pugixml." in message
    assert "libpugixml-dev" in message


def test_dev_install(tailrace):
    for _ in range(2):
        run(CHECKOUT / "dev", "install", "prefix", cwd=tailrace.folder)
    try_installation(tailrace, tailrace.folder / "prefix")


@builds_everything
def test_a_clone_installs_a_product_that_outlives_it(git_url, tailrace):
    clone = tailrace.folder / "clone"
    run("git", "clone", git_url, clone)
    run(clone / "dev", "install", "prefix", cwd=tailrace.folder, timeout=None)
    shutil.rmtree(clone)
    try_installation(tailrace, tailrace.folder / "prefix")


@builds_everything
def test_the_conda_package(git_url, tailrace):
    clone, prefix = tailrace.folder / "clone", tailrace.folder / "prefix"
    run("git", "clone", git_url, clone)
    run(clone / "dev", "package", "channel", cwd=tailrace.folder, timeout=None)
    shutil.rmtree(clone)
    installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    run(
        *(installer or CACHE / "micromamba", "create", "--yes", "--prefix", prefix),
        *(
            "--override-channels",
            "-c",
            tailrace.folder / "channel",
            "-c",
            "conda-forge",
            "tailrace",
        ),
    )
    try_installation(tailrace, prefix)
