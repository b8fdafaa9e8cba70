"""Each scenario gives the findings that its comments expect, and no others."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import paths
from harness.crashes import Culprit, culprit_of
from harness.expectations import check_findings
from harness.outcome import Outcome
from harness.runner import FINDINGS_STATUS, Runner, Way
from harness.scenarios import EXTENDED, SCENARIOS, Scenario

OLD_KERNEL = {"LD_PRELOAD": paths.PROGRAMS / "libold_kernel.so"}


def variants(driver: str, bare: bool) -> Iterator:
    for scenario in SCENARIOS.values():
        if bare and not scenario.is_correct:
            continue
        if "driven" in scenario.tags or ("pocl_only" in scenario.tags and driver != "pocl"):
            continue
        name = f"{scenario.source.stem}.{scenario.name}"
        if scenario.tags & {"extended", "also_extended"} and driver == "pocl":
            yield pytest.param(scenario, "heap", EXTENDED, id=f"{name}.extended")
        if "extended" in scenario.tags:
            continue
        if "also_old_kernel" in scenario.tags and driver == "pocl":
            for memory in scenario.memory_kinds or ["heap"]:
                yield pytest.param(scenario, memory, OLD_KERNEL, id=f"{name}.{memory}.old_kernel")
        if not scenario.memory_kinds:
            yield pytest.param(scenario, "heap", {}, id=name)
        for memory in scenario.memory_kinds:
            # The other kinds differ only in what clsan does, which one driver shows.
            if driver != "rusticl" or memory in ("heap", "pinned"):
                yield pytest.param(scenario, memory, {}, id=f"{name}.{memory}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.getoption
    metafunc.parametrize("scenario, memory, variables", list(variants(option("driver"), option("bare"))))


def check_ending(scenario: Scenario, outcome: Outcome) -> None:
    if scenario.fatal_signal:
        assert outcome.status == -scenario.fatal_signal
    elif "no_summary" in scenario.tags:
        assert outcome.status in ((0, FINDINGS_STATUS) if outcome.findings else (0,))
    else:
        has_errors = any(finding["severity"] == "error" for finding in outcome.findings)
        assert outcome.status == (FINDINGS_STATUS if has_errors else 0)
        assert len(outcome.of_type("summary")) == len(outcome.of_type("start"))


def check_crash(run: Runner, command: tuple, variables: dict, stack_file: Path) -> None:
    """A wrong program may crash in the driver, or by itself if it does so without clsan too."""
    stack = stack_file.read_text() if stack_file.exists() else ""
    culprit = culprit_of(stack, command[0])
    assert culprit is not Culprit.CLSAN, f"a crash inside clsan:\n{stack}"
    if culprit is not Culprit.DRIVER:
        bare = run(*command, way=Way.BARE, variables=variables)
        assert bare.status < 0, f"a crash in {culprit.value} that only happens under clsan:\n{stack}"


def test_scenario(
    run: Runner, pytestconfig: pytest.Config, tmp_path: Path, scenario: Scenario, memory: str, variables: dict
) -> None:
    command = (*scenario.command, memory)
    if pytestconfig.getoption("bare"):
        check_ending(scenario, run(*command, way=Way.BARE, variables=variables))
        return

    stack_file = tmp_path / "crash-stack"
    may_crash = "may_crash" in scenario.tags
    options = "guard_host_ptr=1" if "guard_host_ptr" in scenario.tags else ""
    kernels = "kernels" in scenario.tags
    witness = {"CRASH_STACK": stack_file} if may_crash else {}
    outcome = run(*command, options=options, kernels=kernels, variables=variables | witness)
    if "stepping" in scenario.tags and not outcome.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    if "same_output" in scenario.tags:
        bare = run(*command, way=Way.BARE, variables=variables)
        if bare.status != 0:
            pytest.skip("the driver does not survive this")
        assert outcome.stdout.splitlines() == bare.stdout.splitlines()
    check_findings(outcome, scenario.expectations)
    if may_crash and outcome.status < 0:
        check_crash(run, command, variables, stack_file)
    else:
        check_ending(scenario, outcome)
    if kernels:
        outcome.check_every_launch_was_checked()
