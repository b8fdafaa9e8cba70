"""clsan run: runs a program under the library and judges its whole process tree."""

import contextlib
import os
import signal
from collections.abc import Iterator
from types import SimpleNamespace

from clsan import child, environment, logs, options, terminal
from clsan.coverage import Coverage
from clsan.errors import UserError
from clsan.formats import digest
from clsan.merge import Merger
from clsan.report import NOTHING_CHECKED, Policy, Report, read_policy
from clsan.sources import Sources


def main(arguments: SimpleNamespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command or not command[0]:
        raise UserError("no program to run; write clsan run -- PROGRAM ARGS...")
    given = options.from_environment()
    policy = read_policy(given, arguments.fail_on, arguments.suppressions, arguments.baseline)
    sources = Sources()
    with contextlib.ExitStack() as cleanup:
        if running := child.started_ahead():
            cleanup.enter_context(_removed_afterwards(running.log_dir))
        else:
            running = _start(command, arguments, given, policy, cleanup)
        own_status = child.wait(running.pid)
        report, unreadable = _judge(logs.of_run(running.log_dir, running.run_id), policy)

    if own_status < 0 and not given.quiet:
        terminal.complain(f"{command[0]} was killed by signal {-own_status} ({signal.strsignal(-own_status)})")
    if report.coverage.processes and not given.quiet:
        terminal.write_stderr(digest.render(report, sources, terminal.style_for(terminal.STDERR)))
    unmet = _unmet_requirement(report.coverage, arguments.allow_no_opencl, arguments.require_device)
    for message in filter(None, [*report.warnings, *unreadable, unmet]):
        terminal.complain(message)

    if own_status:
        return own_status if own_status > 0 else 128 - own_status
    if report.failed:
        return report.exit_status
    if unreadable:
        return UserError.EXIT_STATUS
    return NOTHING_CHECKED if unmet else 0


def _start(
    command: list[str],
    arguments: SimpleNamespace,
    given: options.Options,
    policy: Policy,
    cleanup: contextlib.ExitStack,
) -> child.Running:
    token = os.urandom(8).hex()
    # A nested run extends the outer one's id, so that the outer verdict covers it.
    run_id = "/".join(filter(None, [os.environ.get("CLSAN_RUN_ID"), token]))
    log_dir = arguments.log_dir or given.log_dir
    log_dir = _writable_folder(log_dir, token) if log_dir else cleanup.enter_context(_temporary_folder(token))
    link_folder = cleanup.enter_context(_removed_afterwards(f"/tmp/clsan-library-{token}"))
    variables = environment.inherited()
    variables |= environment.loading_variables(variables, environment.loadable_library(link_folder))
    variables["CLSAN_RUN_ID"] = run_id
    variables["CLSAN_OPTIONS"] = _library_options(given, log_dir, arguments.fail_on, policy)
    return child.Running(child.start(command, variables), run_id, log_dir)


def _library_options(given: options.Options, log_dir: str, fail_on: str | None, policy: Policy) -> str:
    settings = [(name, value) for name, value in given.settings if name != "log_dir"]
    settings.append(("log_dir", log_dir))
    settings += [("suppressions", path) for path in policy.suppressions.paths if path not in given.suppressions]
    if fail_on:
        settings.append(("fail_on", fail_on))
    return options.joined(settings)


def _judge(paths: list[str], policy: Policy) -> tuple[Report, list[str]]:
    """One damaged log must not cost the verdict on the others, so its error is returned."""
    merger = Merger(policy.suppressions)
    unreadable = []
    for path in paths:
        try:
            merger.add_log(path)
        except UserError as error:
            unreadable.append(str(error))
    return Report(merger, policy), unreadable


def _unmet_requirement(coverage: Coverage, allow_no_opencl: bool, device: str | None) -> str | None:
    if not coverage.saw_opencl:
        if allow_no_opencl:
            return None
        return "no OpenCL call was seen, so nothing was checked; try clsan doctor, or pass --allow-no-opencl"
    if device is not None and not any(device.casefold() in name.casefold() for name in coverage.devices):
        used = ", ".join(sorted(coverage.devices)) or "none"
        return f"no device with '{device}' in its name was used; the program used: {used}"
    return None


def _writable_folder(path: str, token: str) -> str:
    try:
        os.makedirs(path, exist_ok=True)
        trial = os.path.join(path, f".{token}")
        os.close(os.open(trial, os.O_CREAT | os.O_EXCL))
        os.unlink(trial)
    except OSError as error:
        cause = "Not a directory" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write to the log folder {path}: {cause}") from error
    return os.path.abspath(path)


# Importing tempfile and shutil would take a good part of the launcher's start-up time.
def _temporary_folder(token: str) -> contextlib.AbstractContextManager[str]:
    path = os.path.abspath(os.path.join(os.environ.get("TMPDIR") or "/tmp", f"clsan-{token}"))
    try:
        os.mkdir(path, 0o700)
    except OSError as error:
        raise UserError(f"cannot make the log folder {path}: {error.strerror}; set TMPDIR or --log-dir") from error
    return _removed_afterwards(path)


@contextlib.contextmanager
def _removed_afterwards(folder: str) -> Iterator[str]:
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                os.unlink(os.path.join(folder, name))
            os.rmdir(folder)
