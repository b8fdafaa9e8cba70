"""clsan bisect: narrows a failure under --harsh to a liberty and a call site."""

import os
import shlex
import shutil
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace

from clsan import child, options, terminal
from clsan.errors import UserError
from clsan.formats import digest, text
from clsan.harsh_runs import HarshRuns, Run
from clsan.merge import Merger
from clsan.narrowing import narrow
from clsan.report import NOTHING_CHECKED, Report, read_policy
from clsan.sources import Sources
from clsan.wording import counted

_NO_ANSWER = 1
_MOST_CONFIRMATIONS = 3
_RUNS_WORTH_CONFIRMING = 20
_TIMES_THE_PLAIN_RUN = 5
_LEAST_SECONDS = 20


class _NoAnswerError(Exception):
    def __init__(self, reason: str, status: int = _NO_ANSWER) -> None:
        super().__init__(reason)
        self.status = status


def main(arguments: SimpleNamespace) -> int:
    command = child.command_of(arguments)
    if arguments.timeout is not None and not 0 < arguments.timeout < 1e9:
        raise UserError(f"--timeout must be a number of seconds above 0, not {arguments.timeout}")
    given = options.from_environment([*options.of_flags(arguments), ("fail_on", "error")])
    policy = read_policy(given, arguments.baseline)
    liberties = given.harsh or options.read("harsh=1").harsh
    if given.log_dir:
        os.makedirs(given.log_dir, exist_ok=True)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    merger = Merger(policy.suppressions, given.wrappers)
    with tempfile.TemporaryDirectory(prefix="clsan-bisect-") as folder:
        runs = HarshRuns(command, given, Path(folder), arguments.timeout)
        try:
            last = _search(runs, liberties, shlex.join(command))
        except _NoAnswerError as error:
            terminal.complain(str(error))
            return error.status
        for log in last.logs:
            merger.add_log(log)
            if given.log_dir:
                shutil.copy(log, given.log_dir)

    report, sources, style = Report(merger, policy), Sources(), terminal.style_for(terminal.STDERR)
    report.fixed.clear()  # these runs did not look for the baseline's other findings
    findings = "".join(text.describe(entry, sources, style) for entry in report.new_entries)
    terminal.write_stderr(f"{findings}{digest.headline(report, style)}, after {counted(runs.count, 'run')}\n")
    return report.exit_status


def _search(runs: HarshRuns, liberties: list[str], command: str) -> Run:
    """Returns the run whose logs have the answer."""
    plain = _run_plainly(runs)
    runs.timeout = runs.timeout or _LEAST_SECONDS + _TIMES_THE_PLAIN_RUN * plain.seconds
    if not runs.run(liberties).failure:
        raise _NoAnswerError("the program does not fail under --harsh, so there is nothing to narrow", 0)
    liberties = narrow(liberties, lambda some: bool(runs.run(some).failure))
    sites = narrow(runs.sites(liberties), lambda some: bool(runs.run(liberties, some).failure))
    if not sites:
        raise _flaky("failed though no call was given a liberty")

    # A flaky program would lead the search anywhere.
    for _ in range(_MOST_CONFIRMATIONS):
        if runs.run([]).failure:
            raise _flaky("passed without --harsh, and later failed")
        if not (failure := runs.run(liberties, sites).failure):
            raise _flaky("failed, and later passed with the same liberties")
        if runs.count + 3 > _RUNS_WORTH_CONFIRMING:
            break
    others = f", together with {counted(len(sites) - 1, 'other call')}," if len(sites) > 1 else ""
    rerun = f"clsan run --harsh={','.join(liberties)} -- {command}"
    last = runs.run(liberties, sites, f"the program fails ({failure}){others}\n{rerun}")
    if not last.failure:
        raise _flaky("failed, and later passed with the same liberties")
    return last


def _run_plainly(runs: HarshRuns) -> Run:
    plain = runs.run([])
    if plain.failure:
        terminal.write_stderr("".join(f"  | {terminal.Style(False)(line)}\n" for line in runs.last_output()))
        if not runs.run([]).failure:
            raise _flaky("failed without --harsh, and later passed")
        raise _NoAnswerError(f"the program fails ({plain.failure}) without --harsh too; try clsan run --kernels")
    if not plain.logs:
        raise _NoAnswerError("no OpenCL call was seen, so nothing was checked; try clsan doctor", NOTHING_CHECKED)
    return plain


def _flaky(evidence: str) -> _NoAnswerError:
    return _NoAnswerError(f"the program is flaky, so there is no answer: it {evidence}")
