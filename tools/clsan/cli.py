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
    # The program is running already, and loading argparse would delay the end of a short one.
    if "started" in sys._xoptions and words[1] == "--":
        unset = dict.fromkeys(("require_device", "baseline", "allow_no_opencl", "require_commands", "pytest"))
        return SimpleNamespace(subcommand="run", command=words[1:], suppressions=[], wrapper=[], **unset)
    from clsan import flags

    return flags.parse(words)
