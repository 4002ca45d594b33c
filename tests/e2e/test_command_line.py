"""Help, and what a wrong call is told."""

import re

import pytest

from harness import CHECKOUT, table_xml


@pytest.mark.parametrize(
    ("call", "cause", "command"),
    [
        ("improt A.B", "there is no command improt; did you mean import?", "tailrace"),
        ("schema deplyo x", "there is no command deplyo; did you mean deploy?", "tailrace schema"),
        ("sql x --fromat=csv", "no option --fromat=csv; did you mean --format?", "tailrace sql"),
        ("sql select 1", "'1' is one argument too many; quote", "tailrace sql"),
        ("log write A.B --sorce s", "did you mean --source?", "tailrace log write"),
        ("sql x --format xml", "xml not in {table,csv,", "tailrace sql"),
        ("merge", "TABLE is required", "tailrace merge"),
    ],
)
def test_a_wrong_call_is_told_what_is_wrong_and_where_help_is(tailrace, call, cause, command):
    message = tailrace.fails(*call.split(), status=2)
    assert message.startswith("tailrace: ") and cause in message
    assert message.endswith(f"See `{command} --help`.\n")


def helps(tailrace, *command):
    text = tailrace.run("help", *command).stdout
    yield command, text
    for name in re.findall(r"^  ([a-z][\w-]*)  ", text.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        yield from helps(tailrace, *command, name)


def test_the_docs_have_every_command_and_option_of_the_help(tailrace):
    docs = " ".join(page.read_text() for page in (CHECKOUT / "docs").glob("*.md"))
    found = dict(helps(tailrace))
    assert found["log", "cat"] == tailrace.run("log", "cat", "--help").stdout
    words = {" ".join(command) for command in found}
    words |= {option for text in found.values() for option in re.findall(r" (--[\w-]+)", text)}
    assert [word for word in sorted(words) if word not in docs] == []


def test_commands_say_what_comes_next(tailrace):
    schema = tailrace.file("b.schema", table_xml("A.B", "Date:String:Partitioning X:int Y:int"))
    tailrace.deploy(schema)
    assert "`tailrace index create`" in tailrace.run("index", "list").stderr
    assert "No cursor" in tailrace.run("incremental", "list").stderr
    assert "`tailrace ingest`" in tailrace.write("A.B", "X,Y\n1,2\n", partition="d").stderr
    assert "`tailrace status --all`" in tailrace.fails("merge", "A.B", "e")
    assert "no such schema file" in tailrace.fails("schema", "add-index", "A.B", "X")
    tailrace.serve()
    tailrace.endpoint("http")
    assert "daemon" not in tailrace.write("A.B", "X,Y\n1,2\n", partition="d").stderr


def test_key_columns_may_be_separated_by_commas(tailrace):
    schema = tailrace.file("b.schema", table_xml("A.B", "Date:String:Partitioning X:int Y:int"))
    tailrace.run("schema", "add-index", schema, "X,Y")
    tailrace.deploy(schema)
    tailrace.run("index", "create", "A.B", "Y,X")
    listed = tailrace.run("index", "list").stdout
    assert "(X, Y): partition" in listed and "(Y, X): declared" in listed


def test_log_verify_goes_through_a_folder(tailrace):
    tailrace.deploy(table_xml("A.B", "Date:String:Partitioning X:int"))
    tailrace.write("A.B", "X\n1\n", partition="d")
    tailrace.run("import", "A.B", "--partition", "e", input="X\n2\n")
    assert tailrace.run("log", "verify", tailrace.root / "logs").stdout.count(": ok") == 2
    tailrace.file("root/logs/deep/stray", "this is no log, whatever its folder")
    assert "stray" in tailrace.run("log", "verify", tailrace.root / "logs", status=1).stdout
    (tailrace.root / "logs/a-loop").symlink_to("a-loop")
    report = tailrace.run("log", "verify", tailrace.root / "logs", status=1).stdout
    assert "a-loop" in report and report.count(": ok") == 2


def test_a_choice_in_the_settings_may_have_any_case(tailrace):
    tailrace.configure('log_level = "WARNING"')
    tailrace.run("serve", "--check")
