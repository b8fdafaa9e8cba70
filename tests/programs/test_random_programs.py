"""Random correct programs are left alone, and a removed wait is reported exactly when it made a bug."""

import re

import pytest
from harness import paths
from harness.expectations import lines_ending_with
from harness.outcome import Outcome, passes_through
from harness.runner import DRIVERS, Runner, Way

PROGRAM = paths.PROGRAMS / "random_programs"
EARLY_ACCESSES = paths.SOURCES / "generator" / "removed_waits.cpp"
SEEDS_PER_BATCH = 40
REMOVALS_PER_BATCH = 10

# The lengths of these lists share no factor, so that a long run meets every combination.
WAYS = [(Way.PRELOAD, ""), (Way.LAYER, ""), (Way.PRELOAD, "watchpoints=0:max_guards=3")]
FAKE_DEVICES = [
    {"FAKE_CL_DEVICE": "gpu"},
    {"FAKE_CL_DEVICE": "cpu", "FAKE_CL_EARLY_WRITES": "1"},
    {"FAKE_CL_DEVICE": "gpu", "FAKE_CL_EARLY_WRITES": "1", "FAKE_CL_VENDOR_ID": "0x10de"},
    {"FAKE_CL_DEVICE": "cpu"},
]
FAKE_PACES = ["random", "lazy", "random", "eager", "lazy"]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "batch" in metafunc.fixturenames:
        metafunc.parametrize("batch", range(metafunc.config.getoption("random_batches")))


@pytest.fixture
def variables(run: Runner, batch: int) -> dict[str, str]:
    if run.driver != "fake":
        return {}
    pace = FAKE_PACES[batch % len(FAKE_PACES)]
    return FAKE_DEVICES[batch % len(FAKE_DEVICES)] | {"FAKE_CL_PACE": pace, "FAKE_CL_SEED": str(batch)}


def verdicts(outcome: Outcome) -> dict[int, list[str]]:
    """For each seed that came to its end, the rules that may name its bug."""
    ends = re.findall(r"^seed (\d+): (?:correct|wrong)(.*)$", outcome.stdout, re.MULTILINE)
    return {int(seed): rules.split() for seed, rules in ends}


def loud_findings(outcome: Outcome) -> list[dict]:
    """The programs relay data through host memory, which is legal, and a hazard if the driver is NVIDIA's."""
    return [finding for finding in outcome.loud_findings if finding["rule"] != "driver-hazard"]


def accusations(outcome: Outcome) -> list[tuple[str, str]]:
    return [(finding["label"], finding["rule"]) for finding in loud_findings(outcome)]


def test_correct_programs_are_left_alone(run: Runner, batch: int, variables: dict[str, str]) -> None:
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    command = (PROGRAM, seeds.start, len(seeds))
    bare = run(*command, way=Way.BARE, variables=variables)
    assert bare.status == 0, "the fault is the driver's or the generator's"

    way, options = WAYS[batch % len(WAYS)]
    checked = run(*command, way=way, options=options, variables=variables)
    assert accusations(checked) == []
    assert checked.status == 0
    assert verdicts(checked) == {seed: [] for seed in seeds}
    assert checked.summary["calls"] > 0


def test_removed_waits_are_judged_exactly(run: Runner, batch: int, variables: dict[str, str]) -> None:
    access_lines = lines_ending_with(EARLY_ACCESSES, "// an access without its wait")
    seed, end = batch * REMOVALS_PER_BATCH, (batch + 1) * REMOVALS_PER_BATCH
    # A process ends after its first bug.
    while seed < end:
        command = (PROGRAM, seed, end - seed, "--remove-wait")
        outcome = run(*command, options="watchpoints=0:fail_on=never", variables=variables)
        assert outcome.status == 0
        last, rules = max(verdicts(outcome).items())
        assert set(accusations(outcome)) <= {(f"seed {last}", rule) for rule in rules}
        if rules:
            assert [finding["severity"] for finding in loud_findings(outcome)] == ["error"], f"seed {last}"
        if rules in (["read-not-ready"], ["map-not-ready"]):
            stack = loud_findings(outcome)[0]["stack"]
            assert any(passes_through(stack, EARLY_ACCESSES, line) for line in access_lines), f"seed {last}"
        seed = last + 1


def test_the_seeds_cover_every_kind_of_step(run: Runner) -> None:
    """A step whose conditions can no longer be met would drop out of the other tests unnoticed."""
    outcome = run(PROGRAM, 0, SEEDS_PER_BATCH, "--trace", way=Way.BARE, variables=DRIVERS["fake"])
    assert outcome.status == 0
    steps = [
        *(f"{verb} {shape}" for verb in ("read", "write") for shape in ("range", "rect", "image", "in place")),
        *(": fill", ": copy", ": kernel add_to_bytes", ": kernel xor_bytes", ": unmap", ": barrier", ": marker"),
        *("sub-buffer", "uses a host pointer", "at the host pointer", "reads map", "poll", "for the host to set after"),
        *("a callback to set", "a thread to set", "check and free", "1: queue 0"),
    ]
    assert [step for step in steps if step not in outcome.stdout] == []


@pytest.mark.parametrize("mishap", ["FAKE_CL_REFUSE", "FAKE_CL_FAIL"])
def test_a_lost_read_fails_its_seed(run: Runner, mishap: str) -> None:
    script = DRIVERS["fake"] | {mishap: ",".join(f"clEnqueueReadBuffer:{nth}" for nth in range(1, 100))}
    outcome = run(PROGRAM, 5, 1, way=Way.BARE, variables=script)
    assert outcome.status == 1
    assert outcome.stderr.startswith("seed 5 FAILED: ")
