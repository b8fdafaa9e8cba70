"""The end of `clsan run`: the digest of its logs, and its exit status."""

import signal
from types import SimpleNamespace

from clsan import logs, terminal
from clsan.coverage import Coverage
from clsan.errors import UserError
from clsan.formats import digest
from clsan.merge import Merger
from clsan.options import Options
from clsan.report import NOTHING_CHECKED, Report, read_policy
from clsan.sources import Sources


class Judge:
    def __init__(self, arguments: SimpleNamespace, given: Options, working_folder: str) -> None:
        self._arguments = arguments
        self._quiet = given.quiet
        self._policy = read_policy(given, arguments.fail_on, arguments.suppressions, arguments.baseline)
        self._sources = Sources(working_folder=working_folder)

    def conclude(self, program: str, own_status: int, log_dir: str, run_id: str) -> int:
        """`own_status` is the program's exit status, or minus the signal that killed it."""
        report, unreadable = self._merge(logs.of_run(log_dir, run_id))
        if own_status < 0 and not self._quiet:
            terminal.complain(f"{program} was killed by signal {-own_status} ({signal.strsignal(-own_status)})")
        if report.coverage.processes and not self._quiet:
            terminal.write_stderr(digest.render(report, self._sources, terminal.style_for(terminal.STDERR)))
        unmet = _unmet_requirement(report.coverage, self._arguments.allow_no_opencl, self._arguments.require_device)
        for message in filter(None, [*report.warnings, *unreadable, unmet]):
            terminal.complain(message)

        if own_status:
            return own_status if own_status > 0 else 128 - own_status
        if report.failed:
            return report.exit_status
        if unreadable:
            return UserError.EXIT_STATUS
        return NOTHING_CHECKED if unmet else 0

    def _merge(self, paths: list[str]) -> tuple[Report, list[str]]:
        """One damaged log must not cost the verdict on the others, so its error is returned."""
        merger = Merger(self._policy.suppressions)
        unreadable = []
        for path in paths:
            try:
                merger.add_log(path)
            except UserError as error:
                unreadable.append(str(error))
        return Report(merger, self._policy), unreadable


def _unmet_requirement(coverage: Coverage, allow_no_opencl: bool, device: str | None) -> str | None:
    if not coverage.saw_opencl:
        if allow_no_opencl:
            return None
        return "no OpenCL call was seen, so nothing was checked; try clsan doctor, or pass --allow-no-opencl"
    if device is not None and not any(device.casefold() in name.casefold() for name in coverage.devices):
        used = ", ".join(sorted(coverage.devices)) or "none"
        return f"no device with '{device}' in its name was used; the program used: {used}"
    return None
