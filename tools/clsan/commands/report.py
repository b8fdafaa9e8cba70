"""clsan report: merges logs and writes them in one of the formats."""

import gc
import importlib
from types import SimpleNamespace

from clsan import logs, options, terminal
from clsan.files import write_output
from clsan.formats import text
from clsan.report import NOTHING_CHECKED, Report, read_policy
from clsan.sources import Sources
from clsan.symbols import merge_with_symbols


def main(arguments: SimpleNamespace) -> int:
    # A large merge makes millions of objects and no cycles.
    gc.set_threshold(100_000)
    given = options.from_environment(options.of_flags(arguments))
    policy = read_policy(given, arguments.baseline)
    sources = Sources(arguments.source_root)
    merger = merge_with_symbols(logs.find(arguments.logs), policy.suppressions, given.wrappers, arguments.debug_dir)
    report = Report(merger, policy)
    for warning in report.warnings:
        terminal.complain(warning)

    if arguments.format == "text":
        style = terminal.Style(colour=False) if arguments.output else terminal.style_for(terminal.STDOUT)
        document = text.render(report, sources, style)
    else:
        document = importlib.import_module(f"clsan.formats.{arguments.format}").render(report, sources)
    write_output(arguments.output, document)
    if arguments.output:
        terminal.complain(f"{report.headline}; wrote {arguments.output}")
    if not report.failed and not report.coverage.saw_opencl:
        terminal.complain("no OpenCL call was seen in these logs, so nothing was checked")
        return NOTHING_CHECKED
    if not report.failed and arguments.require_commands and (missing := report.missing_commands()):
        terminal.complain(missing)
        return NOTHING_CHECKED
    return report.exit_status
