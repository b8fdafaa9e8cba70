"""The launcher reads CLSAN_OPTIONS as the library does."""

import json
import re
from pathlib import Path

import pytest
from harness import LIBRARY, SOURCE_DIR, clsan, execute, refusal
from sample_logs import logging_program

PROBLEMS = {
    "log_dri=x": "unknown option 'log_dri'; did you mean 'log_dir'?",
    "rule.event-leek=off": "unknown option 'rule.event-leek'; did you mean 'rule.event-leak'?",
    "rule.event-leak=loud": "option 'rule.event-leak' must be off, note, warning or error, not 'loud'",
    "quiet": "'quiet' has no value; write quiet=VALUE",
    "watchpoints=maybe": "option 'watchpoints' must be 0 or 1, not 'maybe'",
    "exitcode=256": "option 'exitcode' must be a whole number from 0 to 255, not '256'",
    "hang_timeout=-1": "option 'hang_timeout' must be a number of seconds, not '-1'",
    "log_dir='open": "the quote in 'log_dir' is never closed",
}


@pytest.mark.parametrize("options", PROBLEMS)
def test_a_bad_option_stops_the_launcher(options: str) -> None:
    message = refusal("run", "--", "touch", "ran", env={"CLSAN_OPTIONS": options})
    assert message == f"clsan: CLSAN_OPTIONS: {PROBLEMS[options]}\n"
    assert not Path("ran").exists()


@pytest.mark.parametrize("options", PROBLEMS)
def test_the_library_objects_in_the_same_words(options: str, buggy_program: Path) -> None:
    variables = {"CLSAN_OPTIONS": options, "LD_PRELOAD": str(LIBRARY)}
    assert PROBLEMS[options] in execute(buggy_program, env=variables, status=66).stderr


def test_the_launcher_takes_every_option_of_the_manual() -> None:
    manual = (SOURCE_DIR / "docs/options.md").read_text(encoding="utf-8")
    defaults = re.findall(r"^\| `(\w+)` \|[^|]*\| `(\w+)` \|", manual, re.MULTILINE)
    assert ("exitcode", "66") in defaults
    options = ":".join(f"{name}={value}" for name, value in defaults)
    clsan("run", "--", *logging_program(), env={"CLSAN_OPTIONS": options})


def test_included_files_lose_to_the_variable_and_hold_paths_relative_to_themselves(buggy_program: Path) -> None:
    Path("ci").mkdir()
    Path("ci/options").write_text(
        "\ufeff# it's shared\r\nexitcode = 5:log_dir='a#b'\"'s\"  # here\r\n", encoding="utf-8"
    )
    clsan("run", "--", buggy_program, env={"CLSAN_OPTIONS": "include=ci/options"}, status=5)
    result = clsan("run", "--", buggy_program, env={"CLSAN_OPTIONS": "exitcode=6:include=ci/options"}, status=6)
    assert "CLSAN_OPTIONS" not in result.stderr
    starts = [json.loads(log.read_text().splitlines()[0]) for log in Path("ci/a#b's").iterdir()]
    assert sorted(str(start["options"]["exitcode"]) for start in starts) == ["5", "6"]


@pytest.mark.parametrize(
    ("text", "message"), [("\nquite=1", "options:2: unknown option"), ("include=options", "itself")]
)
def test_a_bad_included_file(text: str, message: str) -> None:
    Path("options").write_text(text)
    assert message in refusal("run", "--", "true", env={"CLSAN_OPTIONS": "include=options"})
