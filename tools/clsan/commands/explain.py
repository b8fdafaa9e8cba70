"""clsan explain: one rule, the list of rules, or the manual's page on them."""

import os
import textwrap
from types import SimpleNamespace

from clsan import layout, rules, terminal
from clsan.errors import UserError, unknown
from clsan.rules import Rule
from clsan.terminal import Style

_PAGE_OPENING = """\
<!-- Generated from docs/rules/ by: build/bin/clsan explain --markdown > docs/rules.md -->

# Rules

`clsan explain RULE` prints the same text. The examples share [example.h](rules/example.h), and the tests run them.

An *error* is certain. A *warning* rests on a guess or is a portability hazard. A *note* is advice. A command is
*pending* until the program has synchronised with it, however long ago the driver finished it.

| Rule | Severity | Condition |
|---|---|---|"""


def main(arguments: SimpleNamespace) -> int:
    known = rules.all_rules()
    if arguments.rule is not None and arguments.rule not in known:
        raise UserError(unknown("rule", arguments.rule, known))
    rule = known.get(arguments.rule)
    style = terminal.style_for(terminal.STDOUT)
    if arguments.markdown:
        text = _page_section(rule) if rule else _page(list(known.values()))
    else:
        text = _description(rule, style) if rule else _listing(list(known.values()), style)
    terminal.write(terminal.STDOUT, text + "\n")
    return 0


def _listing(listed: list[Rule], style: Style) -> str:
    items = [f"{style(rule.name, 'strong')} ({rule.severity})\n{_indented(rule.summary)}" for rule in listed]
    return "\n".join([*items, "", "more: clsan explain RULE"])


def _description(rule: Rule, style: Style) -> str:
    parts = [f"{style(rule.name, 'strong')} ({rule.severity})\n{_indented(rule.summary)}"]
    parts += [f"{style(heading, 'strong')}\n{_indented(body)}" for heading, body in rule.sections.items()]
    parts.append(f"{style('Wrong', 'error')}\n{textwrap.indent(rule.wrong, '    ')}")
    parts.append(f"{style('Right', 'good')}\n{textwrap.indent(rule.right, '    ')}")
    parts.append(f"Both programs are in {os.path.join(layout.RULES, rule.name)}.")
    return "\n\n".join(parts)


def _indented(markdown: str) -> str:
    def refilled(block: str) -> str:
        if block.startswith(("- ", "1. ", "```", "|")):
            return block
        return textwrap.fill(block, 96, break_on_hyphens=False)

    return textwrap.indent("\n\n".join(map(refilled, markdown.split("\n\n"))), "    ")


def _page(listed: list[Rule]) -> str:
    rows = [f"| [`{rule.name}`](#{rule.name}) | {rule.severity} | {rule.summary} |" for rule in listed]
    return "\n\n".join(["\n".join([_PAGE_OPENING, *rows]), *map(_page_section, listed)])


def _page_section(rule: Rule) -> str:
    return f"## {rule.name}\n\n{rules.markdown(rule)}"
