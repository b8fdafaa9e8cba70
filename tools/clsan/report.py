"""Merged findings with the verdict on them: what every format shows."""

from collections import Counter
from typing import NamedTuple

from clsan import baseline
from clsan.baseline import Baseline
from clsan.findings import SEVERITIES
from clsan.merge import Entry, Merger
from clsan.options import Options
from clsan.suppressions import Suppressions
from clsan.wording import counted

NOTHING_CHECKED = 67
_NO_COMMAND = "nothing was checked: no command was enqueued"
_FAILING_SEVERITIES = {"error": ("error",), "warning": ("error", "warning"), "never": ()}


class Policy(NamedTuple):
    """What fails a run."""

    fail_on: str
    exitcode: int
    suppressions: Suppressions
    baseline: Baseline | None


def read_policy(options: Options, baseline_file: str | None) -> Policy:
    return Policy(
        fail_on=options.fail_on,
        exitcode=options.exitcode,
        suppressions=Suppressions(options.suppressions),
        baseline=None if baseline_file is None else baseline.read(baseline_file),
    )


class Report:
    def __init__(self, merger: Merger, policy: Policy) -> None:
        self.policy = policy
        self.coverage = merger.coverage
        self.warnings = merger.warnings
        self.hangs = sorted(merger.hangs.values())
        self.crashes = merger.crashes()
        self.wrappers = sorted(merger.wrappers)
        self.suppressions = sorted(merger.suppression_uses.values(), key=lambda use: (use.file, use.line))
        self.entries = sorted(merger.entries(), key=_reading_order)
        self.has_baseline = policy.baseline is not None
        gone = baseline.mark_known(self.entries, policy.baseline, self.wrappers) if policy.baseline else []
        self.fixed = [finding for finding in gone if not policy.suppressions.match(finding)]
        self.new_entries = [entry for entry in self.entries if not entry.known]
        self.known_entries = [entry for entry in self.entries if entry.known]
        self.failed = any(map(self.fails, self.entries))

    def fails(self, entry: Entry) -> bool:
        return not entry.known and entry.finding.severity in _FAILING_SEVERITIES[self.policy.fail_on]

    @property
    def checked_nothing(self) -> bool:
        only_notes = all(entry.finding.severity == "note" for entry in self.entries)
        return self.coverage.checked_nothing and only_notes and not any(use.hits for use in self.suppressions)

    def missing_commands(self) -> str | None:
        """Why --require-commands is not met."""
        if self.coverage.saw_commands:
            return None
        if self.coverage.incomplete:
            return "--require-commands: no command is known to have been enqueued; a process ended without a summary"
        return "--require-commands: nothing was checked; did the program fall back to the CPU?"

    @property
    def exit_status(self) -> int:
        return self.policy.exitcode if self.failed else 0

    @property
    def headline(self) -> str:
        """Such as "2 new errors, 1 new note; 3 in the baseline"."""
        new = "new " if self.has_baseline else ""
        counts = Counter(entry.finding.severity for entry in self.new_entries)
        parts = [", ".join(counted(counts[s], new + s) for s in SEVERITIES if counts[s]) or f"no {new}findings"]
        if self.checked_nothing:
            parts = [_NO_COMMAND, *parts] if self.new_entries else [_NO_COMMAND]
        if self.known_entries:
            parts.append(f"{len(self.known_entries):,} in the baseline")
        if self.fixed:
            parts.append(f"{len(self.fixed):,} fixed")
        if hits := sum(use.hits for use in self.suppressions):
            parts.append(f"{hits:,} suppressed")
        return "; ".join(parts)


def _reading_order(entry: Entry) -> tuple[object, ...]:
    finding = entry.finding
    return SEVERITIES.index(finding.severity), finding.rule, finding.place.position, finding.identity
