"""clsan run: runs a program under the library and judges its whole process tree."""

import contextlib
import json
import os
import signal
from collections.abc import Iterator
from types import SimpleNamespace

from clsan import child, environment, layout, logs, options, terminal
from clsan.environment import Launch
from clsan.errors import UserError
from clsan.formats import digest, text
from clsan.inbox import Inbox
from clsan.merge import Merger
from clsan.report import NOTHING_CHECKED, Policy, Report, read_policy
from clsan.sources import Sources

_MAX_KNOWN = 7000  # fingerprints; a variable holds 128 KiB


def main(arguments: SimpleNamespace) -> int:
    command = child.command_of(arguments)
    given = options.from_environment(options.of_flags(arguments))
    policy = read_policy(given, arguments.baseline)
    sources = Sources()
    with contextlib.ExitStack() as cleanup:
        if ahead := child.started_ahead():
            pid, launch = ahead
            if not given.log_dir:
                cleanup.enter_context(_removed_afterwards(launch.log_dir))
        else:
            launch = _prepare(arguments, given, policy, cleanup)
            pid = child.start(command, launch)
        inbox = Inbox(launch.inbox) if launch.inbox >= 0 else None
        own_status = child.wait(pid)
        received = _of_this_run(inbox.close(), launch) if inbox else {}
        report, problems = _judge(launch, received, given, policy)
        if given.log_dir:
            problems += _keep(received)

    if own_status < 0 and not given.quiet:
        terminal.complain(f"{command[0]} was killed by signal {-own_status} ({signal.strsignal(-own_status)})")
    if report.coverage.processes and not given.quiet:
        style = terminal.style_for(terminal.STDERR)
        terminal.write_stderr(text.left_to_launcher(report, sources, style) + digest.render(report, sources, style))
        # The plug-in fails tests for findings, which bisect does not look for.
        if own_status and given.harsh and not (arguments.pytest and report.failed):
            terminal.write_stderr(digest.suggest_bisect(command, style))
    unmet = _unmet_requirement(report, arguments)
    for message in filter(None, [*report.warnings, *problems, unmet]):
        terminal.complain(message)

    if own_status:
        return own_status if own_status > 0 else 128 - own_status
    if report.failed:
        return report.exit_status
    if problems:
        return UserError.EXIT_STATUS
    return NOTHING_CHECKED if unmet else 0


def _prepare(
    arguments: SimpleNamespace, given: options.Options, policy: Policy, cleanup: contextlib.ExitStack
) -> Launch:
    if given.kernels and (problem := environment.kernel_helper_problem()):
        raise UserError(f"cannot check kernels: {problem}")
    token = os.urandom(8).hex()
    link_folder = cleanup.enter_context(_removed_afterwards(f"/tmp/clsan-library-{token}"))
    launch = environment.prepare_launch(environment.loadable_library(link_folder), given.text)
    if not given.log_dir:
        cleanup.enter_context(_removed_afterwards(launch.log_dir))
    if policy.baseline:
        known = dict.fromkeys(finding.fingerprint[:16] for finding, _ in policy.baseline.findings)
        launch.variables["CLSAN_KNOWN"] = ",".join(list(filter(str.isalnum, known))[:_MAX_KNOWN])
    if arguments.pytest:
        launch.variables.update(_pytest_variables(launch.log_dir, arguments.baseline))
    return launch


def _pytest_variables(log_dir: str, baseline: str | None) -> dict[str, str]:
    report = [layout.COMMAND, "report", *([f"--baseline={os.path.abspath(baseline)}"] if baseline else [])]
    return {
        "CLSAN_PYTEST": json.dumps({"log_dir": log_dir, "report_command": report}),
        "PYTEST_PLUGINS": ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "pytest_clsan"])),
        "PYTHONPATH": ":".join(filter(None, [os.environ.get("PYTHONPATH"), layout.PYTEST_PLUGIN])),
    }


def _of_this_run(received: dict[str, bytes], launch: Launch) -> dict[str, bytes]:
    """By the path that each would have had."""
    ours = {name: content for name, content in received.items() if logs.belongs_to(launch.run_id, name, content)}
    return {os.path.join(launch.log_dir, name): content for name, content in ours.items()}


def _judge(
    launch: Launch, received: dict[str, bytes], given: options.Options, policy: Policy
) -> tuple[Report, list[str]]:
    """One damaged log must not cost the verdict on the others, so its error is returned."""
    merger = Merger(policy.suppressions, given.wrappers)
    unreadable = []
    for path in sorted({*logs.of_run(launch.log_dir, launch.run_id), *received}):
        try:
            merger.add_log(path, received.get(path))
        except UserError as error:
            unreadable.append(str(error))
    return Report(merger, policy), unreadable


def _keep(received: dict[str, bytes]) -> list[str]:
    """A later `clsan report` would miss these logs in silence, so a failure to save one is returned."""
    failures = []
    for path, content in received.items():
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            with open(path, "xb") as file:
                file.write(content)
        except OSError as error:
            failures.append(f"cannot keep the log {path}: {error.strerror}")
    return failures


def _unmet_requirement(report: Report, arguments: SimpleNamespace) -> str | None:
    coverage, device = report.coverage, arguments.require_device
    if not coverage.saw_opencl:
        if arguments.allow_no_opencl:
            return None
        return "no OpenCL call was seen, so nothing was checked; try clsan doctor, or pass --allow-no-opencl"
    if device is not None and not any(device.casefold() in name.casefold() for name in coverage.devices):
        used = ", ".join(sorted(coverage.devices)) or "none"
        return f"no device with '{device}' in its name was used; the program used: {used}"
    return report.missing_commands() if arguments.require_commands else None


# Importing tempfile and shutil would take a good part of the launcher's start-up time.
@contextlib.contextmanager
def _removed_afterwards(folder: str) -> Iterator[str]:
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                os.unlink(os.path.join(folder, name))
            os.rmdir(folder)
