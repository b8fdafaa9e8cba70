"""SARIF 2.1.0, for code scanning."""

import os
import re
import shlex
import textwrap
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
_MAX_DESCRIPTION = 1024  # GitHub's limit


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
        *([report.headline] if report.checked_nothing else []),
        *report.warnings,
        *digest.incidents(report, sources),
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
            "fixed": [digest.rule_and_place(finding, sources) for finding in report.fixed],
        },
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> Record:
    rule = rules.all_rules().get(name)
    if rule is None:  # from a later version of the library
        return {"id": name}
    level = rule.severity.split()[0]
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": textwrap.shorten(rule.sections["What is wrong"], _MAX_DESCRIPTION)},
        "help": {
            "text": "\n\n".join(f"{heading}: {body}" for heading, body in rule.sections.items()),
            "markdown": rules.markdown(rule),
        },
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["correctness"], "problem.severity": "recommendation" if level == "note" else level},
    }


def _result(entry: Entry, ordinal: int, sources: Sources) -> Record:
    finding = entry.finding
    related = dict(enumerate(filter(_located_frames, finding.sides[1:]), 1))
    sentences = [_escaped(finding.message or finding.rule)]
    kernels = dict.fromkeys(side.kernel for side in finding.sides if side.kernel)
    sentences += [f"Kernel code at {_escaped(_kernel_line(frame, sources))}" for frame in kernels]
    # Code scanning shows a related location only where the message links to it.
    sentences += [f"See: [{_escaped(side.role) or 'here'}]({number})" for number, side in related.items()]
    sentences += [f"Missing: {_escaped(finding.missing)}"] if finding.missing else []
    sentences += [f"Fix: {_escaped(finding.hint)}"] if finding.hint else []
    # It also refuses a result with no location, so the program stands in for a lost stack.
    located = list(filter(_located_frames, finding.sides))
    frame = _frame_in_checkout(located[0], sources) if located else Frame(module=_program_of(entry))
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": " ".join(sentence.removesuffix(".") + "." for sentence in sentences)},
        "locations": [_location(frame, sources)],
        "relatedLocations": [
            {"id": number, "message": _message(side.role), **_location(_frame_in_checkout(side, sources), sources)}
            for number, side in related.items()
        ],
        "codeFlows": [_code_flow(side, sources) for side in located],
        # The schema forbids two equal stacks.
        "stacks": [
            _stack(role, stack, sources) for role, stack in dict.fromkeys((s.role, s.stack) for s in finding.sides)
        ],
        "partialFingerprints": {"clsan/v1": f"{finding.fingerprint}:{ordinal}"},
        "occurrenceCount": entry.count,
        "properties": {"seenIn": [sighting._asdict() for sighting in entry.sightings]},
    }


def _located_frames(side: Side) -> list[Frame]:
    return [frame for frame in side.stack_up_to_main if (frame.file or frame.module) and not frame.in_kernel]


def _kernel_line(frame: Frame, sources: Sources) -> str:
    """It goes into messages: a physical location needs a file that the reader can open."""
    return digest.where(frame, sources) + "".join(f': "{line.text}"' for line in sources.excerpt(frame, context=0))


def _program_of(entry: Entry) -> str:
    return next((word for _, command in entry.sightings for word in shlex.split(command) if word), "unknown")


def _frame_in_checkout(side: Side, sources: Sources) -> Frame:
    """Code scanning shows only results in the repository, so a bug in a library goes to the line that called it."""
    frames = [frame for frame in (side.place, side.site, *_located_frames(side)) if frame.file or frame.module]
    return next((frame for frame in frames if frame.file and sources.in_checkout(frame.file)), frames[0])


def _code_flow(side: Side, sources: Sources) -> Record:
    """From the outermost caller to the operation. Code scanning shows one thread of each flow."""
    frames = _located_frames(side)
    innermost, *callers = frames[frames.index(side.site) if side.site in frames else 0 :]
    steps = [(frame, f"in {frame.function or 'a caller'}") for frame in reversed(callers) if not frame.runner]
    steps.append((innermost, side.role))
    steps += [(innermost, _kernel_line(side.kernel, sources))] if side.kernel else []
    locations = [{"location": {**_location(frame, sources), "message": _message(text)}} for frame, text in steps]
    return {"message": _message(side.role), "threadFlows": [{"locations": locations}]}


def _stack(role: str, stack: tuple[Frame, ...], sources: Sources) -> Record:
    frames = [{"location": _location(frame, sources), "module": os.path.basename(frame.module)} for frame in stack]
    return {"message": _message(role), "frames": frames}


def _location(frame: Frame, sources: Sources) -> Record:
    location: Record = {}
    if frame.in_kernel:
        location["message"] = _message(_kernel_line(frame, sources))
    elif frame.file or frame.module:
        # Code scanning wants a line even for a binary.
        region: Record = {"startLine": frame.line if frame.file and 0 < frame.line <= _LAST_LINE else 1}
        for line in sources.excerpt(frame, context=0):
            region["snippet"] = {"text": printable(line.text)}
        physical = {"artifactLocation": _artifact(sources.path(frame.file or frame.module)), "region": region}
        if frame.offset and not frame.file:
            physical["address"] = {"absoluteAddress": frame.offset, "kind": "instruction"}
        location["physicalLocation"] = physical
    if frame.function:
        location["logicalLocations"] = [{"fullyQualifiedName": frame.function, "kind": "function"}]
    return location


def _artifact(path: str) -> Record:
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(path), "uriBaseId": _ROOT}


def _message(text: str) -> Record:
    return {"text": _escaped(text) or "here"}


def _escaped(text: str) -> str:
    """In a SARIF message brackets make links and braces make placeholders."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")
