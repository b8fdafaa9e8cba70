"""The launcher's verdict, and the environment that it gives the program."""

import os
import re
from pathlib import Path

import pytest
from harness import CLSAN, LIBRARY, clsan, execute, refusal
from sample_logs import logging_command, logging_program


def environment_under(*launcher: str | Path, **variables: str) -> dict[str, str]:
    output = execute(*launcher, "run", "--allow-no-opencl", "--", "env", "-0", env=variables).stdout
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


@pytest.mark.parametrize(
    ("severities", "flags", "options", "status"),
    [
        ([], [], "", 0),
        (["error"], [], "", 66),
        (["warning", "note"], [], "", 0),
        (["warning"], ["--fail-on=warning"], "", 66),
        (["note"], ["--fail-on=warning"], "", 0),
        (["error"], ["--fail-on=never"], "", 0),
        (["warning"], [], "fail_on=warning", 66),
        (["warning"], ["--fail-on=error"], "fail_on=warning", 0),
        (["error"], [], "exitcode=9", 9),
        ([], ["--require-device=sample gpu"], "", 0),
        ([], ["--require-device=H100"], "", 67),
        (["error"], ["--require-device=H100"], "", 66),
    ],
)
def test_exit_status(severities: list[str], flags: list[str], options: str, status: int) -> None:
    clsan("run", *flags, "--", *logging_program(*severities), env={"CLSAN_OPTIONS": options}, status=status)


@pytest.mark.parametrize(("ending", "status"), [("exit 3", 3), ("kill -KILL $$", 137)])
def test_the_programs_own_failure_wins_and_still_gets_a_digest(ending: str, status: int) -> None:
    result = clsan("run", "--", "sh", "-c", f"{logging_command('error')}; {ending}", status=status)
    assert "clsan: 1 error" in result.stderr


def test_a_run_without_opencl_fails_unless_allowed() -> None:
    assert "no OpenCL call was seen" in clsan("run", "--", "true", status=67).stderr
    assert clsan("run", "--allow-no-opencl", "--", "true").stderr == ""


def test_a_run_without_a_command_says_so_and_fails_if_one_is_required(player: Path) -> None:
    assert clsan("run", "--", player).stderr.startswith("clsan: nothing was checked: no command was enqueued\n")
    assert "fall back" in clsan("run", "--require-commands", "--", player, status=67).stderr
    clsan("run", "--log-dir=logs", "--require-commands", "--", player, status=67)
    assert "Not checked" in clsan("report", "logs", "--require-commands", "--format=html", status=67).stdout
    clsan("run", "--log-dir=logs", "--require-commands", "--fail-on=never", "--", player, "video")
    clsan("report", "logs", "--require-commands", "--fail-on=never")


def test_one_digest_covers_the_process_tree_and_stays_off_stdout() -> None:
    script = f"{logging_command('error')} & {logging_command('error', 'note')}; wait; echo done"
    result = clsan("run", "--", "sh", "-c", script, status=66)
    assert result.stdout == "done\n"
    assert result.stderr.splitlines() == [
        "clsan: 1 error, 1 note",
        "  error: use-after-unmap at /ci/src/decode.cpp:41 in has_error (2 times)",
        "  note: use-after-unmap at /ci/src/decode.cpp:41 in has_note",
        "  checked 20 OpenCL calls in 2 processes on Sample GPU",
    ]


def test_quiet_leaves_only_the_status() -> None:
    assert clsan("run", "--", *logging_program("error"), env={"CLSAN_OPTIONS": "quiet=1"}, status=66).stderr == ""


def test_a_second_run_into_one_folder_is_judged_alone() -> None:
    folder = Path('it\'s a: "földer"')
    clsan("run", "--log-dir", folder, "--", *logging_program("error"), status=66)
    (folder / "foreign.jsonl").write_text("not a log\n")
    clsan("run", "--log-dir", folder, "--", *logging_program())
    clsan("run", "--log-dir", folder, "--", "true", status=67)
    assert len(list(folder.iterdir())) == 3


def test_a_damaged_log_of_this_run_is_no_pass() -> None:
    script = f"{logging_command()}; printf 'junk\\n{{}}\\n' >> $(ls logs/*.jsonl)"
    assert ".jsonl:3: not valid JSON" in refusal("run", "--log-dir=logs", "--", "sh", "-c", script)


def test_a_relative_log_dir_holds_after_the_program_changes_folder() -> None:
    clsan("run", "--", "sh", "-c", f"cd /; {logging_command()}", env={"CLSAN_OPTIONS": "log_dir=logs"})
    assert len(list(Path("logs").iterdir())) == 1


def test_the_temporary_folder_is_removed(tmp_path: Path) -> None:
    clsan("run", "--", *logging_program(), env={"TMPDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


def test_an_outer_run_judges_a_nested_one_too() -> None:
    clsan("run", "--", CLSAN, "run", "--fail-on=never", "--", *logging_program("error"), status=66)


def test_the_users_entries_stay_and_nesting_adds_no_duplicates() -> None:
    own = {"LD_PRELOAD": "libm.so.6 libdl.so.2", "OPENCL_LAYERS": "a.so:b.so", "ASAN_OPTIONS": "detect_leaks=0"}
    seen = environment_under(CLSAN, "run", "--allow-no-opencl", "--", CLSAN, **own)
    assert seen["LD_PRELOAD"] == f"{LIBRARY}:libm.so.6:libdl.so.2"
    assert seen["OPENCL_LAYERS"] == f"a.so:b.so:{LIBRARY}"
    assert seen["ASAN_OPTIONS"] == "detect_leaks=0:verify_asan_link_order=0"
    assert seen["CLSAN_OPTIONS"].count("log_dir=") == 1


def test_nothing_else_in_the_environment_changes() -> None:
    seen = environment_under("env", "-i", "odd-name=1", "PYTHONHOME=/nowhere", CLSAN)
    ours = {"LD_PRELOAD", "OPENCL_LAYERS", "ASAN_OPTIONS", "CLSAN_OPTIONS", "CLSAN_RUN_ID"}
    assert set(seen) == {"odd-name", "PYTHONHOME", *ours}


def test_arguments_pass_untouched() -> None:
    words = ["--", "--help", "", "a b", os.fsdecode(b"\xff")]
    result = clsan("run", "--allow-no-opencl", "--", "printf", "[%s]", *words, errors="surrogateescape")
    assert result.stdout == "".join(f"[{word}]" for word in words)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--log-dir=/proc/self"], "cannot write to the log folder /proc/self"),
        (["--log-dir=/dev/null"], "cannot write to the log folder /dev/null: Not a directory"),
        (["--suppressions=absent"], "absent: cannot read the suppression file: No such file"),
        (["--baseline=absent"], "absent: cannot read the baseline: No such file"),
        (["--fail-on=often"], "invalid choice: 'often'"),
        (["--log-folder=x"], "unrecognized arguments: --log-folder=x"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(flags: list[str], message: str) -> None:
    assert message in refusal("run", *flags, "--", "touch", "ran")
    assert not Path("ran").exists()


def test_a_program_that_cannot_start() -> None:
    Path("data").touch()
    assert refusal("run", "--", "./absent") == "clsan: cannot run ./absent: No such file or directory\n"
    assert refusal("run", "--", "./data") == "clsan: cannot run ./data: Permission denied\n"
    assert "no program to run" in refusal("run", "--")


def test_a_program_that_starts_ahead_gets_the_environment_that_python_would_give() -> None:
    def seen(*flags: str) -> set[str]:
        entries = execute("env", "-i", "KEPT=1", CLSAN, "run", *flags, "--", "env", status=67).stdout.splitlines()
        return {re.sub(r"[0-9]{5,}", "ID", entry) for entry in entries}

    assert seen() == seen("--require-device=any")


def test_a_program_may_remove_the_working_folder() -> None:
    Path("gone").mkdir()
    script = f'rmdir "$PWD"; cd /; {logging_command("error")}'
    assert "clsan: 1 error" in clsan("run", "--", "sh", "-c", script, cwd="gone", status=66).stderr
