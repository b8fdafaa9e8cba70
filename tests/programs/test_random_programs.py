"""Random correct programs are left alone, and are caught once a wait that they need is removed."""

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
MOST_MISSED = 0.15


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "batch" in metafunc.fixturenames:
        metafunc.parametrize("batch", range(metafunc.config.getoption("random_batches")))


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


def test_removed_waits_are_found(run: Runner, request: pytest.FixtureRequest) -> None:
    """A read that partly overlaps another pending transfer gets no guard. Such a miss is rare, and admitted."""
    lines = lines_ending_with(SOURCE, "// an access without its wait")
    programs = request.config.getoption("random_batches") * WRONG_PER_BATCH
    missed = 0
    for seed in range(0, programs * TRIES, TRIES):
        outcome = run(PROGRAM, "wrong", seed, TRIES)
        if not outcome.loud_findings:
            assert outcome.summary["unwatched"], seed
            missed += 1
            continue
        (finding,) = outcome.loud_findings
        assert finding["rule"] in outcome.stdout.split(), seed
        assert any(passes_through(finding["stack"], SOURCE, line) for line in lines), seed
    print(f"missed {missed} of {programs}")
    assert missed <= programs * MOST_MISSED
