"""Seeded random schemas and rows, through generated loggers and listeners, against a model."""

import datetime
import json
import random
from decimal import Decimal
from typing import NamedTuple

from harness import table_xml

TYPES = [
    "Boolean",
    "byte",
    "short",
    "int",
    "long",
    "float",
    "double",
    "char",
    "String",
    "byte[]",
    "DateTime",
    "LocalDate",
    "LocalTime",
    "BigDecimal(4,1)",
    "BigDecimal(18,4)",
    "BigDecimal(38,10)",
]
NAMES = [
    "class",
    "int",
    "select",
    "from",
    "errno",
    "NULL",
    "log",
    "options",
    "arg",
    "ops",
    "std",
    "this",
    "Order",
    "$x",
    "_y",
    "Größe",
    "a__b",
]
BITS = {"byte": 8, "short": 16, "int": 32, "long": 64}
UNITS = {"Nanos": 9, "Micros": 6, "Millis": 3, "Seconds": 0}
# Makes a value's JSON independent of how `sql` prints its type.
AS_PLAIN = {"byte[]": "hex({})", "DateTime": "epoch_ns({})", "float": "{}::DOUBLE"}
AS_PLAIN |= {name: "{}::VARCHAR" for name in TYPES if name.startswith(("Local", "Big"))}


class Cell(NamedTuple):
    """One value: in C++, as `log cat` shows it, and as SQL does."""

    code: str
    logged: object
    stored: object


NULL = Cell("std::nullopt", None, None)


def text_code(data):
    return 'std::string_view("' + "".join(f"\\{byte:03o}" for byte in data) + f'", {len(data)})'


def time_cell(rng, digits):
    seconds = rng.randrange(-(9 * 10**9), 9 * 10**9)
    nanos = seconds * 10**9 + rng.randrange(10**9) // 1000 * 1000 + 111
    fraction = f".{nanos % 10**9:09}"[: digits + 1].removesuffix("000").removesuffix("000")
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    text = f"{moment.isoformat()}{fraction.rstrip('.')}Z"
    return Cell(f"at({nanos})", text, nanos - nanos % 10 ** (9 - digits))


def decimal_cell(rng, spelling):
    precision, scale = json.loads(spelling.replace("BigDecimal(", "[").replace(")", "]"))
    digits = rng.choice([10**precision - 1, rng.randrange(10**scale, 10**precision)])
    sign = rng.choice(["", "-"])
    text = f"{sign}{digits // 10**scale}.{digits % 10**scale:0{scale}}"
    code = f"{sign}((tailrace::binlog::Int128({digits >> 64}U) << 64) + {digits % 2**64}U)"
    return Cell(f"tailrace::Decimal{{{code}, {scale}}}", Decimal(text), text)


def scalar_cell(rng, kind, digits=9):
    if rng.random() < 0.2:
        return NULL
    if kind in BITS:
        limit = 2 ** (BITS[kind] - 1)
        value = rng.choice([-limit, limit - 1, 0, rng.randrange(-limit, limit)])
        return Cell(f"({value + 1} - 1)" if value < 0 else str(value), value, value)
    if kind == "Boolean":
        value = rng.random() < 0.5
        return Cell(str(value).lower(), value, value)
    if kind in ("float", "double"):
        value = rng.randrange(-8000, 8000) / 8
        return Cell(repr(value), Decimal(value), value)
    if kind == "char":
        value = rng.choice("a é€")
        return Cell(f"char16_t({ord(value)})", value, value)
    if kind == "String":
        value = "".join(rng.choices('ab"\\,\n\0é😀', k=rng.choice([0, 1, 5, 300])))
        return Cell(text_code(value.encode()), value, value)
    if kind == "byte[]":
        data = bytes(rng.choices(b"\0\xffA", k=rng.choice([0, 4])))
        shown = "".join("A" if byte == 65 else f"\\x{byte:02X}" for byte in data)
        return Cell(text_code(data), shown, data.hex().upper())
    if kind == "DateTime":
        return time_cell(rng, digits)
    if kind == "LocalDate":
        day = datetime.date.fromordinal(rng.randrange(400_000, 3_000_000))
        return Cell(f"tailrace::date({day.year}, {day.month}, {day.day})", str(day), str(day))
    if kind == "LocalTime":
        second = rng.randrange(86_400)
        text = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}.123456789"
        return Cell(f"std::chrono::nanoseconds({second}123456789)".replace("(0", "("), text, text)
    return decimal_cell(rng, kind)


class Column(NamedTuple):
    name: str
    kind: str
    is_array: bool
    unit: str

    def cell(self, rng):
        if not self.is_array:
            return scalar_cell(rng, self.kind, UNITS[self.unit])
        if rng.random() < 0.2:
            return NULL
        cells = [scalar_cell(rng, self.kind) for _ in range(rng.choice([0, 1, 3]))]
        code = "{" + ", ".join(cell.code for cell in cells) + "}"
        return Cell(code, [cell.logged for cell in cells], [cell.stored for cell in cells])

    def selected(self):
        plain, name = AS_PLAIN.get(self.kind, "{}"), f'"{self.name}"'
        listed = f"list_transform({name}, lambda e: {plain.format('e')})"
        return f"{listed if self.is_array else plain.format(name)} AS {name}"


def random_tables(rng, count):
    """Between them they have every type, plain and in an array."""
    kinds = [(kind, is_array) for kind in TYPES for is_array in (False, True)]
    kinds = [pair for pair in kinds if pair != ("byte", True)] + [("DateTime", False)] * 5
    rng.shuffle(kinds)
    for number in range(count):
        columns = [
            Column(name, *pair, rng.choice(list(UNITS)) if pair == ("DateTime", False) else "Nanos")
            for name, pair in zip(rng.sample(NAMES, len(NAMES)), kinds[number::count], strict=False)
        ]
        yield f"T{number}", columns, [[column.cell(rng) for column in columns] for _ in range(8)]


def schema_of(name, columns, number):
    listed = " ".join(f"{c.name}:{c.kind}{'[]' * c.is_array}" for c in columns)
    units = {c.name: f' timePrecision="{c.unit}"' * (c.unit != "Nanos") for c in columns}
    children = "".join(f'<Column name="{column}"{unit}/>' for column, unit in units.items())
    dialect = ['<LogFormat version="3">{}</LogFormat>', "<Listener>{}</Listener>"][number % 2]
    partitions = "Region:String:Partitioning Shard:short:Partitioning "
    return table_xml(f"delete.{name}", partitions + listed, dialect.format(children))


def test_random_schemas_round_trip_from_logger_to_parquet(tailrace):
    tables = list(random_tables(random.Random(1), 4))
    schemas = [schema_of(name, columns, i) for i, (name, columns, _) in enumerate(tables)]
    source = "".join(f'#include "delete.{name}.logger.hpp"\n' for name, _, _ in tables)
    source += """
        auto at(long nanos) {
          return std::chrono::system_clock::time_point(std::chrono::nanoseconds(nanos));
        }
        int main() {
          tailrace::LoggerOptions options;
          options.source = "feed";
          options.partition = {"EU", "-7"};
    """
    for name, _, rows in tables:
        source += f"loggers::delete_::{name}Logger {name}(options);\n"
        source += "".join(f"{name}.log({', '.join(c.code for c in row)});\n" for row in rows)
    tailrace.run(program=tailrace.compile_producer(source + "}", *schemas))
    tailrace.deploy(*schemas)
    tailrace.run("ingest")

    for name, columns, rows in tables:
        [log] = (tailrace.root / "logs").glob(f"delete.{name}.*")
        lines = tailrace.run("log", "cat", log, "--format", "json").stdout.split("\n")[:-1]
        logged = [json.loads(line, parse_float=Decimal) for line in lines]
        assert [[row[c.name] for c in columns] for row in logged] == [
            [cell.logged for cell in row] for row in rows
        ]
        selected = "SELECT Shard, " + ", ".join(column.selected() for column in columns)
        stored = [(-7, *(cell.stored for cell in row)) for row in rows]
        assert tailrace.sql(f'{selected} FROM "delete".{name} ORDER BY _seq') == stored
        tailrace.run("merge", f"delete.{name}", "EU,-7")
        assert tailrace.sql(f"{selected} FROM historical('delete.{name}') ORDER BY _seq") == stored
