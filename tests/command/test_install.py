"""Installed, moved and packaged copies; `clsan env` and `clsan doctor`."""

import shlex
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD_DIR,
    CLSAN,
    HELPER,
    LIBRARY,
    PROGRAMS,
    WRONG_EXAMPLE,
    clsan,
    compile_program,
    execute,
    marked_line,
)

BUG = f"wrong.cpp:{marked_line(WRONG_EXAMPLE)}"
needs_helper = pytest.mark.skipif(not (BUILD_DIR / HELPER).exists(), reason="clsan was built without Clang 16")


@pytest.mark.parametrize("name", ["plain", "with space", "with:colon $LIB"])
def test_a_moved_prefix_finds_the_bug(name: str, installed: Path, buggy_program: Path, tmp_path: Path) -> None:
    command = shutil.copytree(installed, tmp_path / name) / "bin/clsan"
    Path("link").symlink_to(command)
    assert BUG in execute("./link", "run", "--log-dir=logs", "--", buggy_program, status=66).stderr
    assert BUG in execute(command, "report", "logs", "--format=html", status=66).stdout
    assert str(tmp_path / name) in execute(command, "explain", "use-after-unmap").stdout

    script = f'eval "$({shlex.quote(str(command))} env --format shell)"; {buggy_program}'
    assert BUG in execute("sh", "-c", script, env={"XDG_CACHE_HOME": str(tmp_path)}, status=66).stderr


def test_the_debian_package(buggy_program: Path, tmp_path: Path) -> None:
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-dev is not installed")
    execute("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("clsan_*.deb")
    depends = execute("dpkg-deb", "--field", package, "Depends").stdout
    assert "python3-jinja2" in depends
    assert "libc6" in depends
    execute("dpkg-deb", "--extract", package, "root")
    assert Path("root/usr/share/man/man1/clsan.1").is_file()
    if (BUILD_DIR / HELPER).exists():
        assert "libclang-cpp16" in depends
        execute(f"root/usr/{HELPER}", "--version")
    assert BUG in execute("root/usr/bin/clsan", "run", "--", buggy_program, status=66).stderr


def test_env_in_each_format() -> None:
    own = {"OPENCL_LAYERS": 'my "layer".so'}
    assert clsan("env").stdout.splitlines() == [
        f"LD_PRELOAD={LIBRARY}",
        f"OPENCL_LAYERS={LIBRARY}",
        "ASAN_OPTIONS=verify_asan_link_order=0",
    ]
    assert f'ENV OPENCL_LAYERS="my \\"layer\\".so:{LIBRARY}"\n' in clsan("env", "--format=docker", env=own).stdout
    script = f'eval "$({CLSAN} env --format=shell)"; printenv OPENCL_LAYERS'
    assert execute("sh", "-c", script, env=own).stdout == f'my "layer".so:{LIBRARY}\n'


def test_doctor_catches_its_bug_and_says_what_is_off() -> None:
    lines = clsan("doctor", env={"CLSAN_OPTIONS": "watchpoints=0"}).stdout.splitlines()
    assert any(line.startswith("loader: /") for line in lines)
    assert "platform: Portable Computing Language (1 device)" in lines
    assert "    yes  a known use-after-unmap is caught" in lines
    assert any(line.startswith("    no   ") and "watchpoints=0" in line for line in lines)


def test_doctor_tries_each_way_of_watching() -> None:
    denied = compile_program(PROGRAMS / "without_perf_events.cpp", "without_perf_events")
    lines = [line for line in execute(denied, CLSAN, "doctor").stdout.splitlines() if "--kernels" not in line]
    assert not any(line.startswith("    no ") for line in lines)
    assert sum(line.startswith("    yes ") for line in lines) == 8


@needs_helper
def test_doctor_catches_a_kernels_overrun_from_a_moved_prefix(installed: Path) -> None:
    lines = execute(installed / "bin/clsan", "doctor").stdout.splitlines()
    assert "    yes  a kernel's store past its buffer is caught, with --kernels" in lines


def test_doctor_fails_when_the_bug_is_missed() -> None:
    assert "no   a known use-after-unmap" in clsan("doctor", env={"CLSAN_OPTIONS": "watch_host=0"}, status=1).stdout


def test_doctor_without_a_driver(tmp_path: Path) -> None:
    assert "no OpenCL device; install" in clsan("doctor", env={"OCL_ICD_VENDORS": str(tmp_path)}, status=1).stdout
