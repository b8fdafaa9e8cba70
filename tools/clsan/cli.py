"""Runs a subcommand. Modules are imported only when they are needed, because `clsan run` delays a program."""

import importlib
import signal
import sys
from types import SimpleNamespace

from clsan import terminal
from clsan.errors import UserError


def main(words: list[str]) -> int:
    try:
        arguments = _parse(words)
        status: int = importlib.import_module(f"clsan.commands.{arguments.subcommand}").main(arguments)
        return status
    except (UserError, OSError) as error:
        terminal.complain(str(error))
        return UserError.EXIT_STATUS
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _parse(words: list[str]) -> SimpleNamespace:
    # head_start.cpp has read these words already, and loading argparse would delay the end of a short program.
    if "started" in sys._xoptions:
        unset = dict.fromkeys(("log_dir", "require_device", "fail_on", "baseline", "pytest"))
        given, command = words[: words.index("--")], words[words.index("--") :]
        names = ("kernels", "allow_no_opencl", "require_commands")
        switches = {name: f"--{name.replace('_', '-')}" in given for name in names}
        return SimpleNamespace(subcommand="run", command=command, suppressions=[], wrapper=[], **switches, **unset)
    from clsan import flags

    return flags.parser().parse_args(words, SimpleNamespace())
