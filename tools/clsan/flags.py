"""The subcommands and their flags."""

import argparse
from types import SimpleNamespace
from typing import Any, NoReturn

from clsan import layout
from clsan.errors import UserError

_FAIL_LEVELS = ("error", "warning", "never")
_EXIT_STATUSES = """\
exit status: the program's own if that is not 0 (128 + n for signal n); else 66 for findings at or above --fail-on;
else 67 if no OpenCL call, or not the required device or command, was seen. 2 is bad usage, unreadable input, a log
that cannot be kept, or --kernels without its helper."""

_BISECT_STATUSES = """\
exit status: 66 with an answer; 0 if the program does not fail under --harsh; 1 if it fails without too, or is flaky; 67
if no OpenCL call was seen; 2 for bad usage."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Without a width, argparse imports shutil and its compression modules to ask for the terminal's.
        def formatter(prog: str) -> argparse.HelpFormatter:
            return argparse.HelpFormatter(prog, max_help_position=28, width=100)

        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")


def parse(words: list[str]) -> SimpleNamespace:
    arguments = _parser().parse_args(words, SimpleNamespace())
    # argparse takes the word after a bare --harsh for its value, but the liberties come only after a `=`.
    harsh = getattr(arguments, "harsh", None)
    if isinstance(harsh, str) and f"--harsh={harsh}" not in words:
        at = words.index("--harsh")
        return parse([*words[:at], "--harsh=1", *words[at + 1 :]])
    if harsh == "":
        raise UserError("--harsh= names no liberty; see clsan run --help")
    return arguments


def _parser() -> argparse.ArgumentParser:
    whole = _Parser(prog="clsan", description="A sanitizer for OpenCL host and device memory.")
    whole.add_argument("--version", action="version", version=f"clsan {layout.version()}")
    subcommands = whole.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return subcommands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    run = add("run", "check a program and all its children")
    run.usage = "clsan run [OPTIONS] -- PROGRAM [ARGS...]"
    run.epilog = _EXIT_STATUSES
    run.add_argument("--kernels", action="store_true", help="also check what kernels really load and store")
    _add_harsh_flag(run, "play the harshest legal device; LIST is some of delay,copies,pitches,poison")
    run.add_argument("--all", action="store_true", help="--kernels --harsh, and the option sampling=0")
    run.add_argument("--log-dir", metavar="DIR", help="keep the logs here, for clsan report")
    run.add_argument("--allow-no-opencl", action="store_true", help="pass even if no OpenCL call is seen")
    run.add_argument("--require-device", metavar="TEXT", help="fail unless a device with TEXT in its name is used")
    run.add_argument("--pytest", action="store_true", help="make pytest fail each test that has a finding")
    _add_verdict_flags(run)
    run.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    bisect = add("bisect", "find the liberty and the call that make a program fail under --harsh")
    bisect.usage = "clsan bisect [OPTIONS] -- PROGRAM [ARGS...]"
    bisect.epilog = _BISECT_STATUSES
    _add_harsh_flag(bisect, "suspect only these liberties")
    bisect.add_argument("--timeout", type=float, metavar="SECONDS", help="a longer run fails; default: by the first")
    bisect.add_argument("--log-dir", metavar="DIR", help="keep the answer here, for clsan report")
    _add_pattern_flags(bisect)
    _add_baseline_flag(bisect)
    bisect.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    report = add("report", "merge logs into one report")
    _add_log_flags(report)
    formats = ("text", "json", "sarif", "junit", "html")
    report.add_argument("--format", choices=formats, default="text", help="default: text")
    report.add_argument("--source-root", metavar="DIR", help="the checkout; default: the one around this folder")
    _add_verdict_flags(report)

    suppress = add("suppress", "write suppressions for the findings in logs")
    _add_log_flags(suppress)
    _add_pattern_flags(suppress)

    explain = add("explain", "describe a rule, or list them all")
    explain.add_argument("rule", nargs="?", metavar="RULE")
    explain.add_argument("--markdown", action="store_true", help="write Markdown, as in the manual")

    add("doctor", "show the loader, the devices and the ways of watching that work here")

    env = add("env", "print the variables that turn clsan on without the launcher")
    env.add_argument("--format", choices=("plain", "shell", "docker"), default="plain", help="default: NAME=VALUE")
    return whole


def _add_log_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="DIR", help="a folder with logs in or below it, or one log")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of standard output")
    parser.add_argument(
        "--debug-dir", metavar="DIR", action="append", default=[], help="debug files for stripped programs; repeatable"
    )


def _add_verdict_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=_FAIL_LEVELS, help="the least severity that fails; default: error")
    parser.add_argument("--require-commands", action="store_true", help="fail unless a command was enqueued")
    _add_pattern_flags(parser)
    _add_baseline_flag(parser)


def _add_harsh_flag(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("--harsh", nargs="?", const=True, metavar="=LIST", help=summary)


def _add_baseline_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", metavar="FILE", help="an earlier JSON report, whose findings do not fail")


def _add_pattern_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--suppressions", metavar="FILE", action="append", default=[], help="leave out what matches; repeatable"
    )
    parser.add_argument(
        "--wrapper", metavar="GLOB", action="append", default=[], help="blame the callers of this code; repeatable"
    )
