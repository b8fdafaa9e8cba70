"""JUnit XML: a test case for each finding, and one that says what was checked."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from clsan.formats import digest, text
from clsan.merge import Entry
from clsan.report import Report
from clsan.sources import Sources
from clsan.terminal import Style
from clsan.wording import printable


def render(report: Report, sources: Sources) -> str:
    failures = sum(map(report.fails, report.entries))
    totals = {
        "name": "clsan",
        "tests": str(len(report.entries) + 1),
        "failures": str(failures),
        "errors": "0",
        "skipped": str(len(report.entries) - failures),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    suite.extend([_case(entry, report, sources) for entry in report.entries])

    closing = [
        report.headline,
        *(f"fixed: {digest.rule_and_place(finding, sources)}" for finding in report.fixed),
        *digest.incidents(report, sources),
        *text.closing_lines(report, sources),
        *report.warnings,
    ]
    coverage = SubElement(suite, "testcase", classname="clsan", name="what was checked")
    SubElement(coverage, "system-out").text = "\n".join(map(printable, closing))

    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _case(entry: Entry, report: Report, sources: Sources) -> Element:
    finding = entry.finding
    # CI systems keep one case of each name, and one line can conflict with several others.
    against = "".join(
        f", against {sources.location(side.place)}{digest.from_kernel(side, sources)}" for side in finding.sides[1:2]
    )
    name = digest.rule_and_place(finding, sources) + against
    case = Element("testcase", classname=printable(f"clsan.{finding.rule}"), name=printable(name))
    if finding.place.file:
        case.attrib.update(file=printable(sources.path(finding.place.file)), line=str(finding.place.line))
    if entry.known:
        SubElement(case, "skipped", message="in the baseline")
        return case
    if report.fails(entry):
        body = SubElement(case, "failure", type=finding.severity, message=printable(finding.message))
    else:
        SubElement(case, "skipped", message=f"{finding.severity}, with --fail-on {report.policy.fail_on}")
        body = SubElement(case, "system-out")
    body.text = text.describe(entry, sources, Style(colour=False)).rstrip()
    return case
