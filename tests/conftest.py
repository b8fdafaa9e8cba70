"""Turns a skip that skips.txt does not list into a failure, and skips the tests that it says a driver cannot run."""

from collections.abc import Generator
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

LIST = Path(__file__).with_name("skips.txt")
NOT_RUN = "not run: "
ENTRIES = [
    [column.strip() for column in line.split("|")]
    for line in LIST.read_text().splitlines()
    if line and not line.startswith("#")
]


def listed_reasons(item: pytest.Item) -> list[str]:
    driver = item.config.getoption("driver", "pocl")
    name = f"{item.path.name}::{item.name}".replace("[", ":").replace("]", "")
    return [
        reason
        for drivers, tests, reason in ENTRIES
        if any(fnmatchcase(driver, pattern) for pattern in drivers.split()) and fnmatchcase(name, tests)
    ]


def refuse_skip(report: pytest.TestReport | pytest.CollectReport, allowed: list[str]) -> None:
    if not report.skipped:
        return
    reason = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else "expected to fail"
    if reason not in allowed:
        report.outcome = "failed"
        report.longrepr = f"skipped for a reason that {LIST} does not list for this test: {reason}"
        vars(report).pop("wasxfail", None)


def pytest_runtest_setup(item: pytest.Item) -> None:
    for reason in listed_reasons(item):
        if reason.startswith(NOT_RUN):
            pytest.skip(reason)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator:
    refuse_skip((yield).get_result(), listed_reasons(item))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Generator:
    refuse_skip((yield).get_result(), [])
