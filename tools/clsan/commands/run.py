"""clsan run: runs a program under the library and judges its whole process tree."""

import contextlib
import functools
import os
from collections.abc import Iterator
from types import SimpleNamespace

from clsan import child, environment, options
from clsan.errors import UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clsan.verdict import Judge


def main(arguments: SimpleNamespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command or not command[0]:
        raise UserError("no program to run; write clsan run -- PROGRAM ARGS...")
    given = options.from_environment()
    working_folder = os.getcwd()

    # Loading the judge takes as long as all the rest. Unless it has files to refuse, the program starts first.
    @functools.cache
    def load_judge() -> "Judge":
        from clsan.verdict import Judge

        return Judge(arguments, given, working_folder)

    if given.suppressions or arguments.suppressions or arguments.baseline is not None:
        load_judge()
    token = os.urandom(8).hex()
    # A nested run extends the outer one's id, so that the outer verdict covers it.
    run_id = "/".join(filter(None, [os.environ.get("CLSAN_RUN_ID"), token]))

    named = arguments.log_dir or given.log_dir
    folder = contextlib.nullcontext(_writable_folder(named, token)) if named else _temporary_folder(token)
    with folder as log_dir, _removed_afterwards(f"/tmp/clsan-library-{token}") as link_folder:
        variables = environment.inherited()
        variables |= environment.loading_variables(variables, environment.loadable_library(link_folder))
        variables["CLSAN_RUN_ID"] = run_id
        variables["CLSAN_OPTIONS"] = _library_options(given, log_dir, arguments)
        pid = child.start(command, variables)
        judge = load_judge()
        return judge.conclude(command[0], child.wait(pid), log_dir, run_id)


def _library_options(given: options.Options, log_dir: str, arguments: SimpleNamespace) -> str:
    settings = [(name, value) for name, value in given.settings if name != "log_dir"]
    settings.append(("log_dir", log_dir))
    paths = dict.fromkeys(os.path.abspath(path) for path in arguments.suppressions)
    settings += [("suppressions", path) for path in paths if path not in given.suppressions]
    if arguments.fail_on:
        settings.append(("fail_on", arguments.fail_on))
    return options.joined(settings)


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
