"""`clsan run --pytest` fails the very test that made a finding."""

import sys
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD_DIR, PROGRAMS, clsan, execute, json_report

PYTEST = [sys.executable, "-B", "-m", "pytest", "--noconftest", "--junitxml=tests.xml", PROGRAMS / "plugin_suite.py"]


def outcomes() -> dict[str, list[str]]:
    return {
        case.get("name", ""): [part.tag for part in case] for case in ElementTree.parse("tests.xml").iter("testcase")
    }


def test_each_test_that_reaches_the_bug_fails_and_a_baseline_excuses_them() -> None:
    clsan("run", "--pytest", "--log-dir=logs", "--", *PYTEST, status=1)
    assert outcomes() == {
        "test_first": ["failure"],
        "test_correct": [],
        "test_again[\\xe9]": ["failure"],
        "test_in_a_child": ["failure"],
        "test_with_fixture": ["error"],
    }
    failure = ElementTree.parse("tests.xml").findtext(".//failure", "")
    assert "clsan: error: map-not-ready" in failure
    assert "| result = int(mapped.sum())" in failure
    assert "_pytest" not in failure
    (finding,) = [finding for finding in json_report("logs")["findings"] if finding["severity"] == "error"]
    assert len(finding["seen_in"]) == 4

    clsan("report", "logs", "--format=json", "-o", "baseline.json", status=66)
    assert "5 passed" in clsan("run", "--pytest", "--log-dir=logs", "--baseline=baseline.json", "--", *PYTEST).stdout


def test_it_follows_fail_on_and_suppressions() -> None:
    Path("known").write_text("*:test_first\n")
    assert "1 passed" in clsan("run", "--pytest", "--suppressions=known", "--", *PYTEST, "-k", "first").stdout
    assert "1 passed" in clsan("run", "--pytest", "--fail-on=never", "--", *PYTEST, "-k", "first").stdout


def test_a_test_that_it_fails_is_not_blamed_on_harsh() -> None:
    assert "bisect" not in clsan("run", "--pytest", "--harsh", "--", *PYTEST, "-k", "first", status=1).stderr


def test_without_the_launcher_it_refuses_to_pass_in_silence() -> None:
    result = execute(*PYTEST, "-p", "pytest_clsan", env={"PYTHONPATH": str(BUILD_DIR / "share/clsan/pytest")}, status=4)
    assert "works only under: clsan run --pytest" in result.stderr
