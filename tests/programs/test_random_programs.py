"""Random correct programs are left alone, and each is caught once a wait that it needs is removed."""

import pytest
from harness import paths
from harness.expectations import lines_ending_with
from harness.outcome import passes_through
from harness.runner import Runner, Way

PROGRAM = paths.PROGRAMS / "random_programs"
SOURCE = paths.SOURCES / "generator" / "random_program.cpp"
CORRECT_PER_BATCH = 40
WRONG_PER_BATCH = 8
# Not every program has an access whose wait can be removed.
TRIES = 20


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    batches = metafunc.config.getoption("random_batches")
    if "batch" in metafunc.fixturenames:
        metafunc.parametrize("batch", range(batches))
    else:
        metafunc.parametrize("seed", range(0, batches * WRONG_PER_BATCH * TRIES, TRIES))


def test_correct_programs_give_the_same_bytes(run: Runner, batch: int) -> None:
    command = (PROGRAM, "correct", batch * CORRECT_PER_BATCH, CORRECT_PER_BATCH)
    bare = run(*command, way=Way.BARE)
    assert bare.status == 0
    way, options = [(Way.PRELOAD, ""), (Way.LAYER, ""), (Way.PRELOAD, "watchpoints=0:max_guards=3")][batch % 3]
    checked = run(*command, way=way, options=options)
    assert not checked.loud_findings
    assert checked.status == 0
    assert checked.stdout == bare.stdout
    assert checked.summary["calls"] > 0


def test_removed_wait_is_found(run: Runner, seed: int) -> None:
    lines = lines_ending_with(SOURCE, "// an access without its wait")
    outcome = run(PROGRAM, "wrong", seed, TRIES)
    assert len(outcome.loud_findings) == 1
    (finding,) = outcome.loud_findings
    assert finding["rule"] in outcome.stdout.split()
    assert any(passes_through(finding["stack"], SOURCE, line) for line in lines)
    assert outcome.summary["calls"] > 0
