"""clsan suppress: writes a suppression for each finding in the logs."""

import glob
import os
import re
import textwrap
from collections import defaultdict
from types import SimpleNamespace

from clsan import logs, options, terminal
from clsan.files import write_output
from clsan.findings import Finding
from clsan.sources import Sources
from clsan.suppressions import Suppressions
from clsan.symbols import merge_with_symbols
from clsan.wording import printable

# Nearly every stack passes through an entry point, and lambdas and tests may have no name of their own.
_VAGUE_NAMES = ("", "main", "<module>", "operator()", "<lambda>", "TestBody")
_MAX_NAME_CHARACTERS = 60
_MAX_MESSAGE_CHARACTERS = 80


def main(arguments: SimpleNamespace) -> int:
    given = options.read("", options.of_flags(arguments))
    paths = logs.find(arguments.logs)
    merger = merge_with_symbols(paths, Suppressions(given.suppressions), given.wrappers, arguments.debug_dir)
    for warning in merger.warnings:
        terminal.complain(warning)
    sources = Sources()
    comments: defaultdict[str, list[str]] = defaultdict(list)
    for finding in sorted(entry.finding for entry in merger.entries()):
        message = textwrap.shorten(finding.message, _MAX_MESSAGE_CHARACTERS, placeholder=" ...")
        comments[_pattern(finding)].append(f"{sources.location(finding.place)}: {message}")
        if finding.place.function in _VAGUE_NAMES and not finding.place.line:
            comments[_pattern(finding)].append("Broad: this may hide other findings of the rule. A baseline would not.")
    blocks = (
        "".join(f"# {printable(comment)}\n" for comment in dict.fromkeys(comments[pattern])) + pattern + "\n"
        for pattern in sorted(comments)
    )
    write_output(arguments.output, "\n".join(blocks))
    return 0


def _pattern(finding: Finding) -> str:
    place = finding.place
    if place.function and not (place.function in _VAGUE_NAMES and place.file):
        where = f"function:{_shortened(place.function)}"
    elif place.file:
        where = f"file:{_literal(os.path.basename(place.file))}" + (f":{place.line}" if place.line else "")
    elif place.module:
        where = f"module:{_literal(os.path.basename(place.module))}"
    else:
        where = "*"
    return f"{printable(finding.rule)}:{where}"


def _shortened(function: str) -> str:
    """A glob for the function. In a long name, the arguments of templates become wildcards."""
    if len(function) <= _MAX_NAME_CHARACTERS:
        return _literal(function)
    # An unprintable character stands for each list, innermost first, until _literal makes it a wildcard.
    count = 1
    while count:
        function, count = re.subn(r"<[^<>]*>", "\1", function)
    return _literal(function.replace("\1", "<\1>"))


def _literal(name: str) -> str:
    """A glob for this name. What a line cannot hold, or the log could not spell, becomes a wildcard."""
    name = re.sub("\0.*", "\0", name, flags=re.DOTALL)  # for the matcher, a name ends there
    pattern = "".join(c if c.isprintable() and c not in "\\\ufffd" else "*" for c in glob.escape(name))
    pattern = pattern.replace(" #", " [#]")
    return f"*{pattern.strip(' :')}*" if pattern != pattern.strip(" :") else pattern
