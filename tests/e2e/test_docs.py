"""The README's walk-through works as printed, and the docs' links lead somewhere."""

import re

from harness import BIN, CHECKOUT, cmake_setting, run, wait_until

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_readme_takes_a_row_from_a_producer_to_sql(tailrace):
    section = PAGES[0].read_text().split("## Your own table")[1]
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].splitlines()
    tailrace.file("feed.cpp", re.search(r"```cpp\n(.*?)```", section, re.DOTALL)[1])
    (tailrace.folder / "examples").symlink_to(CHECKOUT / "examples")
    compiler = cmake_setting("CMAKE_CXX_COMPILER").rpartition("/")[0]
    env = tailrace.env | {"PATH": f"{BIN}:{compiler}:{tailrace.env['PATH']}"}

    def shell(command):
        return run("bash", "-c", command, cwd=tailrace.folder, env=env).stdout

    assert commands[0].startswith("export ")
    for command in commands[1:]:
        if command == "tailrace serve &":
            tailrace.serve()
        elif command.startswith("tailrace sql"):
            wait_until(lambda query=command: "AIG" in shell(query))
        else:
            shell(command)
    assert tailrace.sql("SELECT Sym, Price, Size FROM Market.Trades") == [("AIG", 49.5, 100)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_a_target():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ] == []
