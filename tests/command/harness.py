"""Runs the built `clsan` command as a user would."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("CLSAN_BUILD_DIR", SOURCE_DIR / "build"))
CLSAN = BUILD_DIR / "bin/clsan"
LIBRARY = BUILD_DIR / "lib/libclsan.so"
HELPER = "lib/clsan/clsan-rewrite"  # below a prefix
PROGRAMS = Path(__file__).with_name("programs")
WRONG_EXAMPLE = SOURCE_DIR / "docs/rules/use-after-unmap/wrong.cpp"
PATIENCE_SECONDS = 300

Result = subprocess.CompletedProcess[str]


def execute(*command: str | Path, status: int = 0, env: dict[str, str] | None = None, **details: Any) -> Result:
    """Fails the test unless the command ends with `status`. `env` adds to the test's environment."""
    result = subprocess.run(
        command,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
        **details,
    )
    assert result.returncode == status, f"{command} ended with {result.returncode}:\n{result.stdout}\n{result.stderr}"
    assert "Traceback" not in result.stderr, result.stderr
    return result


def clsan(*arguments: str | Path, status: int = 0, **details: Any) -> Result:
    return execute(CLSAN, *arguments, status=status, **details)


def refusal(*arguments: str | Path, **details: Any) -> str:
    """The message with which the command turns its input down."""
    result = clsan(*arguments, status=2, **details)
    assert result.stdout == ""
    return result.stderr


def json_report(*arguments: str | Path) -> Any:
    return json.loads(clsan("report", "--format=json", "--fail-on=never", *arguments).stdout)


def site(side: Any) -> Any:
    return next(frame for frame in side["stack"] if frame.get("site"))


def place(side: Any) -> Any:
    return next(frame for frame in side["stack"] if frame.get("place"))


def marked_line(source: Path, mark: str = "reported here") -> int:
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if mark in line)


def compile_program(source: Path, output: str | Path, *flags: str) -> Path:
    execute("c++", "-g", *flags, source, "-o", output, "-lOpenCL", "-pthread")
    return Path(output).resolve()
