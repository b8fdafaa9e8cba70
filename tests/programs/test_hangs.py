"""With hang_timeout, a call that blocks for long says what it waits for, and goes on waiting."""

from pathlib import Path

import pytest
from harness.expectations import lines_ending_with
from harness.outcome import passes_through, stacks_of
from harness.runner import DRIVERS, Runner
from harness.scenarios import SCENARIOS


@pytest.mark.parametrize(
    "driver, name, cause",
    [
        ("pocl", "finish_behind_an_unset_user_event", "user event"),
        ("pocl", "read_behind_a_user_event_of_another_queue", "user event"),
        ("rusticl", "wait_behind_an_unflushed_queue", "flush"),
    ],
)
def test_hang_names_its_cause(tmp_path: Path, driver: str, name: str, cause: str) -> None:
    if not Path(DRIVERS[driver]["OCL_ICD_VENDORS"]).exists():
        pytest.skip(f"{driver} is not installed")
    scenario = SCENARIOS[name]
    (blocked,) = set(lines_ending_with(scenario.source, "// hangs")).intersection(scenario.lines)

    with Runner(driver, tmp_path, tmp_path / "kernel_cache").start(
        *scenario.command, options="hang_timeout=0.2"
    ) as running:
        running.await_record("hang")
        outcome = running.outcome()

    hangs = [hang for hang in outcome.of_type("hang") if passes_through(hang["stack"], scenario.source, blocked)]
    assert len(hangs) == 1
    assert cause in " ".join([hangs[0]["message"], *(side["role"] for side in hangs[0]["related"])])
    (origin,) = set(lines_ending_with(scenario.source, "// cause of the hang")).intersection(scenario.lines)
    assert any(passes_through(stack, scenario.source, origin) for stack in stacks_of(hangs[0]))
    assert outcome.status == 0


def test_calls_that_return_are_no_hangs(run: Runner) -> None:
    outcome = run(*SCENARIOS["correct_work"].command, options="hang_timeout=600")
    assert (outcome.status, outcome.of_type("hang")) == (0, [])
