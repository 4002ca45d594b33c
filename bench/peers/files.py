"""The peers' input files."""

from pathlib import Path

import pyarrow as pa


def read_arrow(files: list[Path]) -> pa.Table:
    """Maps the files; nothing is copied."""
    return pa.concat_tables(pa.ipc.open_file(pa.memory_map(str(file))).read_all() for file in files)


def quoted(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"
