"""clsan suppress: writes a suppression for each finding in the logs."""

import glob
import os
from collections import defaultdict
from types import SimpleNamespace

from clsan import logs, terminal
from clsan.files import write_output
from clsan.findings import Finding
from clsan.sources import Sources
from clsan.suppressions import Suppressions
from clsan.symbols import merge_with_symbols
from clsan.wording import printable

_ENTRY_POINTS = ("main", "<module>")


def main(arguments: SimpleNamespace) -> int:
    merger = merge_with_symbols(logs.find(arguments.logs), Suppressions(arguments.suppressions), arguments.debug_dir)
    for warning in merger.warnings:
        terminal.complain(warning)
    sources = Sources()
    comments: defaultdict[str, list[str]] = defaultdict(list)
    for finding in sorted(entry.finding for entry in merger.entries.values()):
        comments[_pattern(finding)].append(f"{sources.location(finding.site)}: {finding.message}")
        if finding.site.function in ("", *_ENTRY_POINTS):
            comments[_pattern(finding)].append("Broad: this may hide other findings of the rule. A baseline would not.")
    blocks = (
        "".join(f"# {printable(comment)}\n" for comment in dict.fromkeys(comments[pattern])) + pattern + "\n"
        for pattern in sorted(comments)
    )
    write_output(arguments.output, "\n".join(blocks))
    return 0


def _pattern(finding: Finding) -> str:
    site = finding.site
    if site.function and not (site.function in _ENTRY_POINTS and site.file):
        where = f"function:{_literal(site.function)}"
    elif site.file:
        where = f"file:{_literal(os.path.basename(site.file))}"
    elif site.module:
        where = f"module:{_literal(os.path.basename(site.module))}"
    else:
        where = "*"
    return f"{printable(finding.rule)}:{where}"


def _literal(name: str) -> str:
    """A glob for this name. What a line cannot hold, or the log could not spell, becomes a wildcard."""
    pattern = "".join(c if c.isprintable() and c not in "\\\ufffd" else "*" for c in glob.escape(name))
    pattern = pattern.replace(" #", " [#]")
    return f"*{pattern.strip(' :')}*" if pattern != pattern.strip(" :") else pattern
