"""A finding says enough about its object and its host memory to fix the bug."""

from harness.expectations import lines_ending_with
from harness.outcome import Record, passes_through
from harness.runner import Runner
from harness.scenarios import SCENARIOS


def role_at(run: Runner, name: str, mark: str) -> tuple[Record, str]:
    """The scenario's finding, and the role of its side that passes through the marked line."""
    scenario = SCENARIOS[name]
    (line,) = lines_ending_with(scenario.source, mark)
    (finding,) = run(*scenario.command).loud_findings
    (role,) = [side["role"] for side in finding["related"] if passes_through(side["stack"], scenario.source, line)]
    return finding, role


def test_an_object_is_shown_with_its_size_flags_and_creation(run: Runner) -> None:
    finding, role = role_at(run, "stale_map_of_a_pinned_buffer", "// the creation")
    assert role == "buffer 1 (128 KiB, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR) created by clCreateBuffer"
    assert any("CL_MAP_READ | CL_MAP_WRITE" in side["role"] for side in finding["related"])


def test_a_host_block_is_shown_with_its_size_and_allocation(run: Runner) -> None:
    finding, role = role_at(run, "blocking_read_wrecks_the_heap", "// the allocation")
    assert role == "host block allocated by"
    assert finding["message"].endswith("(in a block of 1000 bytes)")


def test_every_svm_map_that_may_be_open_is_shown(run: Runner) -> None:
    _, role = role_at(run, "one_of_two_svm_maps_is_left_open", "// the map that is left open")
    assert "CL_MAP_READ," in role
