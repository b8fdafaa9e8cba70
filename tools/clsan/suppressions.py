"""Suppression files, and which findings they match."""

import fnmatch
import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from clsan import layout
from clsan.errors import UserError, unknown
from clsan.files import read_text
from clsan.findings import Finding, Frame

_MAX_FILE_CHARACTERS = 16 << 20
_FIELDS = ("function", "file", "module")
_COMMENT = re.compile(r"(?:^|[ \t])#")  # not the one in {lambda()#1}


class Suppression(NamedTuple):
    file: str
    line: int
    pattern: str  # as written
    rule: str
    fields: tuple[str, ...]
    glob: str

    def matches(self, frame: Frame) -> bool:
        return any(fnmatch.fnmatchcase(name, self.glob) for field in self.fields for name in _names(frame, field))


class Suppressions:
    def __init__(self, paths: list[str]) -> None:
        self.paths = list(dict.fromkeys(os.path.abspath(path) for path in paths))
        self.lines = [suppression for path in self.paths for suppression in _read(path)]
        self._first_match = functools.lru_cache(maxsize=1 << 16)(self._index_of_first_match)

    def match(self, finding: Finding) -> Suppression | None:
        """The first line that suppresses the finding."""
        if not self.lines:
            return None
        # `RULE:*` holds even for a finding without a stack.
        frames = [frame for side in finding.sides for frame in side.stack] or [Frame()]
        index = min([self._first_match(finding.rule, frame) for frame in frames])
        return self.lines[index] if index < len(self.lines) else None

    def _index_of_first_match(self, rule: str, frame: Frame) -> int:
        matching = (i for i, line in enumerate(self.lines) if line.rule in ("*", rule) and line.matches(frame))
        return next(matching, len(self.lines))


def _names(frame: Frame, field: str) -> list[str]:
    if field == "function":
        return [frame.function]
    parts = (frame.file if field == "file" else frame.module).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _read(path: str) -> Iterator[Suppression]:
    rules = ["*", *layout.rule_names()]
    for number, line in enumerate(read_text(path, "suppression file", _MAX_FILE_CHARACTERS).split("\n"), 1):
        pattern = _COMMENT.split(line)[0].strip()
        if not pattern:
            continue
        rule, colon, glob = (part.strip() for part in pattern.partition(":"))
        if not colon:
            raise UserError(f"{path}:{number}: expected RULE:GLOB, but '{pattern[:80]}' has no colon")
        if rule not in rules:
            raise UserError(f"{path}:{number}: {unknown('rule', rule, rules)}")
        fields: tuple[str, ...] = _FIELDS
        prefix, colon, rest = glob.partition(":")
        if colon and prefix.strip() in _FIELDS and not rest.startswith(":"):  # file::open is a function
            fields, glob = (prefix.strip(),), rest.strip()
        if not glob:
            raise UserError(f"{path}:{number}: the glob is empty; write {rule}:* to match everywhere")
        yield Suppression(path, number, pattern, rule, fields, glob)
