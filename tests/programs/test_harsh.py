"""The harsh driver takes each liberty, and no correct program can tell."""

import re

import pytest
from harness import paths
from harness.runner import Runner, Way
from harness.scenarios import EXTENDED, SCENARIOS, Scenario

LIBERTIES = ("delay", "copies", "pitches", "poison")
SHOWING = [each for each in SCENARIOS.values() if each.source.stem == "harsh" and "driven" in each.tags]
# These are about the process or about clsan's other modes.
APART = {"driven", "may_crash", "no_summary", "dies_of_SIGSEGV", "dies_of_SIGKILL", "kernels"}
CORRECT = [each for each in SCENARIOS.values() if each.is_correct and not each.tags & APART]
SEEDS = 40


def name_of(scenario: Scenario) -> str:
    return f"{scenario.source.stem}.{scenario.name}"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.getoption
    if "batch" in metafunc.fixturenames:
        metafunc.parametrize("batch", range(option("random_batches")))
    if "correct" in metafunc.fixturenames:
        chosen = [each for each in CORRECT if option("driver") == "pocl" or not each.tags & {"pocl_only", "extended"}]
        metafunc.parametrize("correct", chosen, ids=name_of)


@pytest.mark.parametrize("scenario", SHOWING, ids=name_of)
def test_a_liberty_is_taken(run: Runner, scenario: Scenario) -> None:
    liberties = [word for word in scenario.name.split("_")[:3] if word in LIBERTIES]
    options = f"watch_host=0:fail_on=never:harsh={','.join(liberties)}"
    assert run(*scenario.command, options=options).status == 0


def test_the_other_liberties_leave_a_host_pointer_shared(run: Runner) -> None:
    scenario = SCENARIOS["copies_keep_results_from_the_host_pointer_until_a_map"]
    outcome = run(*scenario.command, options="watch_host=0:harsh=delay,pitches,poison")
    assert (outcome.status, re.findall(r"all_equal\(host, 1\)", outcome.stderr)) == (1, ["all_equal(host, 1)"])


def test_very_large_maps_are_sampled_unless_that_is_off(run: Runner) -> None:
    command = SCENARIOS["poison_fills_a_very_large_map_now_and_then"].command
    unwatched = run(*command, options="harsh=poison").summary["unwatched"]
    assert [entry["count"] for entry in unwatched if "harsh" in entry["reason"]] == [3]
    assert "mapped[0] == kPoison" in run(*command, options="harsh=poison:sampling=0").stderr


def test_a_correct_scenario_cannot_tell(run: Runner, correct: Scenario, pytestconfig: pytest.Config) -> None:
    is_extended = pytestconfig.getoption("driver") == "pocl" and correct.tags & {"extended", "also_extended"}
    outcome = run(*correct.command, "heap", options="harsh=1", variables=EXTENDED if is_extended else {})
    assert (outcome.status, outcome.loud_findings) == (0, [])


def test_a_release_needs_no_memory(run: Runner) -> None:
    outcome = run(*SCENARIOS["objects_are_released_when_no_memory_is_left"].command, options="harsh=1")
    assert (outcome.status, outcome.loud_findings) == (0, [])


def test_random_correct_programs_cannot_tell(run: Runner, batch: int) -> None:
    way, options = [
        (Way.PRELOAD, "harsh=1"),
        (Way.LAYER, "harsh=1:watch_host=0"),
        (Way.PRELOAD, "harsh=copies,poison"),
    ][batch % 3]
    outcome = run(paths.PROGRAMS / "random_programs", batch * SEEDS, SEEDS, way=way, options=options)
    assert (outcome.status, outcome.loud_findings) == (0, [])
    assert len(re.findall(r"^seed \d+: correct", outcome.stdout, re.MULTILINE)) == SEEDS
