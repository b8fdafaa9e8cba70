"""Findings reach the verdict when a process cannot write its log."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import CLSAN, PROGRAMS, clsan, compile_program, execute, json_report

ONE_ERROR = "clsan: 1 error\n"


@pytest.fixture(scope="module")
def cramped(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(PROGRAMS / "cramped.cpp", tmp_path_factory.mktemp("cramped") / "cramped")


@pytest.fixture
def open_to_all() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.mark.parametrize("flags", [[], ["--log-dir=logs"]])
@pytest.mark.parametrize("trouble", ["full-at-once", "full-later"])
def test_a_full_disk(trouble: str, flags: list[str], cramped: Path) -> None:
    errors = clsan("run", *flags, "--", "sh", "-c", f"{cramped} {trouble} bug; true", status=66).stderr
    assert ONE_ERROR in errors
    assert "in 1 process on" in errors
    assert "incomplete" not in errors
    if flags:
        assert len(json_report("logs")["findings"]) == 1


def test_a_correct_program_on_a_full_disk_passes(cramped: Path) -> None:
    assert "in 1 process on" in clsan("run", "--", cramped, "full-at-once").stderr


def test_a_program_that_removes_the_logs(cramped: Path) -> None:
    assert ONE_ERROR in clsan("run", "--log-dir=logs", "--", cramped, "remove-logs", "bug", status=66).stderr
    assert len(json_report("logs")["findings"]) == 1


def test_a_child_with_options_of_its_own(buggy_program: Path) -> None:
    assert ONE_ERROR in clsan("run", "--", "env", "CLSAN_OPTIONS=quiet=1", buggy_program, status=66).stderr


def test_a_child_under_another_user(installed: Path, buggy_program: Path, open_to_all: Path) -> None:
    if os.geteuid() != 0:
        pytest.skip("only root can start a child under another user")
    command = shutil.copytree(installed, open_to_all / "prefix") / "bin/clsan"
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", shutil.copy(buggy_program, open_to_all)]
    errors = execute(command, "run", "--", *as_nobody, env={"POCL_CACHE_DIR": str(open_to_all)}, status=66).stderr
    assert ONE_ERROR in errors


def test_a_log_that_cannot_be_kept_for_the_report_is_no_pass(cramped: Path) -> None:
    script = f'ulimit -f 0; exec "{CLSAN}" run --log-dir=logs --fail-on=never -- {cramped} full-at-once bug'
    assert "cannot keep the log" in execute("sh", "-c", script, status=2).stderr


def test_a_process_that_can_reach_nobody_says_so_and_fails_itself(cramped: Path) -> None:
    errors = clsan("run", "--", cramped, "cut-off", "bug", status=66).stderr
    assert "its verdict may miss this process" in errors
    assert "incomplete: 1 log" in errors
