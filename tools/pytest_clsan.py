"""The pytest plug-in of `clsan run --pytest`: it fails the test that made a finding.

It runs in the user's interpreter, so it stands alone. It picks each test's records out of the growing logs, and leaves
the verdict on them to `clsan report`.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest


class GrowingLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._read = 0
        self._findings: dict[int, dict[str, Any]] = {}
        self.start: dict[str, Any] = {}

    def new_findings(self, label: str) -> list[dict[str, Any]]:
        """Those that the test with this label has made, or made again, since the last call."""
        made = {}
        for record in self._new_records():
            if record["type"] == "start":
                self.start = record
            elif record["type"] == "finding":
                self._findings[record["id"]] = record
            if record["type"] in ("finding", "repeat") and record["label"] == label:
                made[record["id"]] = self._findings[record["id"]] | {"label": label}
        return list(made.values())

    def _new_records(self) -> list[dict[str, Any]]:
        if self._path.stat().st_size == self._read:
            return []
        with self._path.open("rb") as file:
            file.seek(self._read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read += sum(map(len, lines))
        return list(map(json.loads, lines))


class Judge:
    def __init__(self, log_dir: str, report_command: list[str]) -> None:
        self._log_dir = Path(log_dir)
        self._report_command = report_command
        # Earlier runs may have left thousands. A conftest.py may have started this process's own log already.
        self._ignored = set(self._log_dir.glob("*.jsonl")) - set(self._log_dir.glob(f"*-{os.getpid()}.jsonl"))
        self._logs: dict[Path, GrowingLog] = {}
        self._environment = dict(os.environ)  # tests change it

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        os.environ["CLSAN_LABEL"] = _label(item, "setup")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        os.environ["CLSAN_LABEL"] = _label(item, "call")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, None]:
        os.environ["CLSAN_LABEL"] = _label(item, "teardown")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        os.environ.pop("CLSAN_LABEL", None)
        records = self._records_of(_label(item, report.when))
        if not records or not (failures := self._failures(records)):
            return
        if report.failed:
            report.sections.append(("clsan", failures))
        else:
            report.outcome, report.longrepr = "failed", failures
            vars(report).pop("wasxfail", None)

    def _records_of(self, label: str) -> list[dict[str, Any]]:
        records = []
        for path in set(self._log_dir.glob("*.jsonl")) - self._ignored:
            log = self._logs.setdefault(path, GrowingLog(path))
            try:
                findings = log.new_findings(label)
            except (OSError, ValueError, LookupError):
                self._ignored.add(path)  # the launcher reports a damaged log
                continue
            if findings and log.start.get("run", "").startswith(self._environment["CLSAN_RUN_ID"]):
                records += [log.start, *findings]
        return records

    def _failures(self, records: list[dict[str, Any]]) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as log:
            log.writelines(json.dumps(record) + "\n" for record in records)
            log.flush()
            command = [*self._report_command, "--format=junit", log.name]
            result = subprocess.run(command, env=self._environment, capture_output=True, check=False)
        if not result.stdout:
            return result.stderr.decode(errors="replace") or f"clsan report ended with {result.returncode}"
        return "\n\n".join(failure.text or "" for failure in ElementTree.fromstring(result.stdout).iter("failure"))


def pytest_configure(config: pytest.Config) -> None:
    if "CLSAN_PYTEST" not in os.environ:
        raise pytest.UsageError("the plug-in pytest_clsan works only under: clsan run --pytest -- pytest")
    config.pluginmanager.register(Judge(**json.loads(os.environ["CLSAN_PYTEST"])))


def _label(item: pytest.Item, phase: str) -> str:
    """As in PYTEST_CURRENT_TEST, but in ASCII and short enough for a log to keep it whole."""
    return f"{item.nodeid.encode('unicode_escape').decode()[:1000]} ({phase})"
