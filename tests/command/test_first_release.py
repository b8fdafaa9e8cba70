"""What release 0.1.0 wrote about programs/player.cpp and programs/two_units_*.cpp keeps its meaning."""

import json
from pathlib import Path

import pytest
from harness import clsan, json_report

WRITTEN = Path(__file__).with_name("first_release")
LOGS = WRITTEN / "logs"
BASELINE = WRITTEN / "baseline.json"
SUPPRESSIONS = WRITTEN / "clsan.supp"


@pytest.fixture
def same_programs(player: Path, two_units: Path) -> list[str]:
    return ["--", "sh", "-c", f"{player} video audio seek; {two_units}"]


def test_its_logs_open_whole() -> None:
    old, new = json.loads(BASELINE.read_text()), json_report(LOGS)
    assert only_fields_of(old, new) == old | {"failed": False}


def only_fields_of(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: only_fields_of(old[name], new[name]) for name in old}
    if isinstance(old, list) and isinstance(new, list):
        return [only_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("form", ["text", "sarif", "junit", "html"])
def test_its_logs_open_in_every_format(form: str) -> None:
    document = clsan("report", LOGS, f"--format={form}", status=66).stdout
    assert all(finding["message"] in document for finding in json.loads(BASELINE.read_text())["findings"])


def test_its_baseline_excuses_its_logs() -> None:
    assert "clsan: no new findings; 3 in the baseline\n" in clsan("report", LOGS, "--baseline", BASELINE).stdout


def test_its_baseline_excuses_the_same_programs(same_programs: list[str]) -> None:
    errors = clsan("run", "--baseline", BASELINE, *same_programs).stderr
    assert "clsan: no new findings" in errors
    assert "fixed" not in errors


def test_its_baseline_hides_no_caller_that_it_did_not_count(player: Path) -> None:
    baseline = WRITTEN / "baseline-of-video.json"
    clsan("run", "--baseline", baseline, "--", player, "video", "video")
    errors = clsan("run", "--baseline", baseline, "--", player, "audio", "video", status=66).stderr
    assert ("play_audio" in errors, "play_video" in errors) == (True, False)


def test_its_logs_count_as_having_commands() -> None:
    clsan("report", LOGS, "--require-commands", "--fail-on=never")


def test_its_suppressions_hide_the_same_findings(same_programs: list[str]) -> None:
    assert "clsan: no findings; 5 suppressed\n" in clsan("report", LOGS, "--suppressions", SUPPRESSIONS).stdout
    assert "clsan: no findings; 5 suppressed\n" in clsan("run", "--suppressions", SUPPRESSIONS, *same_programs).stderr


def test_fingerprints_are_the_same(player: Path) -> None:
    clsan("run", "--log-dir=logs", "--", player, "video", "audio", "seek", status=66)
    old = [finding for finding in json.loads(BASELINE.read_text())["findings"] if finding["rule"] != "use-after-unmap"]
    assert {found["fingerprint"] for found in json_report("logs")["findings"]} == {f["fingerprint"] for f in old}
