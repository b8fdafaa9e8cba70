"""What the option `kernels` does across runs, and what it says of the kernels that it cannot check."""

from pathlib import Path

from harness import paths
from harness.outcome import Outcome
from harness.runner import DRIVERS, FINDINGS_STATUS, Runner, Way
from harness.scenarios import SCENARIOS


def with_binary(run: Runner, folder: Path, scenario: str, way: Way = Way.PRELOAD) -> Outcome:
    """In a cache of its own: a driver may give equal binaries to two tests."""
    return run(
        *SCENARIOS[scenario].command,
        way=way,
        kernels=True,
        options=f"kernel_cache={folder / 'cache'}",
        variables={"BINARY_FILE": folder / "binary"},
    )


def test_a_binary_from_an_earlier_run_is_traced_to_its_source(run: Runner, tmp_path: Path) -> None:
    assert with_binary(run, tmp_path, "binary_is_saved").status == 0

    right = with_binary(run, tmp_path, "saved_binary_is_launched")
    assert (right.status, right.findings) == (0, [])
    right.check_every_launch_was_checked()

    wrong = with_binary(run, tmp_path, "overrun_in_a_saved_binary")
    assert wrong.status == FINDINGS_STATUS
    wrong.check_every_launch_was_checked()
    (finding,) = wrong.findings
    assert finding["rule"] == "kernel-out-of-bounds"
    frame = finding["stack"][0]
    assert (frame["function"], frame["file"], frame["line"]) == ("run", "<kernel source>", 2)
    assert frame["text"] == "out[get_global_id(0) + past] = 4;"


def test_a_foreign_binary_runs_unchecked_and_is_named(run: Runner, tmp_path: Path) -> None:
    assert with_binary(run, tmp_path, "binary_is_saved", Way.BARE).status == 0
    outcome = with_binary(run, tmp_path, "saved_binary_is_launched")
    assert (outcome.status, outcome.findings) == (0, [])
    assert (outcome.summary["launches"], outcome.summary["checked_launches"]) == (1, 0)
    (reason,) = outcome.unchecked_kernels
    assert "kernel 'run'" in reason
    assert "binary" in reason
    assert not outcome.mechanism("kernel checks")["in_use"]


def test_a_first_launch_in_a_callback_runs_unchecked_and_the_next_is_checked(run: Runner) -> None:
    outcome = run(*SCENARIOS["first_launch_is_in_a_callback"].command, kernels=True)
    assert (outcome.status, outcome.findings) == (0, [])
    assert (outcome.summary["launches"], outcome.summary["checked_launches"]) == (2, 1)
    (reason,) = outcome.unchecked_kernels
    assert "kernel 'run'" in reason
    assert "callback" in reason


def test_a_kernel_with_too_many_accesses_runs_unchecked(run: Runner) -> None:
    outcome = run(*SCENARIOS["huge_kernel_is_launched"].command, kernels=True)
    assert (outcome.status, outcome.findings) == (0, [])
    (reason,) = outcome.unchecked_kernels
    assert f"over {120 if run.driver == 'rusticl' else 1500} checks" in reason


def test_generic_pointers_run_unchecked_on_a_device_without_them(run: Runner) -> None:
    """rusticl has none, yet runs this kernel."""
    outcome = run(*SCENARIOS["generic_pointers"].command, kernels=True, variables=DRIVERS["rusticl"])
    assert (outcome.status, outcome.findings) == (0, [])
    (reason,) = outcome.unchecked_kernels
    assert "generic pointers" in reason


def on_a_small_device(run: Runner, spare_bytes: int) -> tuple[list[str], list[str]]:
    """The rules found and what went unwatched, with so much memory beside a buffer of 16 MiB and a few small ones."""
    variables = {
        "OPENCL_LAYERS": paths.PROGRAMS / "libsmall_device_layer.so",
        "DEVICE_MEMORY": (16 << 20) + (64 << 10) + spare_bytes,
    }
    outcome = run(*SCENARIOS["large_buffer_is_misused_twice"].command, kernels=True, variables=variables)
    assert outcome.status == FINDINGS_STATUS
    outcome.check_every_launch_was_checked()
    return [each["rule"] for each in outcome.findings], [each["reason"] for each in outcome.summary["unwatched"]]


def test_a_shadow_takes_a_quarter_of_its_buffer(run: Runner) -> None:
    assert on_a_small_device(run, 4 << 20) == (["uninitialized-read", "kernel-out-of-bounds"], [])


def test_without_memory_for_a_shadow_bounds_are_still_checked(run: Runner) -> None:
    rules, (reason,) = on_a_small_device(run, 0)
    assert rules == ["kernel-out-of-bounds"]
    assert "no memory for a shadow" in reason


def test_only_a_guess_without_the_flag_suggests_it(run: Runner) -> None:
    (guess,) = run(*SCENARIOS["kernels_on_two_queues"].command).findings
    assert guess["severity"] == "warning"
    assert "--kernels" in guess["hint"]

    (settled,) = run(*SCENARIOS["kernels_on_two_queues"].command, kernels=True).findings
    assert (settled["rule"], settled["severity"]) == (guess["rule"], "error")
    assert "--kernels" not in settled["hint"]

    (still_a_guess,) = run(*SCENARIOS["kernels_race_behind_a_user_event"].command, kernels=True).findings
    assert (still_a_guess["rule"], still_a_guess["severity"]) == (guess["rule"], "warning")
    assert "--kernels" not in still_a_guess["hint"]

    (no_guess,) = run(*SCENARIOS["download_of_a_hole"].command).findings
    assert no_guess["severity"] == "warning"
    assert "--kernels" not in no_guess["hint"]
