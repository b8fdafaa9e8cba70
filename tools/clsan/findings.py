"""A finding, as the logs and the JSON report spell it."""

import functools
import os
import re
from typing import NamedTuple

from clsan import records
from clsan.records import MalformedError, Record

SEVERITIES = ("error", "warning", "note")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<.*>")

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
    text: str = ""  # of a kernel's line
    site: bool = False
    place: bool = False
    runner: bool = False  # it belongs to the test runner

    @property
    def in_kernel(self) -> bool:
        return self.language == "opencl"

    @property
    def position(self) -> Position:
        if self.file:
            return os.path.basename(self.file), self.line
        return os.path.basename(self.module), self.offset

    def as_record(self) -> Record:
        return {field: value for field, value in self._asdict().items() if value}


Stacks = tuple[tuple[Frame, ...], ...]


class Side(NamedTuple):
    role: str
    lane: str
    step: int
    stack: tuple[Frame, ...]

    @property
    def kernel(self) -> Frame | None:
        """The line of OpenCL C, if the rest of the stack is that of its launch."""
        return self.stack[0] if self.stack and self.stack[0].in_kernel else None

    @property
    def site(self) -> Frame:
        """The first frame in the user's code on the host; an empty frame if there is no stack."""
        for frame in self.stack:
            if frame.site:
                return frame
        return next((frame for frame in self.stack if not frame.in_kernel), Frame())

    @property
    def place(self) -> Frame:
        """The line that needs the fix: the site, or one of its callers."""
        for frame in self.stack:
            if frame.place:
                return frame
        return self.site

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
    blame: str = "sites"  # or "caller", "test", "program", or "tests" if it stands for many tests or programs

    @property
    def site(self) -> Frame:
        return self.sides[0].site

    @property
    def place(self) -> Frame:
        return self.sides[0].place

    @property
    def stacks(self) -> Stacks:
        return tuple([side.stack for side in self.sides])

    def with_stacks(self, stacks: Stacks) -> "Finding":
        return self._replace(sides=tuple(s._replace(stack=stack) for s, stack in zip(self.sides, stacks, strict=True)))

    @property
    def callers(self) -> tuple[tuple[str, str], ...]:
        """The function and file name of the places that are not sites. All instances of a template are one."""
        frames = (side.place for side in self.sides[:2])
        return tuple((_TEMPLATE_ARGUMENTS.sub("", f.function), f.position[0]) for f in frames if f.place and not f.site)

    @property
    def sites_identity(self) -> tuple[str, str, tuple[Position, ...]]:
        """Unlike the fingerprint, it tells lines apart."""
        frames = [side.site for side in self.sides[:2]] + [side.kernel for side in self.sides[:2] if side.kernel]
        return self.rule, self.fingerprint, tuple(frame.position for frame in frames)

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for repeats of one finding."""
        return self.sites_identity, self.callers, tuple(side.place.position for side in self.sides[:2])


def as_records(stacks: Stacks) -> list[Record]:
    return [{"stack": [frame.as_record() for frame in stack]} for stack in stacks]


def read_finding(record: Record) -> Finding:
    finding = Finding(
        rule=records.text(record, "rule"),
        severity=records.text(record, "severity"),
        message=records.text(record, "message"),
        hint=records.text(record, "hint"),
        missing=records.text(record, "missing"),
        fingerprint=records.text(record, "fingerprint"),
        sides=read_sides(record),
        blame=records.text(record, "blame") or "sites",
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
        text=records.text(record, "text"),
        site=bool(record["site"]),
        place=bool(record["place"]),
        runner=bool(record["runner"]),
    )
