"""The texts and examples of the rules, from their one source in docs/rules."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from clsan import layout


class Rule(NamedTuple):
    name: str
    summary: str
    severity: str
    sections: dict[str, str]  # heading to Markdown, in reading order
    wrong: str
    right: str


@functools.cache
def all_rules() -> dict[str, Rule]:
    return {name: _read(Path(layout.RULES, name)) for name in layout.rule_names()}


def markdown(rule: Rule) -> str:
    parts = [rule.summary, f"**Severity:** {rule.severity}."]
    parts += [f"**{heading}.** {body}" for heading, body in rule.sections.items()]
    parts += [f"Wrong:\n\n```cpp\n{rule.wrong}\n```", f"Right:\n\n```cpp\n{rule.right}\n```"]
    return "\n\n".join(parts)


def _read(folder: Path) -> Rule:
    opening, *rest = re.split(r"^## (.*)\n", (folder / "about.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    sections = {heading: body.strip() for heading, body in zip(rest[::2], rest[1::2], strict=True)}
    return Rule(
        name=folder.name,
        summary=" ".join(opening.partition("\n")[2].split()),
        severity=sections.pop("Severity"),
        sections=sections,
        wrong=_example(folder / "wrong.cpp"),
        right=_example(folder / "right.cpp"),
    )


def _example(path: Path) -> str:
    return path.read_text(encoding="utf-8").replace('#include "../example.h"\n', "").strip()
