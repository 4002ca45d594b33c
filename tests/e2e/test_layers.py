"""The source tree has the shape that docs/architecture.md gives it."""

import re

import pytest

from harness import CHECKOUT

TREE = (CHECKOUT / "docs/architecture.md").read_text().split("## The source tree")[1]
FOLDERS = re.findall(r"^\| `(\w+)/` \|", TREE, re.MULTILINE)


def includes(folder):
    found = [
        (str(file.relative_to(CHECKOUT)), included)
        for file in (CHECKOUT / folder).rglob("*.[ch]pp")
        for included in re.findall(r'^#include [<"](.*?)[>"]', file.read_text(), re.MULTILINE)
    ]
    assert found
    return found


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_from_those_above_it(folder):
    allowed = tuple(f"tailrace/{name}/" for name in FOLDERS[: FOLDERS.index(folder) + 1])
    assert [
        (file, included)
        for file, included in includes(folder)
        if included.startswith(("tailrace/", "..")) and not included.startswith(allowed)
    ] == []


def test_the_page_lists_every_folder_of_the_product():
    with_sources = {file.parent.name for file in CHECKOUT.glob("*/*.[ch]pp")}
    assert with_sources - {"bench", "examples", "build", "build-asan", "build-tsan"} <= set(FOLDERS)


def test_only_the_sql_folder_includes_duckdb():
    assert {
        file.rpartition("/")[0]
        for folder in FOLDERS
        for file, included in includes(folder)
        if included.startswith("duckdb")
    } == {"query/sql"}
