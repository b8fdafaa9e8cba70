"""Merging logs, and the text, JSON and JUnit reports."""

import json
import os
import pty
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import CLSAN, clsan, json_report, refusal, site
from sample_logs import finding, frame, start, summary, write, write_complete, write_hostile


def write_source(path: str) -> None:
    Path(path).parent.mkdir(parents=True)
    Path(path).write_text("".join(f"\tstatement_{number}();\n" for number in range(1, 60)))


def test_shards_merge_into_one_entry_with_counts_tests_and_commands() -> None:
    write("shards/1/a.jsonl", start(run="r1"), finding(label="first"), summary(repeats={"1": 5}))
    elsewhere = finding(file="/other/checkout/src/decode.cpp", label="second")
    write("shards/2/a.jsonl", start(run="r2", argv=["./other"]), elsewhere, summary(devices=["Other GPU"]))
    report = json_report("shards", "shards/1")
    (entry,) = report["findings"]
    assert entry["count"] == 6
    assert entry["seen_in"] == [
        {"test": "first", "command": "./decode 'a b'"},
        {"test": "second", "command": "./other"},
    ]
    checked = report["checked"]
    assert (checked["runs"], checked["calls"], checked["devices"]) == (2, 20, ["Other GPU", "Sample GPU"])


def test_findings_on_different_lines_stay_apart_under_one_fingerprint() -> None:
    write_complete("logs/a.jsonl", finding(line=50), finding(line=41))
    first, second = json_report("logs")["findings"]
    assert (site(first)["line"], site(second)["line"]) == (41, 50)
    assert first["fingerprint"] == second["fingerprint"]


def test_the_worst_severity_stands_for_a_finding() -> None:
    write_complete("logs/a.jsonl", finding(severity="warning"), finding(), finding(severity="warning"))
    assert [entry["severity"] for entry in json_report("logs")["findings"]] == ["error"]


def test_json_does_not_depend_on_the_order_of_logs() -> None:
    findings = [finding(f"f{n % 3}", message=f"byte {n}", label=f"test {n}") for n in range(40)]
    write_complete("one/a.jsonl", *findings)
    write_complete("two/a.jsonl", *reversed(findings))
    assert json_report("one") == json_report("two")


def peak_kib_of_report(folder: str) -> int:
    command = [str(CLSAN), "report", folder, "--fail-on=never", "--format=json", "-o", "report.json"]
    _, status, usage = os.wait4(os.posix_spawn(CLSAN, command, os.environ), 0)
    assert status == 0
    return usage.ru_maxrss


def test_memory_follows_the_distinct_findings() -> None:
    for log in range(1000):
        findings = [finding(f"f{n}", label=f"test {log}.{n}", message=f"byte {log}") for n in range(100)]
        write_complete(f"logs/{'few' if log < 20 else 'rest'}/{log}.jsonl", *findings)
    few = peak_kib_of_report("logs/few")
    assert peak_kib_of_report("logs") < few + 8 * 1024
    assert [entry["count"] for entry in json.loads(Path("report.json").read_text())["findings"]] == [1000] * 100


def test_text_shows_both_sides_with_their_source_lines() -> None:
    write_source("my checkout/src/decode.cpp")
    gaps = {
        "watching": [{"name": "watchpoints", "in_use": False, "detail": "denied"}],
        "unwatched": [{"reason": "too small", "count": 3, "remedy": "allow watchpoints"}],
        "unmodelled": ["clMemFreeINTEL"],
    }
    write("logs/a.jsonl", start(), finding(label="Decode.Small", missing="a wait"), summary(**gaps))
    assert clsan("report", "logs", "--source-root", "my checkout", status=66).stdout.splitlines() == [
        "clsan: error: use-after-unmap: load from byte 400 of a map that was already unmapped",
        "    #0 memcpy    (libc.so.6+0x1000)",
        "    #1 checksum  src/decode.cpp:41",
        "        41 | statement_41();",
        "    #2 main      /ci/src/main.cpp:12",
        "  unmapped by clEnqueueUnmapMemObject:",
        "    #0 fetch     src/decode.cpp:33",
        "        33 | statement_33();",
        "  missing: a wait",
        "  seen 1 time:",
        "    test Decode.Small: ./decode 'a b'",
        "  fix: finish with the data before the unmap    more: clsan explain use-after-unmap",
        "",
        "clsan: 1 error",
        "  checked 10 OpenCL calls in 1 process on Sample GPU",
        "  not in use: watchpoints: denied",
        "  unwatched (3): too small; allow watchpoints",
        "  not modelled: clMemFreeINTEL",
    ]


def test_text_shortens_a_long_chain_of_callers_and_json_keeps_it() -> None:
    stack = [frame(f"level_{depth}", "a.py", 1, site=depth == 2) for depth in range(30)]
    write_complete("logs/a.jsonl", finding(stack=stack, related=[]))
    assert "level_9  a.py:1\n    and 20 more frames\n" in clsan("report", "logs", status=66).stdout
    assert len(json_report("logs")["findings"][0]["stack"]) == 30


def test_paths_are_relative_to_the_checkout_around_the_current_folder(tmp_path: Path) -> None:
    write_source("src/decode.cpp")
    Path(".git").mkdir()
    write_complete("build/logs/a.jsonl", finding(file=f"{tmp_path}/build/../src/decode.cpp"))
    assert "checksum  src/decode.cpp:41" in clsan("report", "logs", cwd="build", status=66).stdout


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True)])
def test_colour_on_a_terminal(variables: dict[str, str], coloured: bool) -> None:
    write_complete("logs/a.jsonl", finding())
    screen, terminal = pty.openpty()
    result = subprocess.run([CLSAN, "report", "logs"], stdout=terminal, env={"TERM": "xterm"} | variables, check=False)
    assert result.returncode == 66
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured


def test_a_hang_is_shown() -> None:
    write("logs/a.jsonl", start(), finding() | {"type": "hang", "message": "clFinish waits for an unset user event"})
    text = clsan("report", "logs").stdout
    assert "hang: clFinish waits for an unset user event" in text
    assert "decode.cpp:41" in text


def test_junit_fails_only_what_fails_the_run() -> None:
    write_complete("logs/a.jsonl", finding(label="Decode.Small"), finding("other", severity="warning"))
    clsan("report", "logs", "--format=junit", "-o", "junit.xml", status=66)
    suite = ElementTree.parse("junit.xml").getroot()[0]
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["failure", "skipped", "system-out"]
    assert "Decode.Small" in suite[0].findtext("failure", "")
    assert "checked 10 OpenCL calls" in suite[2].findtext("system-out", "")


@pytest.mark.parametrize("form", ["text", "json", "sarif", "junit", "html"])
def test_names_from_the_program_stay_text(form: str) -> None:
    write_hostile(os.fsdecode(b"logs/\xff.jsonl"))
    clsan("report", "logs", f"--format={form}", "-o", "out", status=66)
    document = Path("out").read_bytes().decode()
    assert document.replace("\n", "").isprintable()
    assert "alert(1)" in document
    if form in ("json", "sarif"):
        json.dumps(json.loads(document), ensure_ascii=False).encode()
    if form == "junit":
        assert ElementTree.fromstring(document).find(".//script") is None


def test_unusable_paths_are_named() -> None:
    write_complete("logs/a.jsonl")
    assert "cannot write absent/out: No such file" in refusal("report", "logs", "-o", "absent/out")
    assert "--source-root absent: no such folder" in refusal("report", "logs", "--source-root=absent")
    assert "--debug-dir absent: no such folder" in refusal("report", "logs", "--debug-dir=absent")
