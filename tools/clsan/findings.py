"""A finding, as the logs and the JSON report spell it."""

import functools
import os
from typing import NamedTuple

from clsan import records
from clsan.records import MalformedError, Record

SEVERITIES = ("error", "warning", "note")

# Where a side is: file name and line, or module name and offset. Folders differ between CI shards.
Position = tuple[str, int]


class Frame(NamedTuple):
    function: str = ""
    file: str = ""
    line: int = 0
    module: str = ""
    build_id: str = ""
    offset: int = 0
    language: str = ""
    site: bool = False

    @property
    def position(self) -> Position:
        if self.file:
            return os.path.basename(self.file), self.line
        return os.path.basename(self.module), self.offset


class Side(NamedTuple):
    role: str
    lane: str
    step: int
    stack: tuple[Frame, ...]

    @property
    def site(self) -> Frame:
        """The first frame in the user's code; an empty frame if there is no stack."""
        for frame in self.stack:
            if frame.site:
                return frame
        return self.stack[0] if self.stack else Frame()

    @property
    def stack_up_to_main(self) -> tuple[Frame, ...]:
        """Without the C runtime's start-up frames, which tell a reader nothing."""
        mains = [depth for depth, frame in enumerate(self.stack) if frame.function == "main" and not frame.language]
        return self.stack[: mains[-1] + 1] if mains else self.stack


class Finding(NamedTuple):
    rule: str
    severity: str
    message: str
    hint: str
    missing: str
    fingerprint: str
    sides: tuple[Side, ...]  # the offending operation, then those that it conflicts with

    @property
    def site(self) -> Frame:
        return self.sides[0].site

    @property
    def identity(self) -> tuple[str, str, tuple[Position, ...]]:
        """Equal for repeats of one finding. Unlike the fingerprint, it tells lines apart."""
        return self.rule, self.fingerprint, tuple(side.site.position for side in self.sides[:2])


def read_finding(record: Record) -> Finding:
    finding = Finding(
        rule=records.text(record, "rule"),
        severity=records.text(record, "severity"),
        message=records.text(record, "message"),
        hint=records.text(record, "hint"),
        missing=records.text(record, "missing"),
        fingerprint=records.text(record, "fingerprint"),
        sides=read_sides(record),
    )
    if not finding.rule or not finding.fingerprint:
        raise MalformedError("a finding needs a 'rule' and a 'fingerprint'")
    if finding.severity not in SEVERITIES:
        raise MalformedError(f"'severity' must be error, warning or note, not '{finding.severity[:80]}'")
    return finding


def read_sides(record: Record) -> tuple[Side, ...]:
    return tuple(map(_read_side, [record, *records.children(record, "related")]))


def _read_side(record: Record) -> Side:
    try:
        stack = tuple([_read_frame(*map(frame.get, Frame._fields)) for frame in records.children(record, "stack")])
    except TypeError as error:
        raise MalformedError("the fields of a frame must be strings and numbers") from error
    lane = records.text(record, "lane") or "host"
    return Side(records.text(record, "role"), lane, records.number(record, "step"), stack)


# Logs repeat the same few frames, so this saves most of the time and memory of a merge.
@functools.lru_cache(maxsize=1 << 14)
def _read_frame(*values: object) -> Frame:
    record = dict(zip(Frame._fields, values, strict=True))
    return Frame(
        function=records.text(record, "function"),
        file=records.text(record, "file"),
        line=records.number(record, "line"),
        module=records.text(record, "module"),
        build_id=records.text(record, "build_id"),
        offset=records.number(record, "offset"),
        language=records.text(record, "language"),
        site=bool(record["site"]),
    )
