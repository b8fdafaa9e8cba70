"""Suppression files, and which findings they match."""

import functools
from typing import NamedTuple

from clsan import native
from clsan.findings import Finding, Stacks, as_records


class Suppression(NamedTuple):
    file: str
    line: int
    pattern: str  # as written


class Suppressions:
    def __init__(self, paths: list[str]) -> None:
        number, *words = native.ask("load_suppressions", *paths)
        self.lines = [Suppression(words[i], int(words[i + 1]), words[i + 2]) for i in range(0, len(words), 3)]
        self._number = int(number)
        self._first_match = functools.lru_cache(maxsize=1 << 10)(self._ask)

    def match(self, finding: Finding) -> Suppression | None:
        """The first line that suppresses the finding."""
        return self._first_match(finding.rule, finding.stacks) if self.lines else None

    def _ask(self, rule: str, stacks: Stacks) -> Suppression | None:
        index: int | None = native.ask_json("match_suppression", set=self._number, rule=rule, sides=as_records(stacks))
        return None if index is None else self.lines[index]
