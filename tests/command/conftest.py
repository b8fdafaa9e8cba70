import os
from pathlib import Path

import pytest
from harness import BUILD_DIR, PROGRAMS, WRONG_EXAMPLE, compile_program, execute


@pytest.fixture(autouse=True)
def in_empty_folder_on_pocl(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    for name in list(os.environ):
        if name.startswith("CLSAN_") or name in ("LD_PRELOAD", "OPENCL_LAYERS", "ASAN_OPTIONS", "NO_COLOR"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def buggy_program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(WRONG_EXAMPLE, tmp_path_factory.mktemp("buggy") / "buggy")


@pytest.fixture(scope="session")
def player(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(PROGRAMS / "player.cpp", tmp_path_factory.mktemp("player") / "player")


@pytest.fixture(scope="session")
def two_units(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("two_units") / "two_units"
    return compile_program(PROGRAMS / "two_units_second.cpp", program, str(PROGRAMS / "two_units_first.cpp"))


@pytest.fixture(scope="session")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A prefix that was installed, then moved."""
    folder = tmp_path_factory.mktemp("installed")
    execute("cmake", "--install", BUILD_DIR, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "möved prefix")
