"""Calls the library's own code, in tools/native.cpp: options, suppressions, sites, places, text and the launch."""

import ctypes
import functools
import json
import os
from typing import Any

from clsan import layout
from clsan.errors import UserError


def ask(request: str, *words: str) -> list[str]:
    return _ask(_entry(), request, *words)


def ask_json(request: str, **fields: object) -> Any:
    return json.loads(ask(request, json.dumps(fields))[0])


def pairs(words: list[str]) -> list[tuple[str, str]]:
    return list(zip(words[::2], words[1::2], strict=True))


def _ask(entry: Any, *words: str) -> list[str]:
    request = os.fsencode("".join(f"{word}\0" for word in words))
    size = ctypes.c_size_t(len(request))
    answer = entry(request, ctypes.byref(size))
    outcome, *rest, _ = os.fsdecode(ctypes.string_at(answer, size.value)).split("\0")
    if outcome != "ok":
        raise UserError(rest[0])
    return rest


@functools.cache
def _entry() -> Any:
    try:
        # The dynamic loader would expand a `$` in the path.
        with open(layout.NATIVE, "rb") as file:
            entry = ctypes.CDLL(f"/proc/self/fd/{file.fileno()}").clsan_ask
    except OSError as error:
        raise UserError(
            f"cannot load {layout.NATIVE}: {error.strerror or error}; build or install clsan again"
        ) from error
    entry.restype = ctypes.c_void_p
    _ask(entry, "set_rule_names", *layout.rule_names())
    return entry
