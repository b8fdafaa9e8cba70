"""JSON objects from outside: parsed within limits, with fields of checked types."""

import json
import re
from typing import Any

MAX_NESTING = 256

Record = dict[str, Any]


class MalformedError(Exception):
    """What is wrong with a record. The reader adds the file and line."""


def parse(text: str) -> Record:
    """Raises json.JSONDecodeError if the text is not JSON at all."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        _check_nesting(text)
    try:
        record = json.loads(text)
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise MalformedError("a number has too many digits") from error
    if not isinstance(record, dict):
        raise MalformedError("expected a JSON object")
    return record


def syntax_problem(error: json.JSONDecodeError) -> str:
    return f"not valid JSON: {error.msg}: column {error.colno}"


def _check_nesting(text: str) -> None:
    depth = 0
    for character in re.sub(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[^"\[\]{}]+', "", text):
        depth += 1 if character in "[{" else -1
        if depth > MAX_NESTING:
            raise MalformedError(f"JSON is nested deeper than the limit of {MAX_NESTING} levels")


def text(record: Record, field: str) -> str:
    value = record.get(field)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise MalformedError(f"'{field}' must be a string")
    return _encodable(value)


def number(record: Record, field: str) -> int:
    value = record.get(field)
    if value is None:
        return 0
    if type(value) is not int or not 0 <= value < 1 << 64:
        raise MalformedError(f"'{field}' must be a whole number of up to 64 bits")
    return value


def texts(record: Record, field: str) -> list[str]:
    return [_encodable(value) for value in _list_of(record, field, str, "strings")]


def children(record: Record, field: str) -> list[Record]:
    return _list_of(record, field, dict, "objects")


def child(record: Record, field: str) -> Record:
    value = record.get(field) or {}
    if not isinstance(value, dict):
        raise MalformedError(f"'{field}' must be an object")
    return value


def _list_of(record: Record, field: str, kind: type, kind_name: str) -> list[Any]:
    values = record.get(field) or []
    if not isinstance(values, list) or not set(map(type, values)) <= {kind}:
        raise MalformedError(f"'{field}' must be a list of {kind_name}")
    return values


def _encodable(value: str) -> str:
    """JSON can spell half a surrogate pair, which no output format can hold."""
    return value if value.isascii() else value.encode(errors="replace").decode()
