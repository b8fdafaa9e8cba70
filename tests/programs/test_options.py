"""What CLSAN_OPTIONS changes, and what the summary admits, with no launcher."""

import signal
from pathlib import Path

import pytest
from harness import paths
from harness.expectations import check_findings
from harness.runner import FINDINGS_STATUS, Runner, Way
from harness.scenarios import EXTENDED, SCENARIOS


@pytest.mark.parametrize("way", [Way.PRELOAD, Way.LAYER])
@pytest.mark.parametrize(
    "name, options, status",
    [
        ("correct_work", "fail_on=warning", 0),
        ("one_error", "", FINDINGS_STATUS),
        ("one_error", "exitcode=12", 12),
        ("one_error", "fail_on=never", 0),
        ("one_error", "rule.use-after-unmap=off", 0),
        ("one_error", "rule.use-after-unmap=warning", 0),
        ("one_error_then_failure", "", 9),
        ("one_warning", "", 0),
        ("one_warning", "fail_on=warning", FINDINGS_STATUS),
        ("one_warning", "rule.uninitialized-read=error", FINDINGS_STATUS),
    ],
)
def test_exit_status(run: Runner, way: Way, name: str, options: str, status: int) -> None:
    outcome = run(*SCENARIOS[name].command, way=way, options=options)
    assert outcome.status == status
    assert outcome.summary["calls"] > 0


@pytest.mark.parametrize("name", ["one_error", "one_error_in_a_call"])
def test_halt_on_error_aborts(run: Runner, name: str) -> None:
    outcome = run(*SCENARIOS[name].command, options="halt_on_error=1")
    check_findings(outcome, SCENARIOS[name].expectations)
    assert outcome.status == -signal.SIGABRT
    assert "went on" not in outcome.stdout


def test_halt_on_error_lets_a_warning_pass(run: Runner) -> None:
    outcome = run(*SCENARIOS["one_warning"].command, options="halt_on_error=1")
    assert (outcome.status, outcome.stdout) == (0, "went on\n")


def test_suppressed_error_neither_halts_nor_fails(run: Runner, tmp_path: Path) -> None:
    suppressions = tmp_path / "known.supp"
    suppressions.write_text("use-after-unmap:function:one_error*\n")
    outcome = run(*SCENARIOS["one_error"].command, options=f"halt_on_error=1:suppressions={suppressions}")
    assert (outcome.status, outcome.stdout, outcome.findings) == (0, "went on\n", [])
    assert [entry["hits"] for entry in outcome.summary["suppressions"]] == [1]


def test_launcher_reports_a_finding_before_a_crash(run: Runner) -> None:
    outcome = run(*SCENARIOS["crash_right_after_a_finding"].command, way=Way.LAUNCHER)
    assert outcome.status == 128 + signal.SIGSEGV
    assert "use-after-unmap" in outcome.stderr


def test_repeats_are_counted(run: Runner) -> None:
    outcome = run(*SCENARIOS["stale_pointer_in_a_loop_is_one_finding"].command)
    (finding,) = outcome.findings
    assert outcome.summary["repeats"][str(finding["id"])] >= 50


def test_finding_has_the_stacks_of_the_map_and_the_unmap(run: Runner) -> None:
    (finding,) = run(*SCENARIOS["one_error"].command).findings
    roles = " ".join(side["role"] for side in finding["related"] if side["stack"])
    assert "clEnqueueMapBuffer" in roles
    assert "clEnqueueUnmapMemObject" in roles


def test_layer_alone_watches_host_memory(run: Runner) -> None:
    scenario = SCENARIOS["one_of_each_kind_of_watching"]
    outcome = run(*scenario.command, way=Way.LAYER)
    assert [finding["rule"] for finding in outcome.findings] == [each.rules[0] for each in scenario.expectations]


@pytest.mark.parametrize(
    "name",
    [
        "handler_installed_before_opencl",
        "file_is_read_into_storage_before_an_in_place_write",
        "legal_store_to_storage_with_signals_blocked",
        "storage_freed_just_before_the_release",
        "host_memory_updated_in_place",
        "coarse_svm_round_trips",
        "child_stores_to_a_map_privately",
    ],
)
def test_layer_alone_does_without_libc_hooks(run: Runner, name: str) -> None:
    scenario = SCENARIOS[name]
    outcome = run(*scenario.command, way=Way.LAYER)
    check_findings(outcome, scenario.expectations)
    assert outcome.status == (0 if scenario.is_correct else FINDINGS_STATUS)


def test_watch_host_off_keeps_the_call_rules(run: Runner) -> None:
    unseen = run(*SCENARIOS["one_error"].command, options="watch_host=0")
    check_findings(unseen, [])
    assert not unseen.mechanism("stepping")["in_use"]
    scenario = SCENARIOS["one_error_in_a_call"]
    check_findings(run(*scenario.command, options="watch_host=0"), scenario.expectations)


@pytest.mark.parametrize(
    "name",
    ["one_of_each_kind_of_watching", "last_int_of_pending_read_in_its_own_block", "small_pending_source_changed"],
)
def test_most_is_seen_without_stepping(run: Runner, name: str) -> None:
    check_findings(run(*SCENARIOS[name].command, options="watchpoints=0"), SCENARIOS[name].expectations)


@pytest.mark.parametrize("option", ["watchpoints=0", "watchpoints_per_site=0", "max_steps=0"])
def test_missing_stepping_is_admitted(run: Runner, option: str) -> None:
    outcome = run(*SCENARIOS["pending_scalar_loaded"].command, options=option)
    assert not outcome.mechanism("stepping")["in_use"]
    assert option in outcome.mechanism("stepping")["detail"]
    assert any(entry["count"] > 0 and entry["remedy"] for entry in outcome.summary["unwatched"])


@pytest.mark.parametrize(
    "name, remedy, option",
    [
        ("last_of_many_scalars_loaded", "sampling=0", "sampling=0"),
        ("last_of_many_scalars_loaded", "sampling=0", "watchpoints_per_site=50"),
        ("small_read_loaded_after_long_work", "max_steps", "max_steps=50000"),
    ],
)
def test_limit_on_stepping_is_admitted_and_can_be_raised(run: Runner, name: str, remedy: str, option: str) -> None:
    scenario = SCENARIOS[name]
    limited = run(*scenario.command)
    if not limited.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    check_findings(limited, [])
    assert any(remedy in entry["remedy"] for entry in limited.summary["unwatched"])
    check_findings(run(*scenario.command, options=option), scenario.expectations)


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name.startswith("stepped_thread_")])
def test_stepping_needs_no_hooks(run: Runner, name: str) -> None:
    outcome = run(*SCENARIOS[name].command, way=Way.LAYER)
    check_findings(outcome, [])
    assert outcome.status == 0


def test_read_that_is_never_awaited_is_a_warning_without_stepping(run: Runner) -> None:
    scenario = SCENARIOS["scalar_read_is_never_awaited"]
    check_findings(run(*scenario.command, options="watchpoints=0"), scenario.expectations)


@pytest.mark.parametrize("budget", [0, 1, 5])
def test_small_budget_of_guards_is_admitted(run: Runner, budget: int) -> None:
    outcome = run(*SCENARIOS["many_guards_at_once"].command, options=f"max_guards={budget}")
    check_findings(outcome, [])
    assert outcome.status == 0
    assert any("max_guards" in entry["reason"] + entry["remedy"] for entry in outcome.summary["unwatched"])


@pytest.mark.parametrize(
    "name, unmodelled", [("unknown_command_links_two_queues", ["clEnqueueCopyTEST"]), ("usm_copy_links_two_queues", [])]
)
def test_unmodelled_extensions_are_named(run: Runner, name: str, unmodelled: list[str]) -> None:
    outcome = run(*SCENARIOS[name].command, variables={"OPENCL_LAYERS": paths.PROGRAMS / "libextending_layer.so"})
    assert outcome.summary["unmodelled"] == unmodelled


@pytest.mark.parametrize(
    "name, counts",
    [
        ("blocking_free_follows_a_kernel_with_indirect_access", [1]),
        ("blocking_free_waits_for_a_kernel_that_also_has_indirect_access", []),
    ],
)
def test_checks_that_a_blocking_free_ends_are_admitted(run: Runner, name: str, counts: list[int]) -> None:
    outcome = run(*SCENARIOS[name].command, variables=EXTENDED)
    assert [entry["count"] for entry in outcome.summary["unwatched"] if "blocking frees" in entry["reason"]] == counts


@pytest.mark.parametrize("option, is_sampled", [("", True), ("sampling=0", False)])
def test_sampling_is_admitted_and_can_be_switched_off(run: Runner, option: str, is_sampled: bool) -> None:
    outcome = run(*SCENARIOS["hot_loop_is_correct"].command, options=option)
    check_findings(outcome, [])
    assert any("sampling=0" in entry["remedy"] for entry in outcome.summary["unwatched"]) == is_sampled


def test_steps_of_a_process_are_limited_without_sampling_too(run: Runner) -> None:
    scenario = SCENARIOS["scalar_stays_pending_over_very_many_calls"]
    outcome = run(*scenario.command, options="sampling=0:max_steps=256")
    if not outcome.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    check_findings(outcome, scenario.expectations)
    (skipped,) = [entry["count"] for entry in outcome.summary["unwatched"] if "used up its steps" in entry["reason"]]
    assert skipped > 10_000


def test_cancelled_read_in_a_pause_asks_for_no_steps(run: Runner) -> None:
    outcome = run(*SCENARIOS["hot_scalar_read_is_cancelled_before_very_many_calls"].command)
    assert outcome.status == 0
    assert sum(entry["count"] for entry in outcome.summary["unwatched"]) < 1000


@pytest.mark.parametrize("options", ["", "sampling=0:max_steps=512"])
def test_steps_of_a_process_last_for_many_sites(run: Runner, options: str) -> None:
    scenario = SCENARIOS["scalar_is_loaded_early_after_many_sites_and_a_batch_of_markers"]
    outcome = run(*scenario.command, options=options)
    if not outcome.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    check_findings(outcome, scenario.expectations)
