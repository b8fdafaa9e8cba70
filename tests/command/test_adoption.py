"""Suppressions and baselines."""

from pathlib import Path

import pytest
from harness import clsan, json_report, refusal, site
from sample_logs import finding, logging_program, start, summary, write, write_complete, write_hostile


def suppressing(text: str) -> str:
    Path("knöwn bugs.supp").write_bytes(text.encode(errors="surrogateescape"))
    return "--suppressions=knöwn bugs.supp"


def save_baseline(*findings: dict[str, object]) -> str:
    write_complete("old/a.jsonl", *findings)
    clsan("report", "old", "--format=json", "--fail-on=never", "-o", "baseline.json")
    return "--baseline=baseline.json"


@pytest.mark.parametrize(
    ("line", "matches"),
    [
        ("use-after-unmap:checksum", True),
        ("use-after-unmap:check", False),
        ("map-overlap:checksum", False),
        ("*:check*", True),
        ("*:function:fetch", True),
        ("*:file:fetch", False),
        ("*:file:src/decode.cpp", True),
        ("*:file:rc/decode.cpp", False),
        ("*:main.cpp", True),
        ("*:module:libc.so.?", True),
        ("*:file::open", False),
        ("*:function:[^t]hecksum", True),
        ("*:function:[^c]hecksum", False),
        ("*:file:decode.cpp:41", True),
        ("*:file:decode.cpp:42", False),
        ("*:checksum  # until the rewrite", True),
        ("*:checksum#1", False),
        ("# why\r*:checksum\r", True),
        ("\ufeff# why\r\n\r\n  use-after-unmap : function: checksum \t\r\n", True),
    ],
)
def test_what_a_suppression_matches(line: str, matches: bool) -> None:
    write_complete("logs/a.jsonl", finding())
    clsan("report", "logs", suppressing(line), status=0 if matches else 66)


def test_a_suppressed_finding_does_not_hide_its_twin_from_another_caller() -> None:
    from_vendor = finding()
    from_vendor["stack"][2]["function"] = "vendor_code"
    write_complete("logs/a.jsonl", from_vendor, finding())
    assert [entry["count"] for entry in json_report("logs", suppressing("*:vendor_code"))["findings"]] == [1]


def test_hits_add_to_the_librarys_and_unused_lines_are_named() -> None:
    by_library = [{"file": "/ci/knöwn bugs.supp", "line": 2, "pattern": "*:legacy", "hits": 7}]
    write("logs/a.jsonl", start(), finding(), summary(repeats={"1": 3}, suppressions=by_library))
    text = clsan("report", "logs", suppressing("*:checksum\n*:legacy\n*:gone\n")).stdout
    assert text.splitlines()[:4] == [
        "clsan: no findings; 10 suppressed",
        "  suppressed 3 times: knöwn bugs.supp:1: *:checksum",
        "  suppressed 7 times: knöwn bugs.supp:2: *:legacy",
        "  unused suppression: knöwn bugs.supp:3: *:gone",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("checksum", "expected RULE:GLOB"),
        ("use-after-unmapp:x", "unknown rule 'use-after-unmapp'; did you mean 'use-after-unmap'?"),
        ("*:function:", "the glob is empty"),
        ("*:caf\udce9", "the suppression file is not UTF-8"),
    ],
)
def test_a_bad_suppression_line(line: str, message: str) -> None:
    write_complete("logs/a.jsonl")
    assert f"knöwn bugs.supp:2: {message}" in refusal("report", "logs", suppressing(f"# first\n{line}\n"))


def test_generated_suppressions_cover_their_findings_and_no_other() -> None:
    stripped = finding(stack=[{"module": "/opt/libold.so", "offset": 1, "site": True}], related=[])
    write_complete("logs/a.jsonl", finding("Grid::operator[]"), finding("scale<int*>"), stripped)
    write_hostile("logs/b.jsonl")
    clsan("suppress", "logs", "-o", "generated")
    assert sum(line.startswith("use-after-unmap:") for line in Path("generated").read_text().splitlines()) == 4
    assert clsan("suppress", "logs", "--suppressions=generated").stdout == ""
    write_complete("logs/c.jsonl", finding("scale<int const*>"))
    (left,) = json_report("logs", "--suppressions=generated")["findings"]
    assert site(left)["function"] == "scale<int const*>"


def test_generated_suppressions_are_short_and_narrow() -> None:
    long_name = "grid::Solver<" + "std::vector<float, std::allocator<float> >, " * 9 + "3>::step<true>"
    write_complete("logs/a.jsonl", finding(long_name, message="word " * 99), finding("main", 7, related=[]))
    clsan("suppress", "logs", "-o", "generated")
    lines = Path("generated").read_text().splitlines()
    assert max(map(len, lines)) <= 120
    assert [line for line in lines if line.startswith("use")] == [
        "use-after-unmap:file:decode.cpp:7",
        "use-after-unmap:function:grid::Solver<*>::step<*>",
    ]
    clsan("report", "logs", "--suppressions=generated")


def test_a_baseline_excuses_moved_findings_and_lists_fixed_ones() -> None:
    baseline = save_baseline(finding("stays", 41), finding("goes", 60))
    write_complete("logs/a.jsonl", finding("stays", 45))
    assert clsan("report", "logs", baseline).stdout.splitlines()[:3] == [
        "clsan: no new findings; 1 in the baseline; 1 fixed",
        "  known: use-after-unmap at /ci/src/decode.cpp:45 in stays",
        "  fixed: use-after-unmap at /ci/src/decode.cpp:60 in goes",
    ]


def test_a_suppressed_finding_is_not_called_fixed() -> None:
    baseline = save_baseline(finding("stays"))
    write_complete("logs/a.jsonl", finding("stays"))
    report = clsan("report", "logs", baseline, suppressing("*:stays")).stdout
    assert report.startswith("clsan: no new findings; 1 suppressed\n")


def test_a_second_bug_in_a_known_function_is_new() -> None:
    baseline = save_baseline(finding(line=41))
    write_complete("logs/a.jsonl", finding(line=38), finding(line=41))
    report = json_report("logs", baseline)
    assert [(site(entry)["line"], entry["baseline"]) for entry in report["findings"]] == [(38, "new"), (41, "known")]
    clsan("report", "logs", baseline, status=66)


def test_run_takes_both() -> None:
    clsan("run", save_baseline(finding("has_error")), "--", *logging_program("error"))
    clsan("run", save_baseline(finding("other")), "--", *logging_program("error"), status=66)
    clsan("run", suppressing("*:has_error"), "--", *logging_program("error"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"findings": [\n<<<<<<< HEAD', "baseline.json:3: not valid JSON"),
        ('{"version": "2.1.0"}', "it has no 'findings'; a baseline is the output of clsan report --format json"),
        ('{"format": 2, "findings": []}', "it has format 2, newer than"),
        ('{"findings": [{}]}', "finding 1: a finding needs a 'rule'"),
        ("[" * 1000, "nested deeper"),
    ],
)
def test_a_bad_baseline(text: str, message: str) -> None:
    write_complete("logs/a.jsonl")
    Path("baseline.json").write_text(text)
    assert message in refusal("report", "logs", "--baseline=baseline.json")
