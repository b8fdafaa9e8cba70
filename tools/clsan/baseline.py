"""An earlier JSON report, which tells new findings from known and fixed ones."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from clsan import places, records
from clsan.errors import UserError
from clsan.files import read_text
from clsan.findings import Finding, Frame, read_finding
from clsan.merge import Entry
from clsan.records import MalformedError, Record

REPORT_FORMAT = 1
_MAX_FILE_CHARACTERS = 1024 << 20


class Excuse:
    """A finding of the baseline."""

    def __init__(self, finding: Finding, reach: float) -> None:
        self.finding = finding
        self.reach = reach  # how many callers of its sites it stands for, if it does not tell them apart
        self.entries: list[Entry] = []

    def give_to(self, entry: Entry) -> None:
        entry.known = True
        self.entries.append(entry)


class Baseline(NamedTuple):
    findings: list[tuple[Finding, float]]  # each with its reach
    wrappers: list[str] | None  # that its places were found with; None if it has no places


def read(path: str) -> Baseline:
    advice = "a baseline is the output of clsan report --format json"
    try:
        document = records.parse(read_text(path, "baseline", _MAX_FILE_CHARACTERS))
        if "findings" not in document:
            raise MalformedError(f"it has no 'findings'; {advice}")
        if (found := records.number(document, "format")) > REPORT_FORMAT:
            raise MalformedError(f"it has format {found}, newer than this clsan's {REPORT_FORMAT}; upgrade clsan")
        return Baseline(
            [_read_numbered(*item, document) for item in enumerate(records.children(document, "findings"), 1)],
            records.texts(document, "wrappers") if "wrappers" in document else None,
        )
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: {records.syntax_problem(error)}; {advice}") from error
    except MalformedError as error:
        raise UserError(f"{path}: bad baseline: {error}") from error


def _read_numbered(number: int, record: Record, document: Record) -> tuple[Finding, float]:
    try:
        finding = read_finding(record)
        if "wrappers" in document:
            return finding, math.inf if finding.blame == "tests" else 0
        # Release 0.1.0 merged all callers. There were no more than it counted, unless a process lost its counts.
        counts_are_whole = not records.number(records.child(document, "checked"), "incomplete")
        return finding, (counts_are_whole and records.number(record, "count")) or math.inf
    except MalformedError as error:
        raise MalformedError(f"finding {number}: {error}") from error


def mark_known(entries: list[Entry], baseline: Baseline, wrappers: list[str]) -> list[Finding]:
    """Marks the entries that the baseline has, and returns its findings that are gone.

    Each old finding excuses one entry, so a second bug of a kind in the same function is still new.
    """
    excuses = [Excuse(finding, reach) for finding, reach in baseline.findings]

    def placed_anew(finding: Finding) -> Finding:
        return finding if finding.blame == "tests" else places.with_places(finding, tuple(wrappers))

    if baseline.wrappers != wrappers:
        for excuse in excuses:
            excuse.finding = placed_anew(excuse.finding)
    _excuse_alike([(excuse, excuse.finding) for excuse in excuses], entries)
    # An earlier release may have found other places. Its own come first: a report's paths are too short for some globs.
    _excuse_alike([(excuse, placed_anew(excuse.finding)) for excuse in excuses if not excuse.entries], entries)
    by_sites = _new_by(entries, lambda finding: finding.sites_identity)
    for excuse in sorted(excuses, key=lambda excuse: not excuse.entries):
        if excuse.reach:
            _excuse_other_callers(excuse, by_sites)
    return [excuse.finding for excuse in excuses if not excuse.entries]


def _excuse_alike(excuses: list[tuple[Excuse, Finding]], entries: list[Entry]) -> None:
    unmoved = {entry.finding.identity: entry for entry in entries if not entry.known}
    for excuse, old in excuses:
        if entry := unmoved.get(old.identity):
            excuse.give_to(entry)
    moved = _new_by(entries, lambda finding: (finding.fingerprint, finding.callers))
    for excuse, old in excuses:
        if not excuse.entries and (alike := moved.get((old.fingerprint, old.callers))):
            excuse.give_to(alike.pop(0))


def _new_by(entries: list[Entry], key: Callable[[Finding], Hashable]) -> dict[Hashable, list[Entry]]:
    groups: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.known:
            groups[key(entry.finding)].append(entry)
    return groups


def _excuse_other_callers(excuse: Excuse, by_sites: dict[Hashable, list[Entry]]) -> None:
    old = excuse.finding
    sites: Hashable = (excuse.entries[0].finding if excuse.entries else old).sites_identity
    if not excuse.entries and sites not in by_sites:
        sites = next((key for key, group in by_sites.items() if _same_functions(old, group[0].finding)), None)
    for entry in by_sites.pop(sites, []):
        if len(excuse.entries) < excuse.reach and (old.blame != "tests" or entry.finding.blame != "caller"):
            excuse.give_to(entry)


def _same_functions(old: Finding, new: Finding) -> bool:
    """Release 0.1.0 found no lines for some templates, and took their fingerprints from the module."""
    if old.fingerprint == new.fingerprint:
        return True
    pairs = [(before.site, now) for before, now in zip(old.sides[:2], new.sides[:2], strict=False)]
    return (
        old.rule == new.rule
        and any(site.function and not site.file for site, _ in pairs)
        and all(any(_same_function(site, frame) for frame in now.stack) for site, now in pairs)
    )


def _same_function(old: Frame, new: Frame) -> bool:
    # A symbol has the namespaces that the debug information of a static function lacks.
    named_alike = f"::{old.function}".endswith(f"::{new.function}")
    return named_alike and old.position[0] == os.path.basename(new.file if old.file else new.module)
