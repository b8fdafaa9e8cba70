"""The report for programs, and the baseline. It has no times or process ids, so that two of them diff well."""

import io
import json
import os

from clsan.baseline import REPORT_FORMAT
from clsan.coverage import Coverage
from clsan.findings import Finding, Frame, Side
from clsan.merge import Entry, Incident
from clsan.records import Record
from clsan.report import Report
from clsan.sources import Sources
from clsan.wording import printable


def render(report: Report, sources: Sources) -> str:
    return dumps(
        {
            "format": REPORT_FORMAT,
            "failed": report.failed,
            "wrappers": report.wrappers,
            "findings": [_entry(entry, report, sources) for entry in report.entries],
            "fixed": [_finding(finding, sources) for finding in report.fixed],
            "hangs": [_incident(hang, sources) for hang in report.hangs],
            "crashes": [_incident(crash, sources) for crash in report.crashes],
            "suppressions": [
                {"file": sources.path(use.file), "line": use.line, "pattern": use.pattern, "hits": use.hits}
                for use in report.suppressions
            ],
            "checked": checked(report.coverage),
            "warnings": [printable(warning) for warning in report.warnings],
        }
    )


def dumps(document: Record) -> str:
    # json.dumps would hold every token in a list, which is ten times the size of the text.
    text = io.StringIO()
    json.dump(document, text, indent=2)
    return text.getvalue() + "\n"


def checked(coverage: Coverage) -> Record:
    launches = {"launches": coverage.launches, "checked_launches": coverage.checked_launches}
    return {
        "runs": coverage.runs,
        "processes": coverage.processes,
        "incomplete": coverage.incomplete.total(),
        "calls": coverage.calls,
        "commands": coverage.enqueued,
        **(launches if coverage.launches else {}),
        "devices": sorted(coverage.devices),
        "loaders": sorted(coverage.loaders),
        "watching": sorted(coverage.watching),
        "not_watching": [{"name": name, "detail": why} for name, why in sorted(coverage.not_watching.items())],
        "unwatched": [
            {"reason": reason, "count": count, "remedy": remedy}
            for (reason, remedy), count in sorted(coverage.unwatched.items())
        ],
        "unmodelled": sorted(coverage.unmodelled),
    }


def _entry(entry: Entry, report: Report, sources: Sources) -> Record:
    return {
        **_finding(entry.finding, sources),
        "count": entry.count,
        "seen_in": [sighting._asdict() for sighting in entry.sightings],
        **({"baseline": "known" if entry.known else "new"} if report.has_baseline else {}),
    }


def _finding(finding: Finding, sources: Sources) -> Record:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "fingerprint": finding.fingerprint,
        "blame": finding.blame,
        "message": finding.message,
        "hint": finding.hint,
        "missing": finding.missing,
        **_sides(finding.sides, sources),
    }


def _incident(incident: Incident, sources: Sources) -> Record:
    return {"message": incident.message, "command": incident.command, **_sides(incident.sides, sources)}


def _sides(sides: tuple[Side, ...], sources: Sources) -> Record:
    main, *related = (
        {"role": side.role, "lane": side.lane, "stack": [_frame(frame, sources) for frame in side.stack]}
        for side in sides
    )
    return {**main, "related": related}


def _frame(frame: Frame, sources: Sources) -> Record:
    frame = frame._replace(file=sources.file(frame), module=os.path.basename(frame.module))
    if frame.line:
        # These change with every build, and the line says more.
        frame = frame._replace(build_id="", offset=0)
    return frame.as_record()
