"""What the digest and the reports say when a program crashes."""

import signal
from pathlib import Path

import pytest
from harness import LIBRARY, PROGRAMS, clsan, compile_program, execute, json_report, marked_line, site

SOURCE = PROGRAMS / "crashing.cpp"


@pytest.fixture(scope="module")
def crashing(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(SOURCE, tmp_path_factory.mktemp("crashing") / "crashing")


@pytest.mark.parametrize(("ending", "number"), [("fault", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_the_crashing_stack_and_the_last_calls_are_shown(ending: str, number: int, crashing: Path) -> None:
    errors = clsan("run", "--log-dir=logs", "--", crashing, ending, status=128 + number).stderr
    stack, calls = errors.split("clsan: crash: ")[1].split("  last OpenCL call, clEnqueueReadBuffer:\n")
    assert f"crashing.cpp:{marked_line(SOURCE, f'// {ending}s')}\n" in stack
    assert calls.splitlines()[0].endswith(f"crashing.cpp:{marked_line(SOURCE, '// last call')}")
    assert "before that, clEnqueueNDRangeKernel" in calls
    assert "try clsan run --kernels" in calls

    (crash,) = json_report("logs")["crashes"]
    assert site(crash)["line"] == marked_line(SOURCE, f"// {ending}s")
    assert "last OpenCL call" in clsan("report", "logs", "--format=html").stdout


def test_the_library_alone_prints_it(crashing: Path) -> None:
    assert (
        "clsan: crash: " in execute(crashing, "fault", env={"LD_PRELOAD": str(LIBRARY)}, status=-signal.SIGSEGV).stderr
    )


def test_signals_that_the_program_survives_are_no_crash(crashing: Path) -> None:
    assert "crash:" not in clsan("run", "--", crashing, "survive").stderr
    assert "crash:" not in execute(crashing, "survive", env={"LD_PRELOAD": str(LIBRARY)}).stderr
