"""Merges logs into one entry for each distinct finding. Memory grows with those, not with the logs."""

import bisect
from collections.abc import Callable
from typing import NamedTuple

from clsan import logs, records
from clsan.coverage import Coverage
from clsan.findings import SEVERITIES, Finding, Side, read_finding, read_sides
from clsan.records import MalformedError, Record
from clsan.suppressions import Suppressions

MAX_SIGHTINGS = 10


class Sighting(NamedTuple):
    test: str
    command: str


class Entry:
    """A distinct finding. What it keeps does not depend on the order of the logs, whose names are random."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        self.count = 0
        self.sightings: list[Sighting] = []
        self.more_sightings = False
        self.known = False  # it is in the baseline

    def add(self, finding: Finding, sighting: Sighting) -> None:
        self.count += 1
        if _rank(finding) < _rank(self.finding):
            self.finding = finding
        if sighting not in self.sightings:
            bisect.insort(self.sightings, sighting)
            self.more_sightings |= len(self.sightings) > MAX_SIGHTINGS
            del self.sightings[MAX_SIGHTINGS:]


class SuppressionUse:
    def __init__(self, file: str, line: int, pattern: str) -> None:
        self.file = file
        self.line = line
        self.pattern = pattern
        self.hits = 0


class Hang(NamedTuple):
    message: str
    sides: tuple[Side, ...]
    command: str


class Merger:
    def __init__(self, suppressions: Suppressions, refine: Callable[[Finding], Finding] | None = None) -> None:
        """`refine` may add symbols to each finding before it is suppressed or merged."""
        self.coverage = Coverage()
        self.entries: dict[object, Entry] = {}
        self.hangs: dict[object, Hang] = {}
        self.suppression_uses: dict[str, SuppressionUse] = {}
        self.warnings: list[str] = []
        self._suppressions = suppressions
        self._refine = refine
        for line in suppressions.lines:
            self._use_of(line.file, line.line, line.pattern)
        # About the process whose log is being read.
        self._command = ""
        self._summarised = False
        self._fate_by_id: dict[str, Entry | SuppressionUse] = {}

    def add_log(self, path: str) -> None:
        if warning := logs.read(path, self._add_record):
            self.warnings.append(warning)

    def _add_record(self, record: Record) -> None:
        match record.get("type"):
            case "start":
                self._command = self.coverage.add_start(record)
                self._summarised = False
                self._fate_by_id = {}
            case "device":
                self.coverage.devices.add(records.text(record, "name"))
            case "finding":
                self._fate_by_id[str(records.number(record, "id"))] = self._add_finding(record)
            case "hang":
                hang = Hang(records.text(record, "message"), read_sides(record), self._command)
                self.hangs.setdefault(hang.sides[0].site.position, hang)
            case "summary":
                self._add_summary(record)

    def _add_finding(self, record: Record) -> Entry | SuppressionUse:
        finding = read_finding(record)
        if self._refine:
            finding = self._refine(finding)
        if line := self._suppressions.match(finding):
            use = self._use_of(line.file, line.line, line.pattern)
            use.hits += 1
            return use
        identity = finding.identity
        entry = self.entries.get(identity) or self.entries.setdefault(identity, Entry(finding))
        entry.add(finding, Sighting(records.text(record, "label"), self._command))
        return entry

    def _add_summary(self, record: Record) -> None:
        if self._summarised:
            raise MalformedError("a second summary for one process")
        self._summarised = True
        self.coverage.add_summary(record, self._command)
        repeats = records.child(record, "repeats")
        for finding_id in repeats:
            further = max(records.number(repeats, finding_id) - 1, 0)
            fate = self._fate_by_id.get(finding_id)
            if isinstance(fate, Entry):
                fate.count += further
            elif fate:
                fate.hits += further
        for item in records.children(record, "suppressions"):
            use = self._use_of(records.text(item, "file"), records.number(item, "line"), records.text(item, "pattern"))
            use.hits += records.number(item, "hits")

    def _use_of(self, file: str, line: int, pattern: str) -> SuppressionUse:
        # By pattern alone: each shard has its own copy of the file.
        return self.suppression_uses.setdefault(pattern, SuppressionUse(file, line, pattern))


def _rank(finding: Finding) -> tuple[int, Finding]:
    return SEVERITIES.index(finding.severity), finding
