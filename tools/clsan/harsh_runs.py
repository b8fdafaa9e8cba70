"""Runs one program again and again, with chosen liberties at chosen sites.

layer/driver/harsh/sites.cpp is the other end of the files in `bisect_dir`.
"""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from clsan import environment, layout, logs, options, terminal
from clsan.errors import UserError
from clsan.wording import counted

_RULE = "fails-on-harsh-device"
_SHOWN_OUTPUT_BYTES = 2000


class Run(NamedTuple):
    failure: str  # such as "exit 1"; empty if it passed
    seconds: float
    logs: list[str]


class HarshRuns:
    def __init__(self, command: list[str], given: options.Options, folder: Path, timeout: float | None) -> None:
        self.count = 0
        self.timeout = timeout
        self._command = command
        self._given = given
        self._folder = folder
        self._library = environment.loadable_library(str(folder))
        self._input_start = os.lseek(0, 0, os.SEEK_CUR) if os.path.isfile("/dev/stdin") else None
        (folder / "seen").touch()

    def sites(self, liberties: list[str]) -> list[str]:
        """Those of all runs so far, the last to appear first: a held command makes all that follow it late too."""
        seen = dict.fromkeys((self._folder / "seen").read_text().splitlines())
        return [site for site in reversed(seen) if site.partition(" ")[0] in liberties]

    def last_output(self) -> list[str]:
        with (self._folder / "output").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _SHOWN_OUTPUT_BYTES))
            return file.read().decode(errors="replace").splitlines()

    def run(self, liberties: list[str], sites: list[str] | None = None, answer: str | None = None) -> Run:
        """With an `answer`, each of the sites reports itself as a finding."""
        self._write("chosen", None if sites is None else "".join(f"{site}\n" for site in sites))
        self._write("answer", answer)
        self.count += 1
        # Only the program's own verdict counts.
        settings = [(f"rule.{name}", "error" if name == _RULE else "off") for name in layout.rule_names()]
        settings += [("watch_host", "0"), ("kernels", "0"), ("halt_on_error", "0"), ("fail_on", "never")]
        settings += [("quiet", "1"), ("harsh", ",".join(liberties) or "0"), ("bisect_dir", str(self._folder))]
        settings += [("log_dir", str(self._folder / str(self.count)))]
        launch = environment.prepare_launch(self._library, options.read(self._given.text, settings).text)
        if launch.inbox >= 0:
            os.close(launch.inbox)
        start = time.monotonic()
        failure = self._execute(launch)
        where = "" if sites is None else f" at {counted(len(sites), 'call site')}"
        outcome = f"fails ({failure})" if failure else "passes"
        terminal.complain(f"run {self.count}: {', '.join(liberties) or 'no liberty'}{where}: {outcome}")
        return Run(failure, time.monotonic() - start, logs.of_run(launch.log_dir, launch.run_id))

    def _write(self, name: str, text: str | None) -> None:
        if text is None:
            (self._folder / name).unlink(missing_ok=True)
        else:
            (self._folder / name).write_bytes(os.fsencode(text))

    def _execute(self, launch: environment.Launch) -> str:
        if self._input_start is not None:
            os.lseek(0, self._input_start, os.SEEK_SET)
        with (self._folder / "output").open("wb") as output:
            try:
                process = subprocess.Popen(
                    self._command,
                    env=environment.inherited() | launch.variables,
                    stdin=subprocess.DEVNULL if self._input_start is None else None,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise UserError(f"cannot run {self._command[0]}: {error.strerror}") from error
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            return f"still running after {self.timeout:.3g} s"
        finally:
            # A child that lives on would take part in the next run.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return f"exit {status}" if status > 0 else f"signal {-status}" if status else ""
