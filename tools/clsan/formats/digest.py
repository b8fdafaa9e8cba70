"""The few lines that end a run or a text report."""

import shlex
from collections.abc import Iterator

from clsan import native
from clsan.coverage import Coverage
from clsan.findings import Finding, Frame, Side
from clsan.merge import Entry
from clsan.report import Report
from clsan.sources import Sources
from clsan.terminal import Style
from clsan.wording import counted

_MAX_LISTED = 20
_MAX_COMMAND_CHARACTERS = 200
_TRY_KERNELS = "a kernel that runs past its buffer can cause a crash anywhere; try clsan run --kernels"


def render(report: Report, sources: Sources, style: Style) -> str:
    lines = [
        headline(report, style),
        *_cut_short([entry_line(entry, sources, style) for entry in report.new_entries]),
        *_cut_short([fixed_line(finding, sources, style) for finding in report.fixed]),
        *_cut_short([f"  {style(line)}" for line in unused_suppressions(report, sources)]),
        *(f"  {style(line)}" for line in incidents(report, sources)),
        *([f"  {_TRY_KERNELS}"] if report.crashes and not report.coverage.kernels_requested else []),
        *(f"  {style(line, 'faint')}" for line in [checked(report.coverage), *launches(report.coverage)]),
        *_cut_short([f"  {style(line, 'faint')}" for line in gaps(report.coverage)]),
    ]
    return "\n".join(lines) + "\n"


def suggest_bisect(command: list[str], style: Style) -> str:
    advice = "the program failed under --harsh. If it passes without, this names the liberty and the line:"
    return f"  {style(advice, 'strong')}\n    clsan bisect -- {style(shlex.join(command))}\n"


def headline(report: Report, style: Style) -> str:
    look = "error" if report.failed else "warning" if report.checked_nothing or report.crashes else "good"
    return f"clsan: {style(report.headline, look)}"


def entry_line(entry: Entry, sources: Sources, style: Style) -> str:
    finding = entry.finding
    details = [f"{entry.count:,} times"] if entry.count > 1 else []
    details += [sighting.test for sighting in entry.sightings if sighting.test][:1]
    suffix = f" ({', '.join(details)})" if details else ""
    return f"  {style(finding.severity + ':', finding.severity)} {style(rule_and_place(finding, sources) + suffix)}"


def fixed_line(finding: Finding, sources: Sources, style: Style) -> str:
    return f"  {style('fixed:', 'good')} {style(rule_and_place(finding, sources))}"


def where(frame: Frame, sources: Sources) -> str:
    return sources.location(frame) + (f" in {frame.function}" if frame.function else "")


def from_kernel(side: Side, sources: Sources) -> str:
    """What follows the side's place, to tell the lines of one launch apart."""
    return f", from {where(side.kernel, sources)}" if side.kernel else ""


def rule_and_place(finding: Finding, sources: Sources) -> str:
    through = f", through {where(finding.site, sources)}" if finding.place != finding.site else ""
    return f"{finding.rule} at {where(finding.place, sources)}{through}{from_kernel(finding.sides[0], sources)}"


def unused_suppressions(report: Report, sources: Sources) -> Iterator[str]:
    # A process counts its hits in its summary.
    doubt = " (unless an incomplete log used it)" if report.coverage.incomplete else ""
    for use in report.suppressions:
        if not use.hits:
            yield f"unused suppression: {sources.path(use.file)}:{use.line}: {use.pattern}{doubt}"


def incidents(report: Report, sources: Sources) -> Iterator[str]:
    for kind, group in (("hang", report.hangs), ("crash", report.crashes)):
        for incident in group:
            yield f"{kind} at {sources.location(incident.sides[0].site)}: {incident.message}"


def checked(coverage: Coverage) -> str:
    calls = ("at least " if coverage.incomplete else "") + counted(coverage.calls, "OpenCL call")
    if not coverage.complete and coverage.processes:
        calls = "OpenCL calls"
    runs = f" of {coverage.runs:,} runs" if coverage.runs > 1 else ""
    devices = ", ".join(sorted(coverage.devices)) or "no device"
    return f"checked {calls} in {counted(coverage.processes, 'process')}{runs} on {devices}"


def launches(coverage: Coverage) -> Iterator[str]:
    if coverage.launches:
        yield native.ask_json("describe_launches", launches=coverage.launches, checked=coverage.checked_launches)


def gaps(coverage: Coverage) -> Iterator[str]:
    """Everything that limits what silence means."""
    if coverage.incomplete:
        command = min(coverage.incomplete)[:_MAX_COMMAND_CHARACTERS]
        others = ", ..." if len(coverage.incomplete) > 1 else ""
        yield (
            f"incomplete: {counted(coverage.incomplete.total(), 'log')} with no summary; the process crashed, "
            f"was killed, called exec or still runs: {command}{others}"
        )
    yield from native.ask_json(
        "describe_gaps",
        not_watching=sorted(coverage.not_watching.items()),
        unwatched=[(reason, count, remedy) for (reason, remedy), count in sorted(coverage.unwatched.items())],
        unmodelled=sorted(coverage.unmodelled),
    )


def _cut_short(lines: list[str]) -> list[str]:
    if len(lines) <= _MAX_LISTED:
        return lines
    return [*lines[:_MAX_LISTED], f"  and {len(lines) - _MAX_LISTED:,} more; see clsan report"]
