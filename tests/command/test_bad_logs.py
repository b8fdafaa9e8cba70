"""Damaged, foreign and oversized logs."""

import json
from pathlib import Path

import pytest
from harness import clsan, json_report, refusal
from sample_logs import finding, start, summary, write, write_complete


@pytest.mark.parametrize("tail", [b'{"type": "finding", "mess', b'{"message": "\xc3', b'{"id": 2,\n', b"\0" * 100])
def test_a_cut_off_log_yields_its_whole_records(tail: bytes) -> None:
    log = write("logs/a.jsonl", start(), finding())
    log.write_bytes(log.read_bytes() + tail)
    result = clsan("report", "logs", status=66)
    assert "logs/a.jsonl:3: the last record is cut off" in result.stderr
    assert "incomplete: 1 log with no summary" in result.stdout


def test_an_empty_log_is_a_warning() -> None:
    write("logs/a.jsonl")
    write_complete("logs/b.jsonl")
    assert "logs/a.jsonl: the log is empty" in clsan("report", "logs").stderr


def test_only_empty_logs_are_no_pass() -> None:
    write("logs/a.jsonl")
    assert "no OpenCL call was seen" in clsan("report", "logs", status=67).stderr


def test_folders_without_logs() -> None:
    Path("empty").mkdir()
    assert "empty: no logs (*.jsonl) in this folder" in refusal("report", "empty")
    assert "absent: cannot read the log folder: No such file" in refusal("report", "absent")


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (start(format=2), "the log has format 2, newer than this clsan's 1"),
        (start(format=None), "not a clsan log"),
        ({"prompt": "other data"}, "not a clsan log"),
    ],
)
def test_a_foreign_or_newer_log(first: dict[str, object], message: str) -> None:
    write("logs/a.jsonl", first)
    assert f"logs/a.jsonl:1: {message}" in refusal("report", "logs")


BAD_RECORDS = {
    "not valid JSON": "{oops",
    "expected a JSON object": "[1]",
    "JSON is nested deeper than the limit of 256": "[" * 1_000_000,
    "the record is larger than the limit of 16 MiB": " " * (17 << 20),
    "'severity' must be error, warning or note": json.dumps(finding(severity="fatal")),
    "a finding needs a 'rule'": json.dumps(finding(rule=None)),
    "'message' must be a string": json.dumps(finding(message=[])),
    "'stack' must be a list of objects": json.dumps(finding(stack=[1])),
    "'line' must be a whole number": json.dumps(finding(stack=[{"line": "7"}])),
    "the fields of a frame must be": json.dumps(finding(stack=[{"file": []}])),
    "'calls' must be a whole number": json.dumps(summary(calls=-1)),
}


@pytest.mark.parametrize("message", BAD_RECORDS)
def test_a_bad_record_is_named_with_file_line_and_cause(message: str) -> None:
    log = write("logs/a.jsonl", start())
    log.write_text(f"{log.read_text()}{BAD_RECORDS[message]}\n{json.dumps(summary())}\n")
    assert f"logs/a.jsonl:2: {message}" in refusal("report", "logs")


def test_unknown_records_and_fields_and_brackets_in_strings_are_fine() -> None:
    write_complete("logs/a.jsonl", {"type": "future"}, finding(message='\\"[' * 1000, future=[[{}]] * 300))
    assert len(json_report("logs")["findings"]) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_log_in_utf16(encoding: str) -> None:
    log = write_complete("logs/a.jsonl", finding())
    log.write_text(log.read_text(), encoding=encoding)
    assert "logs/a.jsonl:1: the log is not UTF-8" in refusal("report", "logs")


def test_a_report_in_place_of_a_log() -> None:
    write_complete("logs/a.jsonl")
    clsan("report", "logs", "--format=json", "-o", "report.json")
    assert "report.json:1: not a clsan log; a JSON report goes after --baseline" in refusal("report", "report.json")


def test_a_log_that_went_through_windows_or_cat() -> None:
    lines = write_complete("logs/a.jsonl", finding()).read_text()
    Path("logs/a.jsonl").write_text("\ufeff" + lines + "\n\ufeff" + lines, newline="\r\n", encoding="utf-8")
    report = json_report("logs")
    assert (report["checked"]["processes"], report["findings"][0]["count"], report["warnings"]) == (2, 2, [])
