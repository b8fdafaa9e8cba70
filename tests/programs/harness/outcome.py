"""What one run of a program left behind."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def read_records(log_dir: Path) -> list[Record]:
    """The whole lines of all logs; a running process may be in the middle of the last."""
    return [json.loads(line) for log in sorted(log_dir.glob("*.jsonl")) for line in log.read_text().split("\n")[:-1]]


def places(stack: list[Record]) -> list[tuple[str, int]]:
    return [(frame.get("file", ""), frame.get("line", 0)) for frame in stack]


def passes_through(stack: list[Record], source: Path, line: int) -> bool:
    return any(number == line and Path(file).name == source.name for file, number in places(stack))


def stacks_of(record: Record) -> list[list[Record]]:
    return [side.get("stack", []) for side in (record, *record.get("related", []))]


@dataclass(frozen=True)
class Outcome:
    status: int  # negative for a signal
    stdout: str
    stderr: str
    records: list[Record]

    def of_type(self, record_type: str) -> list[Record]:
        return [record for record in self.records if record["type"] == record_type]

    @property
    def findings(self) -> list[Record]:
        return self.of_type("finding")

    @property
    def loud_findings(self) -> list[Record]:
        return [finding for finding in self.findings if finding["severity"] != "note"]

    @property
    def summary(self) -> Record:
        summaries = self.of_type("summary")
        assert len(summaries) == 1, f"{len(summaries)} summaries"
        return summaries[0]

    @property
    def unchecked_kernels(self) -> list[str]:
        return [entry["reason"] for entry in self.summary["unwatched"] if "ran unchecked" in entry["reason"]]

    def check_every_launch_was_checked(self) -> None:
        assert self.unchecked_kernels == []
        assert self.summary["checked_launches"] == self.summary["launches"] > 0

    def mechanism(self, name: str) -> Record:
        return {entry["name"]: entry for entry in self.summary["watching"]}[name]
