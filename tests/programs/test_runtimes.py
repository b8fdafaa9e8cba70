"""clsan inside processes that have their own allocator, fault handling or debugger."""

import ctypes.util
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import paths
from harness.expectations import check_findings, read_expectations
from harness.runner import FINDINGS_STATUS, Runner, Way
from harness.scenarios import SCENARIOS

RUNTIMES = paths.SOURCES / "runtimes"
ASAN = {"ASAN_OPTIONS": "detect_leaks=0"}
# Older AddressSanitizer runtimes cannot start under the wide address randomisation of newer kernels.
FIXED_ADDRESSES = ["setarch", "-R"] if subprocess.run(["setarch", "-R", "true"]).returncode == 0 else []

needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="no gdb")


def under_gdb(run: Runner, scenario: str, *commands: str, options: str = ""):
    """As a user would: gdb itself runs under clsan, and so does what it starts."""
    script = [part for command in commands for part in ("-ex", command)]
    outcome = run("gdb", "-nx", "-batch", *script, "--args", *SCENARIOS[scenario].command, options=options)
    if "ptrace: Operation not permitted" in outcome.stderr:
        pytest.skip("no ptrace")
    return outcome


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
@pytest.mark.parametrize(
    "name",
    [
        "one_of_each_kind_of_watching",
        "threads_work_on_their_own_queues",
        "transfers_end_exactly_with_their_blocks",
        "write_one_int_longer_than_its_block",
        "pending_source_freed",
        "block_around_pending_destination_deleted",
    ],
)
def test_other_allocator(run: Runner, allocator: str, name: str) -> None:
    library = ctypes.util.find_library(allocator)
    if not library:
        pytest.skip(f"no {allocator}")
    scenario = SCENARIOS[name]
    outcome = run(*scenario.command, variables={"LD_PRELOAD": library})
    if name.endswith("_deleted") and not outcome.loud_findings:
        # An allocator's own operator delete need not call free.
        assert not outcome.mechanism("hooks on operator delete and munmap")["in_use"]
        return
    check_findings(outcome, scenario.expectations)
    assert outcome.status == (0 if scenario.is_correct else FINDINGS_STATUS)


@pytest.mark.parametrize("way", [Way.LAUNCHER, Way.LAYER])
@pytest.mark.parametrize("mode", ["correct", "stale-map", "overflow"])
def test_address_sanitizer(run: Runner, way: Way, mode: str) -> None:
    outcome = run(*FIXED_ADDRESSES, paths.PROGRAMS / "address_sanitized", mode, way=way, variables=ASAN)
    check_findings(outcome, read_expectations(RUNTIMES / "address_sanitized.cpp") if mode == "stale-map" else [])
    assert outcome.status == {"correct": 0, "stale-map": FINDINGS_STATUS, "overflow": 1}[mode]
    assert ("AddressSanitizer: heap-buffer-overflow" in outcome.stderr) == (mode == "overflow")


@needs_gdb
def test_gdb_never_stops_in_a_correct_program(run: Runner) -> None:
    outcome = under_gdb(run, "correct_work", "run")
    check_findings(outcome, [])
    assert "exited normally" in outcome.stdout


@needs_gdb
def test_gdb_passes_faults_on(run: Runner) -> None:
    outcome = under_gdb(run, "one_of_each_kind_of_watching", "handle SIGSEGV nostop noprint pass", "run")
    check_findings(outcome, SCENARIOS["one_of_each_kind_of_watching"].expectations)
    assert f"exited with code 0{FINDINGS_STATUS:o}" in outcome.stdout


@needs_gdb
@pytest.mark.parametrize("name", ["one_error", "one_error_in_a_call"])
def test_gdb_halts_at_the_offending_line(run: Runner, name: str) -> None:
    (expected,) = SCENARIOS[name].expectations
    commands = ("handle SIGSEGV nostop noprint pass", "run", "backtrace")
    outcome = under_gdb(run, name, *commands, options="halt_on_error=1")
    check_findings(outcome, [expected])
    backtrace = [line for line in outcome.stdout.splitlines() if line.startswith("#")]
    assert any(frame.endswith(f"{expected.source.name}:{expected.line}") for frame in backtrace)
    assert "went on" not in outcome.stdout
    if "host access" in outcome.loud_findings[0]["role"]:
        assert not any("libclsan" in frame or "abort" in frame for frame in backtrace)


@pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="no PyOpenCL")
@pytest.mark.parametrize("way", [Way.LAUNCHER, Way.LAYER])
@pytest.mark.parametrize("mode", ["correct", "wrong"])
def test_pyopencl(run: Runner, way: Way, mode: str) -> None:
    script = RUNTIMES / "pyopencl_workout.py"
    outcome = run(sys.executable, script, mode, way=way)
    check_findings(outcome, read_expectations(script) if mode == "wrong" else [])
    assert outcome.status == (FINDINGS_STATUS if mode == "wrong" else 0)


@pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="no PyOpenCL")
def test_lines_of_python_over_the_same_code_get_no_steps_as_new_sites(run: Runner) -> None:
    start = """
import numpy, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
host = numpy.zeros(4, numpy.int32)
buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
"""
    line = "cl.enqueue_copy(queue, host, buffer, is_blocking=False).wait()\n"
    outcome = run(sys.executable, "-c", start + 250 * line)
    check_findings(outcome, [])
    if not outcome.mechanism("stepping")["in_use"]:
        pytest.skip("no stepping")
    assert any("small results went unwatched" in entry["reason"] for entry in outcome.summary["unwatched"])


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if not shutil.which("javac"):
        pytest.skip("no JDK")
    folder = tmp_path_factory.mktemp("classes")
    subprocess.run(["javac", "-d", folder, RUNTIMES / "Workout.java"], check=True)
    return folder


@pytest.mark.parametrize("mode", ["correct", "stale-map"])
def test_jvm(run: Runner, java_classes: Path, mode: str) -> None:
    outcome = run("java", "-cp", java_classes, "Workout", paths.PROGRAMS / "libjava_natives.so", mode)
    check_findings(outcome, read_expectations(RUNTIMES / "java_natives.cpp") if mode == "stale-map" else [])
    assert outcome.status == (FINDINGS_STATUS if mode == "stale-map" else 0)
