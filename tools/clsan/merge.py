"""Merges logs into one entry for each distinct finding. Memory grows with those, not with the logs."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clsan import logs, places, records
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
        self.printed = False  # by the library, as it happened

    def add(self, finding: Finding, count: int, sightings: Iterable[Sighting]) -> None:
        self.count += count
        if _rank(finding) < _rank(self.finding):
            self.finding = finding
        for sighting in sightings:
            self.add_sighting(sighting)

    def add_sighting(self, sighting: Sighting) -> None:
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


class Incident(NamedTuple):
    """A hang, or a crash."""

    message: str
    sides: tuple[Side, ...]
    command: str


class Merger:
    def __init__(
        self, suppressions: Suppressions, wrappers: list[str], refine: Callable[[Finding], Finding] | None = None
    ) -> None:
        """`refine` may add symbols to each finding before it is suppressed or merged."""
        self.coverage = Coverage()
        self.wrappers = set(wrappers)  # these, and those that any process ran with
        self.hangs: dict[object, Incident] = {}
        self.suppression_uses: dict[str, SuppressionUse] = {}
        self.warnings: list[str] = []
        self._entries: dict[object, Entry] = {}
        self._crashes: dict[int, Incident] = {}  # by process
        self._given_wrappers = wrappers
        self._suppressions = suppressions
        self._refine = refine
        for line in suppressions.lines:
            self._use_of(line.file, line.line, line.pattern)
        # About the process whose log is being read.
        self._command = ""
        self._wrappers: tuple[str, ...] = ()
        self._summarised = False
        self._fate_by_id: dict[str, Entry | SuppressionUse] = {}

    def add_log(self, path: str, content: bytes | None = None) -> None:
        if warning := logs.read(path, self._add_record, content):
            self.warnings.append(warning)

    def entries(self) -> list[Entry]:
        """A bug that many tests reach is one entry."""
        entries = dict(self._entries)
        in_tests: defaultdict[object, list[Entry]] = defaultdict(list)
        for entry in entries.values():
            if entry.finding.blame in ("test", "program"):
                in_tests[entry.finding.sites_identity].append(entry)
        for group in in_tests.values():
            if len({_test_of(entry.finding) for entry in group}) > places.max_tests_to_blame():
                shared = _folded([entries.pop(entry.finding.identity) for entry in group])
                if same := entries.get(shared.finding.identity):
                    shared = _folded([shared, same])
                entries[shared.finding.identity] = shared
        return list(entries.values())

    def crashes(self) -> list[Incident]:
        """One for each line that crashed."""
        return list({crash.sides[0].site.position: crash for crash in sorted(self._crashes.values())}.values())

    def _add_record(self, record: Record) -> None:
        match record.get("type"):
            case "start":
                self._command = self.coverage.add_start(record)
                logged = records.texts(records.child(record, "options"), "wrapper")
                self._wrappers = (*self._given_wrappers, *logged)
                self.wrappers.update(logged)
                self._summarised = False
                self._fate_by_id = {}
            case "device":
                self.coverage.devices.add(records.text(record, "name"))
            case "finding":
                self._fate_by_id[str(records.number(record, "id"))] = self._add_finding(record)
            case "repeat":
                if isinstance(entry := self._fate_by_id.get(str(records.number(record, "id"))), Entry):
                    entry.add_sighting(Sighting(records.text(record, "label"), self._command))
            case "crash":
                crash = Incident(records.text(record, "message"), read_sides(record), self._command)
                self._crashes[self.coverage.processes] = crash
            case "hang":
                hang = Incident(records.text(record, "message"), read_sides(record), self._command)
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
        finding = places.with_places(finding, self._wrappers)
        identity = finding.identity
        entry = self._entries.get(identity) or self._entries.setdefault(identity, Entry(finding))
        entry.add(finding, 1, [Sighting(records.text(record, "label"), self._command)])
        entry.printed |= not record.get("held_back")
        return entry

    def _add_summary(self, record: Record) -> None:
        if self._summarised:
            raise MalformedError("a second summary for one process")
        self._summarised = True
        self._crashes.pop(self.coverage.processes, None)  # it lived on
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


def _test_of(finding: Finding) -> object:
    return finding.place.position[0] if finding.blame == "program" else finding.identity


def _folded(group: list[Entry]) -> Entry:
    whole = Entry(places.blamed_on_shared_code(group[0].finding))
    for entry in group:
        whole.add(places.blamed_on_shared_code(entry.finding), entry.count, entry.sightings)
        whole.more_sightings |= entry.more_sightings
        whole.printed |= entry.printed
    return whole


def _rank(finding: Finding) -> tuple[int, Finding]:
    return SEVERITIES.index(finding.severity), finding
