"""Whatever befalls clsan-rewrite or the cache of twins, the program gets its results and the summary is true."""

import ctypes
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from harness import BUILD_DIR, HELPER, PROGRAMS, compile_program, execute, json_report

pytestmark = pytest.mark.skipif(not (BUILD_DIR / HELPER).exists(), reason="clsan was built without Clang 16")

ITEMS = 16
LIBC = ctypes.CDLL(None)
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1
# What a helper does in the place of its work, and what the summary then says.
MISHAPS = {
    "crashes": ("kill -SEGV $$", "ended without an answer"),
    "says nothing": ("exit 0", "ended without an answer"),
    "prints rubbish": (r"printf '\377\377\377\377\377\377\377\177rubbish'; exit 0", "ended without an answer"),
    "stops halfway": ('"$real" "$@" | head -c 40; exit 0', "ended without an answer"),
    "hangs": ("exec sleep 1000", "took longer than kernel_timeout"),
}


@dataclass
class Run:
    output: dict[str, int]
    report: Any
    stderr: str

    @property
    def launches(self) -> tuple[int, int]:
        return self.report["checked"]["checked_launches"], self.report["checked"]["launches"]

    def check_clean(self, value: int = 3) -> None:
        assert (self.output["sum"], self.launches, self.report["findings"]) == (ITEMS * value, (1, 1), [])


class Bench:
    """A prefix whose helper is a script around the real one, a cache, and a program with one kernel."""

    def __init__(self, folder: Path, program: Path) -> None:
        for part in ("bin", "lib", "share"):
            shutil.copytree(BUILD_DIR / part, folder / part, ignore=shutil.ignore_patterns(Path(HELPER).name))
        self.folder = folder
        self.program = program
        self.cache = folder / "cache"
        self.set_helper()
        self.set_header()

    def set_helper(self, step: str = "none", mishap: str = ":") -> None:
        """The script stays the same file, because another helper has other entries in the cache."""
        (self.folder / "mishap").write_text(f'if [ "$1" = {step} ]; then {mishap}; fi\n')
        helper, folder = self.folder / HELPER, shlex.quote(str(self.folder))
        if not helper.exists():
            helper.write_text(
                f"#!/bin/sh\nreal={shlex.quote(str(BUILD_DIR / HELPER))}\nulimit -c 0\n"
                f'echo "$1" >> {folder}/starts\n. {folder}/mishap\nexec "$real" "$@"\n'
            )
            helper.chmod(0o755)

    def set_header(self, value: int = 3, offset: int = 0) -> None:
        (self.folder / "job.h").write_text(f"#define VALUE {value}\n#define OFFSET {offset}\n")

    def take_starts(self) -> list[str]:
        starts = self.folder / "starts"
        steps = starts.read_text().split() if starts.exists() else []
        starts.unlink(missing_ok=True)
        return steps

    def run(self, options: str = "", status: int = 0, logs: str = "logs", **details: Any) -> Run:
        shutil.rmtree(logs, ignore_errors=True)
        command = [self.folder / "bin/clsan", "run", "--kernels", f"--log-dir={logs}", "--", self.program]
        variables = {"CLSAN_OPTIONS": f"self_check=1:kernel_cache={self.cache}:{options}"}
        result = execute(*command, env=variables, status=status, **details)
        return Run(numbers_in(result.stdout), json_report(logs), result.stderr)


def numbers_in(output: str) -> dict[str, int]:
    return {name: int(number) for name, _, number in (line.rpartition(" ") for line in output.splitlines())}


@pytest.fixture(scope="module")
def kernel_job(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(PROGRAMS / "kernel_job.cpp", tmp_path_factory.mktemp("kernel_job") / "kernel_job")


@pytest.fixture
def bench(tmp_path: Path, kernel_job: Path) -> Bench:
    return Bench(tmp_path, kernel_job)


@pytest.mark.parametrize("step", ["preprocess", "twin"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_failing_helper_costs_only_its_check(bench: Bench, mishap: str, step: str) -> None:
    action, reason = MISHAPS[mishap]
    if mishap == "hangs" and step == "twin":
        # So that the short limit does not apply to a real step.
        bench.set_helper(step, "exit 1")
        bench.run()
    bench.set_helper(step, action)
    run = bench.run("kernel_timeout=1" if mishap == "hangs" else "")
    assert (run.output["sum"], run.output["children"]) == (ITEMS * 3, 0)
    assert (run.launches, run.report["findings"]) == ((0, 1), [])
    assert f"kernel 'job' that ran unchecked: clsan-rewrite {reason}" in run.stderr


def test_a_helpers_failure_is_not_cached(bench: Bench) -> None:
    bench.set_helper("twin", MISHAPS["crashes"][0])
    assert bench.run().launches == (0, 1)
    bench.set_helper()
    bench.run().check_clean()


def test_the_program_sees_no_child_and_no_signal_of_the_helper(bench: Bench) -> None:
    # PoCL starts a linker for each new kernel, so its own cache must be warm while clsan's is cold.
    bench.run()
    shutil.rmtree(bench.cache)
    bench.take_starts()
    run = bench.run()
    run.check_clean()
    assert set(bench.take_starts()) == {"preprocess", "twin"}
    assert (run.output["child signals"], run.output["children"]) == (0, 0)


def test_a_warm_cache_does_not_start_the_helper(bench: Bench) -> None:
    bench.run().check_clean()
    assert set(bench.take_starts()) == {"preprocess", "twin"}
    bench.run().check_clean()
    assert bench.take_starts() == []


def test_a_changed_header_is_noticed(bench: Bench) -> None:
    bench.run().check_clean()
    header = bench.folder / "job.h"
    before = header.stat()
    bench.set_header(value=5)
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    bench.run().check_clean(value=5)

    bench.set_header(offset=1)
    assert [finding["rule"] for finding in bench.run(status=66).report["findings"]] == ["kernel-out-of-bounds"]


def test_parallel_runs_share_a_cold_cache(bench: Bench) -> None:
    with ThreadPoolExecutor(4) as pool:
        for run in pool.map(lambda index: bench.run(logs=f"logs-{index}"), range(4)):
            run.check_clean()
    assert sorted(entry.suffix for entry in bench.cache.iterdir()) == [".binary", ".twin", ".unit"]
    bench.take_starts()
    bench.run().check_clean()
    assert bench.take_starts() == []


@pytest.mark.parametrize("damage", ["emptied", "cut short", "one bit flipped"])
def test_a_damaged_cache_is_mended(bench: Bench, damage: str) -> None:
    bench.run()
    for entry in bench.cache.iterdir():
        content = bytearray(entry.read_bytes())
        middle = len(content) // 2
        content[middle] ^= 1
        entry.write_bytes({"emptied": b"", "cut short": content[:middle], "one bit flipped": content}[damage])
    bench.take_starts()
    bench.run().check_clean()
    assert set(bench.take_starts()) == {"preprocess", "twin"}
    bench.run().check_clean()
    assert bench.take_starts() == []


def test_a_cache_that_cannot_be_made_costs_only_time(bench: Bench) -> None:
    bench.cache.write_text("a file")
    bench.run().check_clean()
    assert bench.cache.read_text() == "a file"


def test_a_read_only_cache_is_used_and_left_as_it_is(bench: Bench) -> None:
    bench.run()
    entries = sorted(bench.cache.iterdir())
    bench.cache.chmod(0o555)
    bench.take_starts()
    bench.run(preexec_fn=heed_permissions).check_clean()
    assert bench.take_starts() == []

    bench.set_header(value=5)
    bench.run(preexec_fn=heed_permissions).check_clean(value=5)
    assert sorted(bench.cache.iterdir()) == entries


def heed_permissions() -> None:
    """Makes the next program obey the modes of files, if it runs as root."""
    if os.geteuid() == 0:
        LIBC.prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)
