"""The scenarios, as their source declares them."""

import re
import signal
from dataclasses import dataclass, field
from pathlib import Path

from harness import paths
from harness.expectations import Expectation, read_expectations

_DECLARATION = re.compile(r"^SCENARIO(?:_WITHOUT_DEVICE)?\((\w+)((?:, \w+)*)\) \{", re.MULTILINE)
_SHARED_MARKS = re.compile(r"^// Marks for (.*):\n(?:.+\n)+", re.MULTILINE)
_PRIVATE = ("heap", "interior", "global", "pages", "private_file")
_UNPINNED = (*_PRIVATE, "shared_file")
_MEMORY_KINDS = {
    "unshared": (*_PRIVATE, "stack"),
    "unpinned": _UNPINNED,
    "off_stack": (*_UNPINNED, "pinned"),
    "anywhere": (*_UNPINNED, "pinned", "stack"),
}
_DEATHS = {"dies_of_SIGSEGV": signal.SIGSEGV, "dies_of_SIGKILL": signal.SIGKILL}
# The variables for the tags of this name.
EXTENDED = {"OPENCL_LAYERS": paths.PROGRAMS / "libextending_layer.so"}
_TAGS = {
    *_MEMORY_KINDS,
    *_DEATHS,
    "also_extended",
    "also_old_kernel",
    "driven",
    "extended",
    "guard_host_ptr",
    "kernels",
    "may_crash",
    "no_summary",
    "pocl_only",
    "same_output",
    "stepping",
}


@dataclass
class Scenario:
    source: Path
    name: str
    tags: set[str]
    lines: range
    expectations: list[Expectation] = field(default_factory=list)

    @property
    def command(self) -> tuple[Path, str]:
        return paths.PROGRAMS / "scenarios", self.name

    @property
    def memory_kinds(self) -> tuple[str, ...]:
        return next((kinds for tag, kinds in _MEMORY_KINDS.items() if tag in self.tags), ())

    @property
    def fatal_signal(self) -> int | None:
        return next((number for tag, number in _DEATHS.items() if tag in self.tags), None)

    @property
    def is_correct(self) -> bool:
        return all(expectation.optional for expectation in self.expectations)


def _shared_marks(text: str) -> dict[int, list[str]]:
    """The scenarios that own each line from a `// Marks for` comment to the next empty line."""
    owners = {}
    for paragraph in _SHARED_MARKS.finditer(text):
        first = text.count("\n", 0, paragraph.start()) + 1
        owners |= dict.fromkeys(range(first, first + paragraph[0].count("\n")), paragraph[1].split(", "))
    return owners


def _read(source: Path) -> list[Scenario]:
    text = source.read_text()
    declarations = list(_DECLARATION.finditer(text))
    assert len(declarations) == text.count("\nSCENARIO"), f"{source} has a declaration that is not on one line"
    starts = [text.count("\n", 0, position) + 1 for position in [*(each.start() for each in declarations), len(text)]]
    found = {}
    for index, declaration in enumerate(declarations):
        name, tags = declaration[1], set(declaration[2].split(", ")[1:])
        assert tags <= _TAGS, f"{name} has unknown tags: {tags - _TAGS}"
        found[name] = Scenario(source, name, tags, range(starts[index], starts[index + 1]))
    shared = _shared_marks(text)
    for expectation in read_expectations(source):
        owners = [expectation.scenario] if expectation.scenario else shared.get(expectation.line)
        for owner in owners or [next(each.name for each in found.values() if expectation.line in each.lines)]:
            found[owner].expectations.append(expectation)
    return list(found.values())


_ALL = [scenario for source in sorted((paths.SOURCES / "scenarios").glob("*.cpp")) for scenario in _read(source)]
SCENARIOS = {scenario.name: scenario for scenario in _ALL}
assert len(SCENARIOS) == len(_ALL), "two scenarios share a name"
