"""What was checked and what was not, over all processes."""

import shlex
from collections import Counter

from clsan import records
from clsan.records import Record


class Coverage:
    def __init__(self) -> None:
        self.processes = 0
        self.complete = 0
        self.calls = 0
        self.enqueued = 0
        self.kernels_requested = False  # by any process, even one without a summary
        self.launches = 0
        self.checked_launches = 0
        self.run_ids: set[str] = set()
        self.loaders: set[str] = set()
        self.devices: set[str] = set()
        self.unmodelled: set[str] = set()
        self.commands: Counter[str] = Counter()
        self.incomplete: Counter[str] = Counter()  # by command
        self.watching: set[str] = set()
        self.not_watching: dict[str, str] = {}  # name to why, if any process went without it
        self.unwatched: Counter[tuple[str, str]] = Counter()  # by reason and remedy
        self._lone_processes = 0
        self._enqueued_uncounted = False

    @property
    def runs(self) -> int:
        """A process that the launcher did not start is a run of its own."""
        return len(self.run_ids) + self._lone_processes

    @property
    def saw_opencl(self) -> bool:
        # Only a summary has the number of calls, but only a process that uses OpenCL starts a log.
        return self.calls > 0 or self.complete < self.processes

    @property
    def saw_commands(self) -> bool:
        return self.enqueued > 0 or self._enqueued_uncounted

    @property
    def checked_nothing(self) -> bool:
        """For certain: a process without a summary may have done anything."""
        return not self.saw_commands and not self.incomplete

    def add_start(self, record: Record) -> str:
        """Returns the process's command line."""
        command = shlex.join(records.texts(record, "argv"))
        self.processes += 1
        self.commands[command] += 1
        self.incomplete[command] += 1
        self.kernels_requested |= bool(records.child(record, "options").get("kernels"))
        if run_id := records.text(record, "run"):
            self.run_ids.add(run_id)
        else:
            self._lone_processes += 1
        self._add_loader(record)
        return command

    def add_summary(self, record: Record, command: str) -> None:
        self.complete += 1
        self.incomplete[command] -= 1
        if not self.incomplete[command]:
            del self.incomplete[command]
        self.calls += records.number(record, "calls")
        self.enqueued += records.number(record, "commands")
        self.launches += records.number(record, "launches")
        self.checked_launches += records.number(record, "checked_launches")
        # Release 0.1.0 counted none, so a context has to stand for them.
        self._enqueued_uncounted |= "commands" not in record and bool(records.texts(record, "devices"))
        self.devices.update(records.texts(record, "devices"))
        self.unmodelled.update(records.texts(record, "unmodelled"))
        self._add_loader(record)
        for way in records.children(record, "watching"):
            if way.get("in_use"):
                self.watching.add(records.text(way, "name"))
            else:
                self.not_watching[records.text(way, "name")] = records.text(way, "detail")
        for gap in records.children(record, "unwatched"):
            self.unwatched[records.text(gap, "reason"), records.text(gap, "remedy")] += records.number(gap, "count")

    def _add_loader(self, record: Record) -> None:
        if loader := records.text(record, "loader"):
            self.loaders.add(loader)
