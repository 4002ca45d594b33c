"""Names and values as SQL, such that no text of theirs is ever read as code."""

import datetime
import decimal

from tailrace.errors import Error


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise Error(f"{text!r:.60} holds a NUL character, which SQL cannot spell")
    return quote + text.replace(quote, 2 * quote) + quote


def name(text: str) -> str:
    return _quoted(text, '"')


def table_name(table: str) -> str:
    namespace, dot, last = table.rpartition(".")
    if not dot:
        raise Error(f"{table!r} is not a table's name; write Namespace.Table")
    return f"{name(namespace)}.{name(last)}"


def literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value)
        case int():
            return f"({value:d})"
        case float():
            return f"'{value!r}'::DOUBLE"
        case str():
            return (
                "(" + " || chr(0) || ".join(_quoted(part, "'") for part in value.split("\0")) + ")"
            )
        case bytes() | bytearray():
            return f"from_hex('{value.hex()}')"
        case decimal.Decimal():
            digits = f"{value:f}"
            return f"'{digits}'::DECIMAL(38, {len(digits.partition('.')[2])})"
        case datetime.date() if not isinstance(value, datetime.datetime):
            return f"DATE '{value.isoformat()}'"
    raise TypeError(f"a {type(value).__name__} has no SQL literal")
