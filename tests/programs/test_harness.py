"""The harness refuses what it is meant to refuse."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import paths
from harness.crashes import Culprit, culprit_of
from harness.runner import Runner
from harness.scenarios import SCENARIOS

LIBC = "/lib/libc.so.6(abort+0xd3)[0x1]"
CLSAN = "/build/lib/libclsan.so(+0x12)[0x1]"
DRIVER = "/lib/libpocl.so.2(+0x12)[0x1]"
PROGRAM = "/build/scenarios(+0x12)[0x1]"
FREE_HOOK = "/build/lib/libclsan.so(free+0x12)[0x1]"


@pytest.mark.parametrize(
    "frames, culprit",
    [
        ([CLSAN, PROGRAM], Culprit.CLSAN),
        ([LIBC, CLSAN, DRIVER, CLSAN, PROGRAM], Culprit.CLSAN),
        ([CLSAN, FREE_HOOK, DRIVER], Culprit.CLSAN),
        ([LIBC, FREE_HOOK, CLSAN, PROGRAM], Culprit.CLSAN),
        ([LIBC, CLSAN, FREE_HOOK, DRIVER, CLSAN, PROGRAM], Culprit.DRIVER),
        ([LIBC, DRIVER, CLSAN, PROGRAM], Culprit.DRIVER),
        ([LIBC, PROGRAM], Culprit.PROGRAM),
        ([], Culprit.UNKNOWN),
    ],
)
def test_culprit_of_a_stack(frames: list[str], culprit: Culprit) -> None:
    assert culprit_of("\n".join(frames), Path("scenarios")) is culprit


def test_culprit_of_a_real_crash(run: Runner, tmp_path: Path) -> None:
    command = SCENARIOS["crash_right_after_a_finding"].command
    run(*command, variables={"CRASH_STACK": tmp_path / "stack"})
    assert culprit_of((tmp_path / "stack").read_text(), command[0]) is Culprit.PROGRAM


@pytest.mark.parametrize(
    "test, passes",
    [
        ("def test_listed(): pytest.skip('no such thing')", True),
        ("def test_listed(): pytest.skip('another reason')", False),
        ("def test_other(): pytest.skip('no such thing')", False),
        ("@pytest.mark.skip\ndef test_other(): pass", False),
        ("@pytest.mark.xfail\ndef test_other(): assert False", False),
        ("pytest.importorskip('no_such_module')", False),
        ("def test_broken(): assert False", True),
    ],
)
def test_only_listed_skips_pass(tmp_path: Path, test: str, passes: bool) -> None:
    shutil.copy(paths.SOURCES.parent / "conftest.py", tmp_path)
    (tmp_path / "skips.txt").write_text("* | *::test_listed | no such thing\npocl | *::test_broken | not run: x\n")
    (tmp_path / "test_it.py").write_text(f"import pytest\ndef test_fine(): pass\n{test}\n")
    result = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode == 0) == passes, result.stdout
    assert ("does not list" in result.stdout) != passes, result.stdout
