"""The findings that a program's comments expect, and the comparison with those that it got."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.outcome import Outcome, Record, passes_through, stacks_of

_SEVERITY = "(?:error|warning|note)"
_MARK = re.compile(
    rf"(?://|#) (?:in (?P<scenario>\w+), )?(?P<below>below, )?(?P<maybe>maybe )?"
    rf"(?P<severities>{_SEVERITY}(?: or {_SEVERITY})*): "
    r'(?P<rules>[a-z-]+(?: or [a-z-]+)*)(?:, says "(?P<text>[^"]*)")?$'
)


@dataclass(frozen=True)
class Expectation:
    source: Path
    line: int
    severities: tuple[str, ...]
    rules: tuple[str, ...]
    text: str = ""
    optional: bool = False
    scenario: str | None = None  # for a line outside the scenario's own body

    def met_by(self, finding: Record) -> bool:
        return (
            finding["rule"] in self.rules
            and finding["severity"] in self.severities
            and self.text in finding["message"]
            and any(passes_through(stack, self.source, self.line) for stack in stacks_of(finding))
        )

    def __str__(self) -> str:
        wording = f' saying "{self.text}"' if self.text else ""
        return f"{' or '.join(self.severities)}: {' or '.join(self.rules)}{wording} at {self.source.name}:{self.line}"


def read_expectations(source: Path) -> list[Expectation]:
    return [
        Expectation(
            source,
            number + 1 if mark["below"] else number,
            tuple(mark["severities"].split(" or ")),
            tuple(mark["rules"].split(" or ")),
            mark["text"] or "",
            bool(mark["maybe"]),
            mark["scenario"],
        )
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (mark := _MARK.search(line))
    ]


def lines_ending_with(source: Path, comment: str) -> list[int]:
    return [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(comment)]


def check_findings(outcome: Outcome, expectations: list[Expectation]) -> None:
    """Each expectation must have exactly one finding, and each finding an expectation."""
    assert outcome.of_type("start"), "clsan saw no OpenCL call"
    unexplained = outcome.findings
    problems = []
    for expectation in expectations:
        match = next((finding for finding in unexplained if expectation.met_by(finding)), None)
        if match:
            unexplained.remove(match)
        elif not expectation.optional:
            problems.append(f"missed {expectation}")
    problems += [f"unexpected {found['severity']}: {found['rule']}: {found['message']}" for found in unexplained]
    if problems:
        pytest.fail("; ".join(problems) + f" (exit status {outcome.status})", pytrace=False)
