"""The report for a terminal or a CI log."""

from collections.abc import Iterator

from clsan import native
from clsan.findings import Frame, Side
from clsan.formats import digest
from clsan.merge import Entry, Incident
from clsan.records import Record
from clsan.report import Report
from clsan.sources import Sources
from clsan.terminal import Style
from clsan.wording import counted

_MAX_CRASHES_AFTER_RUN = 3


def render(report: Report, sources: Sources, style: Style) -> str:
    blocks = [describe(entry, sources, style) for entry in report.new_entries]
    blocks += [_incident("hang", hang, sources, style) for hang in report.hangs]
    blocks += [_incident("crash", crash, sources, style) for crash in report.crashes]
    lines = [*blocks, digest.headline(report, style)]
    lines += [f"  known: {style(digest.rule_and_place(entry.finding, sources))}" for entry in report.known_entries]
    lines += [digest.fixed_line(finding, sources, style) for finding in report.fixed]
    lines += [f"  {style(line)}" for line in closing_lines(report, sources)]
    return "\n".join(lines) + "\n"


def left_to_launcher(report: Report, sources: Sources, style: Style) -> str:
    """What the library has not printed: crashes, and new findings that look like those of the baseline."""
    held_back = [entry for entry in report.new_entries if not entry.printed and entry.finding.severity != "note"]
    blocks = [describe(entry, sources, style) for entry in held_back]
    blocks += [_incident("crash", crash, sources, style) for crash in report.crashes[:_MAX_CRASHES_AFTER_RUN]]
    return "".join(blocks)


def describe(entry: Entry, sources: Sources, style: Style) -> str:
    finding = entry.finding
    remarks = [f"seen {counted(entry.count, 'time')}:"]
    remarks += [f"  test {test}: {command}" if test else f"  {command}" for test, command in entry.sightings]
    remarks += ["  and more"] if entry.more_sightings else []
    words = {name: getattr(finding, name) for name in ("rule", "severity", "message", "hint", "missing")}
    sides = _sides(finding.sides, sources)
    return str(native.ask_json("describe_finding", **words, sides=sides, remarks=remarks, colour=style.colour))


def closing_lines(report: Report, sources: Sources) -> Iterator[str]:
    for use in report.suppressions:
        if use.hits:
            yield f"suppressed {counted(use.hits, 'time')}: {sources.path(use.file)}:{use.line}: {use.pattern}"
    yield from digest.unused_suppressions(report, sources)
    yield digest.checked(report.coverage)
    yield from digest.launches(report.coverage)
    if report.coverage.watching:
        yield f"watching: {', '.join(sorted(report.coverage.watching))}"
    yield from digest.gaps(report.coverage)


def _incident(kind: str, incident: Incident, sources: Sources, style: Style) -> str:
    sides = _sides(incident.sides, sources)
    text = native.ask_json("describe_incident", kind=kind, message=incident.message, sides=sides, colour=style.colour)
    return f"{text}  command: {style(incident.command)}\n"


def _sides(sides: tuple[Side, ...], sources: Sources) -> list[Record]:
    def shown(frame: Frame, side: Side) -> Record:
        excerpt = (
            sources.excerpt(frame, context=0) if frame.in_kernel or frame is side.site or frame is side.place else []
        )
        path = sources.file(frame).encode(errors="replace").decode()
        return frame.as_record() | {"file": path, "text": "".join(line.text.strip() for line in excerpt)}

    return [{"role": side.role, "stack": [shown(frame, side) for frame in side.stack]} for side in sides]
