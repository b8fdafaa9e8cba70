"""Each scenario gives the findings that its comments expect, and no others."""

from collections.abc import Iterator

import pytest
from harness import paths
from harness.expectations import check_findings
from harness.outcome import Outcome
from harness.runner import FINDINGS_STATUS, Runner, Way
from harness.scenarios import SCENARIOS, Scenario

EXTENDED = {"OPENCL_LAYERS": paths.PROGRAMS / "libextending_layer.so"}
OLD_KERNEL = {"LD_PRELOAD": paths.PROGRAMS / "libold_kernel.so"}


def variants(driver: str) -> Iterator:
    for scenario in SCENARIOS.values():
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
    metafunc.parametrize("scenario, memory, variables", list(variants(metafunc.config.getoption("driver"))))


def check_ending(scenario: Scenario, outcome: Outcome) -> None:
    if scenario.fatal_signal:
        assert outcome.status == -scenario.fatal_signal
    elif "may_crash" in scenario.tags and outcome.status < 0:
        return
    elif "no_summary" in scenario.tags:
        assert outcome.status in ((0, FINDINGS_STATUS) if outcome.findings else (0,))
    else:
        has_errors = any(finding["severity"] == "error" for finding in outcome.findings)
        assert outcome.status == (FINDINGS_STATUS if has_errors else 0)
        assert len(outcome.of_type("summary")) == len(outcome.of_type("start"))


def test_scenario(run: Runner, pytestconfig: pytest.Config, scenario: Scenario, memory: str, variables: dict) -> None:
    command = (*scenario.command, memory)
    if pytestconfig.getoption("bare"):
        if not scenario.is_correct:
            pytest.skip("a wrong program may do anything")
        check_ending(scenario, run(*command, way=Way.BARE, variables=variables))
        return

    outcome = run(*command, variables=variables)
    if "watchpoints" in scenario.tags and not outcome.mechanism("watchpoints")["in_use"]:
        pytest.skip("no watchpoints")
    if "same_output" in scenario.tags:
        bare = run(*command, way=Way.BARE, variables=variables)
        if bare.status != 0:
            pytest.skip("the driver does not survive this")
        assert outcome.stdout.splitlines() == bare.stdout.splitlines()
    if "any_findings" not in scenario.tags:
        check_findings(outcome, scenario.expectations)
    check_ending(scenario, outcome)
