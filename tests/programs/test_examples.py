"""The manual's examples do what it says."""

import re

import pytest
from harness import paths
from harness.expectations import lines_ending_with
from harness.outcome import passes_through
from harness.runner import FINDINGS_STATUS, Runner, Way

RULES = sorted(about.parent.name for about in paths.RULES.glob("*/about.md"))
SECTIONS = ["Severity", "What is wrong", "Why it may seem to work", "Fix", "Specification"]
# A driver is within its rights to wait for the flush for ever, and rusticl does.
MAY_HANG = {"missing-flush"}
NEED_STEPPING = {"host-ptr-race", "host-ptr-stale-read", "polled-not-waited"}


def about(rule: str) -> str:
    return (paths.RULES / rule / "about.md").read_text()


def needs_kernels(rule: str) -> bool:
    return bool(lines_ending_with(paths.RULES / rule / "wrong.cpp", "// Run with --kernels."))


@pytest.mark.parametrize("rule", RULES)
def test_description_has_every_section(rule: str) -> None:
    assert about(rule).startswith(f"# {rule}\n\n")
    assert re.findall(r"^## (.*)\n\n\S", about(rule), re.MULTILINE) == SECTIONS


# tests/command/test_bisect.py runs the other.
@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "fails-on-harsh-device"])
def test_wrong_example(run: Runner, rule: str) -> None:
    source = paths.RULES / rule / "wrong.cpp"
    (line,) = lines_ending_with(source, "// <- reported here")
    severities = about(rule).partition("## Severity\n\n")[2].partition("\n")[0].split(" or ")

    with run.start(paths.PROGRAMS / "examples" / f"{rule}-wrong", kernels=needs_kernels(rule)) as running:
        if rule in MAY_HANG:
            running.await_record("finding")
            running.kill()
        outcome = running.outcome()

    if rule in NEED_STEPPING and not outcome.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    relevant = [finding for finding in outcome.findings if finding["rule"] == rule or finding["severity"] != "note"]
    assert [finding["rule"] for finding in relevant] == [rule]
    (finding,) = relevant
    assert finding["severity"] in severities
    assert passes_through(finding["stack"], source, line)
    assert finding["hint"]
    if rule not in MAY_HANG:
        assert outcome.status == (FINDINGS_STATUS if finding["severity"] == "error" else 0)


@pytest.mark.parametrize("rule", RULES)
def test_right_example(run: Runner, rule: str) -> None:
    outcome = run(paths.PROGRAMS / "examples" / f"{rule}-right", way=Way.LAUNCHER, kernels=needs_kernels(rule))
    assert outcome.status == 0
    assert not outcome.loud_findings
    assert rule not in [finding["rule"] for finding in outcome.findings]
    if needs_kernels(rule):
        outcome.check_every_launch_was_checked()
