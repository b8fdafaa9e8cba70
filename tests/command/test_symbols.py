"""Lines in programs of several files."""

from pathlib import Path

from harness import PROGRAMS, clsan, json_report, marked_line, site


def test_a_template_after_an_inline_function_of_two_files_has_its_line(two_units: Path) -> None:
    clsan("run", "--log-dir=logs", "--", two_units, status=66)
    frame = site(json_report("logs")["findings"][0])
    assert (frame["function"], frame["line"]) == ("brightest<int>", marked_line(PROGRAMS / "two_units_first.cpp"))
