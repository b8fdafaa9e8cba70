"""SARIF 2.1.0, for code scanning."""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from clsan import layout, rules
from clsan.findings import Frame, Side
from clsan.formats import digest
from clsan.formats.json import checked, dumps
from clsan.merge import Entry
from clsan.records import Record
from clsan.report import Report
from clsan.sources import Sources
from clsan.wording import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_LAST_LINE = 2**31 - 1  # readers hold line numbers in 32 bits


def render(report: Report, sources: Sources) -> str:
    rule_names = sorted({entry.finding.rule for entry in report.entries})
    results = []
    ordinals: Counter[str] = Counter()
    for entry in report.entries:
        # Findings on different lines of one function share a fingerprint, and must stay separate alerts.
        ordinals[entry.finding.fingerprint] += 1
        result = _result(entry, ordinals[entry.finding.fingerprint], sources)
        if report.has_baseline:
            result["baselineState"] = "unchanged" if entry.known else "new"
        results.append(result)
    notices = [
        *report.warnings,
        *digest.hangs(report, sources),
        *digest.unused_suppressions(report, sources),
        *digest.gaps(report.coverage),
    ]
    run = {
        "tool": {"driver": {"name": "clsan", "version": layout.version(), "rules": list(map(_rule, rule_names))}},
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [{"level": "warning", "message": _message(text)} for text in notices],
            }
        ],
        "originalUriBaseIds": {_ROOT: {"uri": Path(sources.root).as_uri().removesuffix("/") + "/"}},
        "results": results,
        "properties": {
            "checked": checked(report.coverage),
            "fixed": [digest.rule_and_site(finding, sources) for finding in report.fixed],
        },
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> Record:
    rule = rules.all_rules().get(name)
    if rule is None:  # from a later version of the library
        return {"id": name}
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.sections["What is wrong"].split())},
        "help": {
            "text": "\n\n".join(f"{heading}: {body}" for heading, body in rule.sections.items()),
            "markdown": rules.markdown(rule),
        },
        "defaultConfiguration": {"level": rule.severity.split()[0]},
    }


def _result(entry: Entry, ordinal: int, sources: Sources) -> Record:
    finding = entry.finding
    main, *related = finding.sides
    sentences = [finding.message or finding.rule]
    sentences += [f"Missing: {finding.missing}"] if finding.missing else []
    sentences += [f"Fix: {finding.hint}"] if finding.hint else []
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(" ".join(sentence.removesuffix(".") + "." for sentence in sentences)),
        "locations": [_location(_frame_in_checkout(main, sources), sources)],
        "relatedLocations": [
            {"id": number, "message": _message(side.role), **_location(_frame_in_checkout(side, sources), sources)}
            for number, side in enumerate(related, 1)
        ],
        # The schema forbids two equal stacks.
        "stacks": [
            _stack(role, stack, sources) for role, stack in dict.fromkeys((s.role, s.stack) for s in finding.sides)
        ],
        "partialFingerprints": {"clsan/v1": f"{finding.fingerprint}:{ordinal}"},
        "occurrenceCount": entry.count,
        "properties": {"seenIn": [sighting._asdict() for sighting in entry.sightings]},
    }


def _frame_in_checkout(side: Side, sources: Sources) -> Frame:
    """Code scanning shows only results in the repository, so a bug in a library goes to the line that called it."""
    inside = (frame for frame in (side.site, *side.stack) if frame.file and sources.in_checkout(frame.file))
    return next(inside, side.site)


def _stack(role: str, stack: tuple[Frame, ...], sources: Sources) -> Record:
    frames = [{"location": _location(frame, sources), "module": os.path.basename(frame.module)} for frame in stack]
    return {"message": _message(role), "frames": frames}


def _location(frame: Frame, sources: Sources) -> Record:
    location: Record = {}
    if frame.file:
        physical: Record = {"artifactLocation": _artifact(sources.path(frame.file))}
        if 0 < frame.line <= _LAST_LINE:
            physical["region"] = {"startLine": frame.line}
            for line in sources.excerpt(frame, context=0):
                physical["region"]["snippet"] = {"text": printable(line.text)}
        location["physicalLocation"] = physical
    elif frame.module:
        location["physicalLocation"] = {
            "artifactLocation": _artifact(sources.path(frame.module)),
            "address": {"relativeAddress": frame.offset},
        }
    if frame.function:
        location["logicalLocations"] = [{"fullyQualifiedName": frame.function, "kind": "function"}]
    return location


def _artifact(path: str) -> Record:
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(path), "uriBaseId": _ROOT}


def _message(text: str) -> Record:
    """In a SARIF message brackets make links and braces make placeholders."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")
    return {"text": escaped or "here"}
