"""CLSAN_OPTIONS: checks it as the library would, and keeps what the command acts on."""

import os
import re
from collections.abc import Iterator

from clsan import layout
from clsan.errors import UserError, unknown
from clsan.files import read_text

FAIL_LEVELS = ("error", "warning", "never")
_MAX_FILE_CHARACTERS = 16 << 20
_MAX_INCLUDE_DEPTH = 8

# A kind of value: a pattern, and what to call it in a message.
_PATH = (r".+", "a path")
_SWITCH = (r"[01]|true|false", "0 or 1")
_COUNT = (r"[0-9]{1,9}", "a whole number")
_SEVERITY = (r"off|note|warning|error", "off, note, warning or error")
KINDS = {
    "log_dir": (r".*", "a path"),
    "fail_on": ("|".join(FAIL_LEVELS), "error, warning or never"),
    "exitcode": (r"0*(1?[0-9]{1,2}|2[0-4][0-9]|25[0-5])", "a whole number from 0 to 255"),
    "halt_on_error": _SWITCH,
    "quiet": _SWITCH,
    "watch_host": _SWITCH,
    "watchpoints": _SWITCH,
    "watchpoints_per_site": _COUNT,
    "host_ptr_aliases": _COUNT,
    "max_guards": _COUNT,
    "guard_host_ptr": _SWITCH,
    "self_check": _SWITCH,
    "hang_timeout": (r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", "a number of seconds"),
    "suppressions": _PATH,
    "include": _PATH,
}


class Options:
    def __init__(self, text: str) -> None:
        self.log_dir = ""
        self.fail_on = "error"
        self.exitcode = 66
        self.quiet = False
        self.suppressions: list[str] = []
        # The variable's own settings, with paths that still hold after a child changes its folder.
        self.settings: list[tuple[str, str]] = []
        if text:
            self._read(text, file=None, depth=0)

    def _read(self, text: str, file: str | None, depth: int) -> None:
        settings = []
        for place, name, value in _split(text, file):
            _check(place, name, value)
            if value and name in ("log_dir", "suppressions", "include"):
                value = os.path.abspath(os.path.join(os.path.dirname(file or ""), value))
            if name == "include":
                if depth == _MAX_INCLUDE_DEPTH:
                    raise UserError(f"{place}: includes nest more than {depth} deep; does {value} include itself?")
                self._read(read_text(value, "options file", _MAX_FILE_CHARACTERS), value, depth + 1)
            settings.append((name, value))
        for name, value in settings:
            self._set(name, value)
        if file is None:
            self.settings = settings

    def _set(self, name: str, value: str) -> None:
        if name == "log_dir":
            self.log_dir = value
        elif name == "fail_on":
            self.fail_on = value
        elif name == "exitcode":
            self.exitcode = int(value)
        elif name == "quiet":
            self.quiet = value in ("1", "true")
        elif name == "suppressions":
            self.suppressions.append(value)


def from_environment() -> Options:
    return Options(os.environ.get("CLSAN_OPTIONS", ""))


def joined(settings: list[tuple[str, str]]) -> str:
    return ":".join(f"{name}={_quoted(value)}" for name, value in settings)


def _quoted(value: str) -> str:
    if all(c.isalnum() or c in "/._-" for c in value):
        return value
    return "'" + value.replace("'", "'\"'\"'") + "'"


def _split(text: str, file: str | None) -> Iterator[tuple[str, str, str]]:
    """Yields the place, name and value of each setting."""
    quoted = r""""[^"]*"|'[^']*'"""
    bare = r"""[^:"'\n#]""" if file else r"""[^:"']"""
    comment = r"|#.*" if file else ""
    for match in re.finditer(rf"""(?P<item>(?:{quoted}|{bare})+)(?P<open>["'])?|(?P<stray>["']){comment}""", text):
        item = (match["item"] or "").strip()
        if not item and not match["stray"] and not match["open"]:
            continue
        line = text.count("\n", 0, match.start()) + 1
        place = f"{file}:{line}" if file else "CLSAN_OPTIONS"
        name, equals, value = (part.strip() for part in item.partition("="))
        if match["stray"] or match["open"]:
            raise UserError(f"{place}: the quote in '{name}' is never closed")
        if not equals:
            _kind(place, name)
            raise UserError(f"{place}: '{name}' has no value; write {name}=VALUE")
        yield place, name, re.sub(quoted, lambda piece: piece[0][1:-1], value)


def _kind(place: str, name: str) -> tuple[str, str]:
    if name in KINDS:
        return KINDS[name]
    rule_options = [f"rule.{rule}" for rule in layout.rule_names()]
    if name in rule_options:
        return _SEVERITY
    raise UserError(f"{place}: {unknown('option', name, [*KINDS, *rule_options])}")


def _check(place: str, name: str, value: str) -> None:
    pattern, expected = _kind(place, name)
    if not re.fullmatch(pattern, value, re.DOTALL):
        raise UserError(f"{place}: option '{name}' must be {expected}, not '{value}'")
