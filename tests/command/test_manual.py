"""`clsan explain`, and that the manual is current."""

import re

import pytest
from harness import BUILD_DIR, SOURCE_DIR, clsan, execute, refusal

RULES = sorted(about.parent.name for about in SOURCE_DIR.glob("docs/rules/*/about.md"))


def test_explain_lists_every_rule() -> None:
    assert re.findall(r"^([\w-]+) \(", clsan("explain").stdout, re.MULTILINE) == RULES


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_all_its_parts(rule: str) -> None:
    headings = [line for line in clsan("explain", rule).stdout.splitlines() if line[:1].strip()]
    assert headings[1:7] == ["What is wrong", "Why it may seem to work", "Fix", "Specification", "Wrong", "Right"]


def test_a_misspelt_rule_gets_the_nearest() -> None:
    assert "did you mean 'map-not-ready'?" in refusal("explain", "map_not_redy")


def test_the_rules_page_is_current() -> None:
    page = (SOURCE_DIR / "docs/rules.md").read_text(encoding="utf-8")
    assert page == clsan("explain", "--markdown").stdout, "run: build/bin/clsan explain --markdown > docs/rules.md"


def test_the_man_page_renders_and_has_every_command_and_flag() -> None:
    page = execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD_DIR / "share/man/man1/clsan.1")
    assert page.stderr == ""
    commands = re.findall(r"^    (\w+) ", clsan("--help").stdout, re.MULTILINE)
    assert "run" in commands
    for command in commands:
        assert f"clsan {command}" in page.stdout
        for flag in re.findall(r"--[\w-]+", clsan(command, "--help").stdout):
            assert flag in page.stdout
