"""`clsan run --harsh`, and `clsan bisect`."""

import re
import shlex
from pathlib import Path

import pytest
from harness import PROGRAMS, SOURCE_DIR, clsan, compile_program, json_report, marked_line, refusal, site

EXAMPLE = SOURCE_DIR / "docs/rules/fails-on-harsh-device"
MANY_SITES = PROGRAMS / "many_sites.cpp"


@pytest.fixture(scope="module")
def wrong(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(EXAMPLE / "wrong.cpp", tmp_path_factory.mktemp("wrong") / "takes it for zero")


@pytest.fixture(scope="module")
def many_sites(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return compile_program(MANY_SITES, tmp_path_factory.mktemp("many") / "many_sites")


def runs_in(stderr: str) -> int:
    return len(re.findall(r"^clsan: run \d+: ", stderr, re.MULTILINE))


def numbers_blamed() -> list[int]:
    bits = {marked_line(MANY_SITES, "a zero"): "0", marked_line(MANY_SITES, "a one"): "1"}
    stacks = [finding["stack"] for finding in json_report("logs")["findings"]]
    return sorted(int("".join(bits.get(frame.get("line"), "") for frame in reversed(stack)), 2) for stack in stacks)


def test_a_failure_under_harsh_suggests_bisect(wrong: Path) -> None:
    assert f"clsan bisect -- {shlex.quote(str(wrong))}" in clsan("run", "--harsh", "--", wrong, status=1).stderr
    assert "bisect" not in clsan("run", "--", wrong).stderr


def test_liberties_are_chosen_one_by_one(wrong: Path) -> None:
    clsan("run", "--harsh=delay,copies,pitches", "--", wrong)
    clsan("run", "--harsh=poison", "--", wrong, status=1)
    clsan("run", "--harsh", wrong, status=1)
    clsan("run", "--", wrong, env={"CLSAN_OPTIONS": "harsh=poison"}, status=1)
    assert "some of delay,copies,pitches,poison, not 'pitch'" in refusal("run", "--harsh=pitch", "--", wrong)


def test_the_answer_in_a_child_is_a_finding_in_the_usual_logs(wrong: Path) -> None:
    result = clsan("bisect", "--log-dir=logs", "--", "sh", "-c", '"$0"; exit $?', wrong, status=66)
    assert (
        "fails-on-harsh-device: the program fails (exit 1) when this new memory is not zero [poison]" in result.stderr
    )
    assert "rerun: clsan run --harsh=poison -- sh -c " in result.stderr
    (finding,) = json_report("logs")["findings"]
    assert (finding["severity"], site(finding)["line"]) == ("error", marked_line(EXAMPLE / "wrong.cpp"))


def test_a_baseline_of_other_rules_is_not_called_fixed(wrong: Path) -> None:
    other = compile_program(SOURCE_DIR / "docs/rules/use-after-unmap/wrong.cpp", Path("other").absolute())
    clsan("run", "--log-dir=logs", "--", other, status=66)
    clsan("report", "logs", "--format=json", "-o", "baseline.json", status=66)
    last_line = clsan("bisect", "--baseline=baseline.json", "--", wrong, status=66).stderr.splitlines()[-1]
    assert "1 new error, after" in last_line


def test_one_cause_among_a_thousand_sites_takes_at_most_twenty_runs(many_sites: Path) -> None:
    result = clsan("bisect", "--log-dir=logs", "--", many_sites, "613", status=66)
    assert runs_in(result.stderr) <= 20
    assert numbers_blamed() == [613]


def test_causes_that_only_fail_together_are_all_named(many_sites: Path) -> None:
    result = clsan("bisect", "--harsh=poison", "--", many_sites, "1023", "1020", status=66)
    assert "the program fails (exit 3), together with 1 other call, when" in result.stderr
    assert "seen 2 times" in result.stderr


def test_options_for_plain_runs_do_not_hide_the_answer(wrong: Path) -> None:
    options = "harsh=poison:fail_on=never:rule.fails-on-harsh-device=off"
    assert "[poison]" in clsan("bisect", "--", wrong, env={"CLSAN_OPTIONS": options}, status=66).stderr


def test_a_hang_is_a_failure(wrong: Path) -> None:
    result = clsan("bisect", "--timeout=3", "--harsh=poison", "--", "sh", "-c", '"$0" || sleep 600', wrong, status=66)
    assert "the program fails (still running after 3 s)" in result.stderr


def test_a_right_program_has_nothing_to_narrow() -> None:
    right = compile_program(EXAMPLE / "right.cpp", "right")
    assert "does not fail under --harsh" in clsan("bisect", "--", right).stderr


def test_a_program_that_always_fails_has_no_answer() -> None:
    result = clsan("bisect", "--", "sh", "-c", r"printf 'why\033[2J\n'; exit 4", status=1)
    assert "fails (exit 4) without --harsh too" in result.stderr
    assert r"| why\x1b[2J" in result.stderr


def test_a_flaky_program_has_no_answer(wrong: Path) -> None:
    fails_the_second_time = '"$0"; echo >> runs; test $(wc -l < runs) != 2'
    assert "is flaky" in clsan("bisect", "--", "sh", "-c", fails_the_second_time, wrong, status=1).stderr


def test_bad_usage() -> None:
    assert "no program to run" in refusal("bisect")
    assert "cannot run ./absent" in refusal("bisect", "--", "./absent")
    assert "above 0" in refusal("bisect", "--timeout=0", "--", "true")
    assert "no OpenCL call was seen" in clsan("bisect", "--", "true", status=67).stderr
