"""An earlier JSON report, which tells new findings from known and fixed ones."""

import json
from collections import defaultdict

from clsan import records
from clsan.errors import UserError
from clsan.files import read_text
from clsan.findings import Finding, read_finding
from clsan.merge import Entry
from clsan.records import MalformedError

REPORT_FORMAT = 1
_MAX_FILE_CHARACTERS = 1024 << 20


def read(path: str) -> list[Finding]:
    advice = "a baseline is the output of clsan report --format json"
    try:
        document = records.parse(read_text(path, "baseline", _MAX_FILE_CHARACTERS))
        if "findings" not in document:
            raise MalformedError(f"it has no 'findings'; {advice}")
        if (found := records.number(document, "format")) > REPORT_FORMAT:
            raise MalformedError(f"it has format {found}, newer than this clsan's {REPORT_FORMAT}; upgrade clsan")
        return [_read_numbered(*item) for item in enumerate(records.children(document, "findings"), 1)]
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: not valid JSON: {error.msg}; {advice}") from error
    except MalformedError as error:
        raise UserError(f"{path}: bad baseline: {error}") from error


def _read_numbered(number: int, record: records.Record) -> Finding:
    try:
        return read_finding(record)
    except MalformedError as error:
        raise MalformedError(f"finding {number}: {error}") from error


def mark_known(entries: list[Entry], baseline: list[Finding]) -> list[Finding]:
    """Marks the entries that the baseline has, and returns its findings that are gone.

    Each old finding excuses one entry, so a second bug of a kind in the same function is still new.
    """
    unmoved = {entry.finding.identity: entry for entry in entries}
    unmatched: defaultdict[str, list[Finding]] = defaultdict(list)
    for old in baseline:
        if entry := unmoved.get(old.identity):
            entry.known = True
        else:
            unmatched[old.fingerprint].append(old)
    for entry in entries:
        if not entry.known and (moved := unmatched.get(entry.finding.fingerprint)):
            moved.pop(0)
            entry.known = True
    return [old for group in unmatched.values() for old in group]
