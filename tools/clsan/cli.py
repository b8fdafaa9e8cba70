"""Runs a subcommand. Modules are imported only when they are needed, because `clsan run` delays a program."""

import importlib
import signal
from types import SimpleNamespace

from clsan import terminal
from clsan.errors import UserError


def main(words: list[str]) -> int:
    try:
        arguments = parse(words)
        status: int = importlib.import_module(f"clsan.commands.{arguments.subcommand}").main(arguments)
        return status
    except (UserError, OSError) as error:
        terminal.complain(str(error))
        return UserError.EXIT_STATUS
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def parse(words: list[str]) -> SimpleNamespace:
    # With no flag there is nothing to parse, and argparse would be a third of the delay.
    if words[:2] == ["run", "--"]:
        unset = dict.fromkeys(("log_dir", "require_device", "fail_on", "baseline"))
        return SimpleNamespace(subcommand="run", command=words[1:], allow_no_opencl=False, suppressions=[], **unset)
    from clsan import flags

    return flags.parser().parse_args(words, SimpleNamespace())
