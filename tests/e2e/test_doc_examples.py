"""The code in the pages of docs/ works as printed, on the files of examples/."""

import re
import shutil

import pytest

from harness import BIN, CHECKOUT, cmake_setting, run, table_xml

PAGES = ["analytics", "clients", "configuration", "history", "importing", "indexes", "loggers"]
PAGES += ["monitoring", "schemas", "setters", "shipping", "sql"]
# These change the host, need another one or a download, or never end. Other tests cover the last.
NOT_RUN = re.compile(r"sudo |--server grpc|deephaven|--watch|tailrace follow")
HEADER = "Timestamp,Sym,Price,Size,Condition\n"
FILES = {
    "extra-symbols-1.csv": HEADER + "2013-10-07 10:00,GE,24,1,\n2013-10-07 10:01,GE,25,1,\n",
    "extra-symbols-2.csv": HEADER + "2013-10-08 10:00,GE,26,1,\n",
    "corrected.csv": HEADER + "2013-10-07 10:00,AIG,49.4,100,\n",
    "bin/my-feed": f"#!/bin/sh\nprintf '{HEADER}2013-10-09 10:00,GE,26,1,\\n'\n",
}
# The table that a page's fragments of XML are put into.
COLUMNS = (
    "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Exchange:String Price:double "
    "Size:int Desk:String Host:String Process:String ProcessInfoId:String"
)


def blocks(page, *languages):
    text = (CHECKOUT / "docs" / f"{page}.md").read_text()
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [code for language, code in found if language in languages]


def each_block(language):
    return [
        pytest.param(page, code, id=f"{page}-{number}")
        for page in PAGES
        for number, code in enumerate(blocks(page, language))
    ]


def commands(block):
    """Each command, and the lines that the page says it prints."""
    if not block.startswith("$ "):
        return [(line, []) for line in block.splitlines()]
    found = []
    for line in block.splitlines():
        if line.startswith("$ "):
            found.append([line[2:], []])
        elif found[-1][0].count('"') % 2:
            found[-1][0] += "\n" + line
        else:
            found[-1][1].append(line)
    return found


@pytest.fixture
def reader(tailrace):
    """Is in a copy of the checkout's examples, with the default root."""
    shutil.copytree(CHECKOUT / "examples", tailrace.folder / "examples")
    for name, content in FILES.items():
        tailrace.file(name, content).chmod(0o755)
    compilers = cmake_setting("CMAKE_CXX_COMPILER").rpartition("/")[0]
    tailrace.env["PATH"] = f"{BIN}:{tailrace.folder}/bin:{compilers}:{tailrace.env['PATH']}"
    tailrace.root = tailrace.folder / "tailrace-data"
    del tailrace.env["TAILRACE_ROOT"]
    return tailrace


def add_examples(reader):
    reader.run("schema", "deploy", "examples/schemas")
    reader.run("import", "Market.Trades", "examples/trades.csv")


def serve(reader):
    reader.file("tailrace-data/tailrace.toml", "[history]\nenabled = false")
    reader.serve()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "console")])
def test_commands_run_and_print_what_is_shown(reader, page):
    if page != "importing":
        add_examples(reader)
    if page == "indexes":
        reader.run("merge", "Market.Trades")
    if page == "loggers":
        reader.file("feed.cpp", blocks(page, "cpp")[0])
    if page == "monitoring":
        serve(reader)
    for block in blocks(page, "sh", "console"):
        for command, shown in commands(block):
            if NOT_RUN.search(command):
                continue
            if "http://" in command:
                command = command.replace("http://127.0.0.1:7460", reader.endpoint("http"))
                shown = ["ok"]
            status = 1 if any(line.startswith("tailrace: ") for line in shown) else 0
            shell = ["bash", "-o", "pipefail", "-c", command]
            result = run(*shell, cwd=reader.folder, env=reader.env, status=status)
            printed = (result.stdout + result.stderr).replace(str(reader.folder), "/home/you")
            assert [line for line in shown if line not in printed.splitlines()] == [], printed


@pytest.mark.parametrize(("page", "code"), each_block("sql"))
def test_sql_gives_rows(reader, page, code):
    add_examples(reader)
    book = "Timestamp,Sym,Depth,Bid,Ask\n2013-10-08 09:30,AIG,1,48.8,49\n"
    reader.run("import", "Market.Book", input=book)
    assert reader.sql(code)


@pytest.mark.parametrize(("page", "code"), each_block("xml"))
def test_xml_is_a_valid_schema_or_part_of_one(tailrace, page, code):
    if not code.startswith("<Table"):
        columns = COLUMNS + (" Venue:String" if page == "importing" else "")
        code = table_xml("Market.Trades", columns, code)
    assert tailrace.run("schema", "check", tailrace.file("t.schema", code)).stderr == ""


@pytest.mark.parametrize(("page", "code"), each_block("toml"))
def test_settings_pass_their_check(reader, page, code):
    add_examples(reader)
    certificate, key = reader.certificate()
    for name, path in [
        (r"[\w/]*(certificate|db1|ca)\.pem", certificate),
        (r"[\w/]*key\.pem|db1\.key", key),
        ("/var/log/tailrace", reader.root / "logs"),
    ]:
        code = re.sub(name, str(path), code)
    reader.file("db1.token", "a-token-of-some-length").chmod(0o600)
    if code.startswith("[[route]]"):
        server = '[[server]]\nname = "db{0}"\naddress = "db{0}.test:1"\ntoken_file = "db1.token"\n'
        code = 'logs = "tailrace-data/logs"\n' + "".join(map(server.format, "1234")) + code
    if "[[server]]" in code:
        reader.run("--check", "--config", reader.file("ship.toml", code), program="tailrace-ship")
    else:
        reader.file("tailrace-data/tailrace.toml", code)
        reader.run("serve", "--check")


def test_the_loggers_write_their_rows(reader):
    program, transaction = blocks("loggers", "cpp")
    source = (
        program.rstrip("}\n") + f"auto now = std::chrono::system_clock::now();\n{transaction}}}"
    )
    schema = CHECKOUT / "examples/schemas/Market.Trades.schema"
    reader.run(program=reader.compile_producer(source, schema))
    reader.deploy(schema)
    reader.run("ingest")
    assert reader.sql("SELECT Size FROM Market.Trades") == [(100,), (200,), (100,), (300,)]


class EnoughError(Exception):
    pass


def test_the_python_clients_query_add_and_subscribe(reader):
    add_examples(reader)
    serve(reader)
    url = reader.endpoint("flight")
    query, upload, subscribe = (
        code.replace("grpc://127.0.0.1:7461", url) for code in blocks("clients", "python")
    )
    sizes = []

    def handle(batch):
        sizes.extend(batch["Size"].to_pylist())
        if len(sizes) == 6:
            raise EnoughError

    names = {"token": reader.token("read-write"), "handle": handle}
    exec(f"{query}        arrow_table = trades\n        {upload}", names)
    assert names["trades"].num_rows == 3
    with pytest.raises(EnoughError):
        exec(subscribe, names)
    names["reader"].cancel()
    assert sorted(sizes) == [100, 100, 300, 300, 400, 400]
