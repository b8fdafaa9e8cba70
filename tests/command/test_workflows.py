"""The real library under the ways that people test: CTest, pytest and a service."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CLSAN, PATIENCE_SECONDS, PROGRAMS, clsan, compile_program, execute, json_report, marked_line, site

BUGGY_TESTS = ["Decoder.Buggy", "DecoderDeathTest.Aborts", "DecoderDeathTest.Exits"]


@pytest.fixture(scope="module")
def project(installed: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    build = tmp_path_factory.mktemp("user's build")
    execute("cmake", "-S", PROGRAMS, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={installed}")
    execute("cmake", "--build", build)
    return build


def test_parallel_ctest_with_death_tests_under_one_launcher(project: Path) -> None:
    result = clsan("run", "--log-dir=logs", "--", "ctest", "--test-dir", project, "-j4", "-R", "^plain", status=66)
    assert "100% tests passed" in result.stdout
    assert "clsan: 1 error\n" in result.stderr
    (finding,) = json_report("logs")["findings"]
    assert site(finding)["line"] == marked_line(PROGRAMS / "decoder_tests.cpp")
    assert all(any(test in seen["command"] for seen in finding["seen_in"]) for test in BUGGY_TESTS)


def test_the_cmake_helper_fails_the_buggy_tests_and_keeps_their_latest_logs(project: Path) -> None:
    for _ in range(2):
        assert "3 tests failed out of 4" in execute("ctest", "-j4", "-R", "^checked", cwd=project, status=8).stdout
    (finding,) = json_report(*project.glob("clsan-logs/checked*"))["findings"]
    assert [seen["test"] for seen in finding["seen_in"]] == [f"checked.{test}" for test in BUGGY_TESTS]
    assert finding["count"] == len(BUGGY_TESTS)


def test_the_cmake_helper_passes_its_flags_on(project: Path) -> None:
    assert "0 tests failed out of 6" in execute("ctest", "--output-on-failure", "-R", "^flags", cwd=project).stdout


def test_pytest_with_pyopencl_names_the_test_and_the_python_line() -> None:
    suite = PROGRAMS / "pyopencl_suite.py"
    pytest_command = [sys.executable, "-B", "-m", "pytest", "--noconftest", str(suite)]
    assert "2 passed" in clsan("run", "--log-dir=logs", "--", *pytest_command, status=66).stdout
    (finding,) = [finding for finding in json_report("logs")["findings"] if finding["severity"] != "note"]
    assert (finding["rule"], site(finding)["function"]) == ("map-not-ready", "total")
    assert (Path(site(finding)["file"]).name, site(finding)["line"]) == (suite.name, marked_line(suite))
    assert "test_does_not_wait" in finding["seen_in"][0]["test"]


@pytest.mark.parametrize(("arguments", "status"), [([], 128 + signal.SIGTERM), (["orderly"], 66)])
def test_a_service_ended_by_sigterm(arguments: list[str], status: int) -> None:
    source = PROGRAMS / "service.cpp"
    command = [str(CLSAN), "run", "--", str(compile_program(source, "service")), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
        assert launcher.stdout
        reply = launcher.stdout.readline()
        launcher.terminate()
        _, errors = launcher.communicate(timeout=PATIENCE_SECONDS)
    assert (reply, launcher.returncode) == ("7\n", status)
    assert f"  error: use-after-unmap at {source}:{marked_line(source)} in main" in errors
    assert ("incomplete: 1 log" in errors) == (not arguments)


def test_adopting_clsan_with_generated_suppressions(buggy_program: Path) -> None:
    clsan("run", "--log-dir=logs", "--", buggy_program, status=66)
    clsan("suppress", "logs", "-o", "known: bugs")
    errors = clsan("run", "--suppressions", "known: bugs", "--", buggy_program).stderr
    assert errors.startswith("clsan: no findings; 1 suppressed\n")


def test_a_baseline_survives_a_rebuild_elsewhere_with_moved_lines() -> None:
    source = PROGRAMS / "inlined.cpp"
    clsan("run", "--log-dir=logs", "--", compile_program(source, "old", "-O0"), status=66)
    clsan("report", "logs", "--format=json", "-o", "baseline.json", status=66)
    Path(source.name).write_text("\n\n\n" + source.read_text())
    rebuilt = compile_program(Path(source.name), "new", "-O2", f"-I{PROGRAMS}")
    assert "no new findings; 1 in the baseline\n" in clsan("run", "--baseline=baseline.json", "--", rebuilt).stderr
