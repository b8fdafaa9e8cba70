"""The report for a terminal or a CI log."""

from collections.abc import Iterator

from clsan.findings import Side
from clsan.formats import digest
from clsan.merge import Entry
from clsan.report import Report
from clsan.sources import Sources
from clsan.terminal import Style
from clsan.wording import counted

_MAX_ALIGNED_FUNCTION = 40
_MAX_CALLERS = 8  # below the site, where a test runner adds dozens


def render(report: Report, sources: Sources, style: Style) -> str:
    lines: list[str] = []
    for entry in report.new_entries:
        lines += [*describe(entry, sources, style), ""]
    for hang in report.hangs:
        lines += [f"clsan: {style('hang:', 'warning')} {style(hang.message)}", *_sides(hang.sides, sources, style)]
        lines += [f"  command: {style(hang.command)}", ""]
    lines.append(digest.headline(report, style))
    lines += [f"  known: {style(digest.rule_and_site(entry.finding, sources))}" for entry in report.known_entries]
    lines += [digest.fixed_line(finding, sources, style) for finding in report.fixed]
    lines += [f"  {style(line)}" for line in closing_lines(report, sources)]
    return "\n".join(lines) + "\n"


def describe(entry: Entry, sources: Sources, style: Style) -> Iterator[str]:
    finding = entry.finding
    title = style(f"{finding.rule}: {finding.message}", "strong")
    yield f"clsan: {style(finding.severity + ':', finding.severity)} {title}"
    yield from _sides(finding.sides, sources, style)
    if finding.missing:
        yield f"  missing: {style(finding.missing)}"
    yield f"  seen {counted(entry.count, 'time')}:"
    for test, command in entry.sightings:
        yield f"    {style(f'test {test}: {command}' if test else command)}"
    if entry.more_sightings:
        yield "    and more"
    fix = f"{style('fix:', 'good')} {style(finding.hint)}    " if finding.hint else ""
    yield f"  {fix}{style(f'more: clsan explain {finding.rule}', 'faint')}"


def closing_lines(report: Report, sources: Sources) -> Iterator[str]:
    for use in report.suppressions:
        if use.hits:
            yield f"suppressed {counted(use.hits, 'time')}: {sources.path(use.file)}:{use.line}: {use.pattern}"
    yield from digest.unused_suppressions(report, sources)
    yield digest.checked(report.coverage)
    if report.coverage.watching:
        yield f"watching: {', '.join(sorted(report.coverage.watching))}"
    yield from digest.gaps(report.coverage)


def _sides(sides: tuple[Side, ...], sources: Sources, style: Style) -> Iterator[str]:
    for index, side in enumerate(sides):
        if index:
            yield f"  {style(side.role)}:"
        site, whole = side.site, side.stack_up_to_main
        stack = whole[: whole.index(site) + 1 + _MAX_CALLERS] if site in whole else whole
        width = min(max((len(frame.function) for frame in stack), default=0), _MAX_ALIGNED_FUNCTION)
        for depth, frame in enumerate(stack):
            line = f"#{depth:<2} {frame.function or '?':<{width}}  {sources.location(frame)}"
            yield f"    {style(line, None if frame is site else 'faint')}"
            for source in sources.excerpt(frame, context=0) if frame is site else []:
                yield f"        {style(f'{source.number} |', 'faint')} {style(source.text.strip(), 'strong')}"
        if len(stack) < len(whole):
            yield f"    {style('and ' + counted(len(whole) - len(stack), 'more frame'), 'faint')}"
