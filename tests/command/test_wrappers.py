"""Bugs behind the same wrappers are told apart by their callers."""

import json
from pathlib import Path
from typing import Any

import pytest
from harness import PROGRAMS, clsan, compile_program, execute, json_report, marked_line, place, refusal, site
from sample_logs import Record, finding, frame, write_complete

SOURCE = PROGRAMS / "player.cpp"
VIDEO, AUDIO = marked_line(SOURCE, "// video"), marked_line(SOURCE, "// audio")


def findings_of(*command: str | Path) -> Any:
    clsan("run", "--log-dir=logs", "--fail-on=never", *command)
    return json_report("logs")["findings"]


def baseline_of(*command: str | Path) -> str:
    clsan("run", "--log-dir=known", "--fail-on=never", *command)
    clsan("report", "known", "--format=json", "--fail-on=never", "-o", "baseline.json")
    return "--baseline=baseline.json"


def in_test(number: int, line: int = 41) -> Record:
    """Each of the two sides is a call from one test."""

    def stack(function: str, site_line: int, step: int) -> list[Record]:
        return [frame(function, "lib.cpp", site_line, site=True), frame(f"test_{number}", "t.cpp", 10 * number + step)]

    return finding(stack=stack("get", line, 2), related=[{"role": "read by", "stack": stack("fetch", 33, 1)}])


def test_two_bugs_are_two_findings_with_one_fingerprint(player: Path) -> None:
    video, audio = findings_of(player, "video", "audio", "video")
    assert [(place(found)["line"], found["count"]) for found in (video, audio)] == [(VIDEO, 2), (AUDIO, 1)]
    assert place(audio["related"][0])["line"] == AUDIO - 1
    assert (site(video), video["fingerprint"]) == (site(audio), audio["fingerprint"])


def test_two_lambdas_are_wrappers_like_any_other(player: Path) -> None:
    lines = [marked_line(SOURCE, f"// {track} track") for track in ("left", "right")]
    assert [place(found)["line"] for found in findings_of(player, "mix")] == lines


def test_a_baseline_whose_places_were_found_otherwise_still_excuses_its_finding() -> None:
    write_complete("logs/a.jsonl", in_test(1))
    baseline = json_report("logs")
    (old,) = baseline["findings"]
    for side in (old, *old["related"]):
        side["stack"][0]["place"] = side["stack"][1].pop("place")
    Path("baseline.json").write_text(json.dumps(baseline))
    assert [found["baseline"] for found in json_report("logs", "--baseline=baseline.json")["findings"]] == ["known"]


def test_a_moved_finding_is_known_although_its_wrapper_matches_only_a_whole_path() -> None:
    def called_from(line: int) -> Record:
        inside = frame("submit", "lib.cpp", 3, site=True, module="/opt/thin/libthin.so")
        return finding(stack=[inside, frame("user", "app.cpp", line)], related=[])

    wrapper = "--wrapper=module:/opt/thin/*"
    write_complete("known/a.jsonl", called_from(5))
    clsan("report", "known", wrapper, "--format=json", "-o", "baseline.json", status=66)
    write_complete("logs/a.jsonl", called_from(6))
    clsan("report", "logs", wrapper, "--baseline=baseline.json")


@pytest.mark.parametrize("form", ["text", "junit", "html"])
def test_reports_show_the_callers_line(form: str, player: Path) -> None:
    errors = clsan("run", "--log-dir=logs", "--", player, "audio", status=66).stderr
    assert f"read-not-ready at {SOURCE}:{AUDIO} in play_audio, through " in errors
    assert "show(sound.middle() / 2);" in clsan("report", "logs", f"--format={form}", status=66).stdout


def test_a_baseline_excuses_only_its_own_caller_and_keeps_quiet_about_it(player: Path) -> None:
    baseline = baseline_of(player, "video")
    errors = clsan("run", baseline, "--", player, "video").stderr
    assert errors.startswith("clsan: no new findings; 1 in the baseline\n")
    errors = clsan("run", baseline, "--", player, "video", "audio", status=66).stderr
    assert (errors.count("clsan: error: read-not-ready"), "play_video" in errors) == (1, False)
    assert "1 new error; 1 fixed" in clsan("run", baseline, "--", player, "audio", status=66).stderr


def test_a_generated_suppression_hides_only_its_own_caller(player: Path) -> None:
    findings_of(player, "video")
    clsan("suppress", "logs", "-o", "known")
    assert Path("known").read_text().endswith("\nread-not-ready:function:play_video\n")
    clsan("run", "--suppressions=known", "--", player, "video")
    clsan("run", "--suppressions=known", "--", player, "video", "audio", status=66)


def test_a_stripped_program_keeps_both_for_later_symbols(player: Path) -> None:
    execute("strip", player, "-o", "stripped")
    assert len(findings_of("./stripped", "video", "audio")) == 2
    assert [place(found)["line"] for found in json_report("logs", "--debug-dir", player.parent)["findings"]] == [
        VIDEO,
        AUDIO,
    ]


@pytest.mark.parametrize(("glob", "count"), [("function:Samples::*", 2), ("file:samples.h", 2), ("other", 1)])
def test_a_marked_wrapper_splits_findings_that_have_one_side(glob: str, count: int, player: Path) -> None:
    assert len(findings_of(f"--wrapper={glob}", player, "seek")) == count


def test_a_module_can_be_a_wrapper_and_a_baseline_follows_the_marks() -> None:
    def called_from(line: int) -> Record:
        inside = frame("submit", "lib.cpp", 3, site=True, module="/lib/libthin.so")
        return finding(stack=[inside, frame("user", "app.cpp", line)], related=[])

    write_complete("known/a.jsonl", called_from(5))
    clsan("report", "known", "--format=json", "-o", "baseline.json", status=66)
    write_complete("logs/a.jsonl", called_from(5), called_from(6))
    assert len(json_report("logs")["findings"]) == 1
    report = json_report("logs", "--wrapper=module:libthin.so", "--baseline=baseline.json")
    assert [(place(found)["line"], found["baseline"]) for found in report["findings"]] == [(5, "known"), (6, "new")]
    assert "option 'wrapper' must be a glob" in refusal("report", "logs", "--wrapper=module:")


@pytest.mark.parametrize(("flags", "function"), [([], "preview"), (["-DIN_THE_TESTS"], "Samples::middle")])
def test_a_bug_that_500_tests_reach_is_one_entry(flags: list[str], function: str) -> None:
    tests = "".join(f"NEW_TEST(Number{number})\n" for number in range(500))
    Path("tests.cpp").write_text(f'#include "many_tests.h"\n{tests}')
    libraries = ["-Wl,--whole-archive", "-lgtest_main", "-lgtest", "-Wl,--no-whole-archive"]
    program = compile_program(Path("tests.cpp"), "tests", "-g1", f"-I{PROGRAMS}", *flags, *libraries)
    errors = clsan("run", "--log-dir=logs", "--", program, status=66).stderr
    assert errors.count("clsan: error: ") <= 4
    assert "frames of the test runner" in errors
    assert "testing::" not in errors
    (entry,) = [found for found in json_report("logs")["findings"] if found["rule"] == "read-not-ready"]
    assert (place(entry)["function"], entry["count"]) == (function, 500)


@pytest.mark.parametrize(("programs", "entries"), [(1, 20), (20, 1)])
def test_many_programs_count_as_tests_and_one_does_not(programs: int, entries: int) -> None:
    findings = [in_test(number) for number in range(20)]
    for number, found in enumerate(findings):
        for side in (found, *found["related"]):
            side["stack"][1] |= {"function": "main", "file": f"check_{number % programs}.cpp"}
    write_complete("logs/a.jsonl", *findings)
    assert len(json_report("logs")["findings"]) == entries


def test_a_few_tests_are_blamed_and_many_are_not() -> None:
    write_complete("few/a.jsonl", *map(in_test, range(3)))
    assert [place(entry)["function"] for entry in json_report("few")["findings"]] == ["test_0", "test_1", "test_2"]
    for number in range(20):
        write_complete(f"many/{number}.jsonl", in_test(number))
    clsan("report", "many", "--format=json", "-o", "baseline.json", status=66)
    (entry,) = json.loads(Path("baseline.json").read_text())["findings"]
    assert (place(entry)["function"], entry["count"]) == ("get", 20)

    clsan("report", "few", "--baseline=baseline.json")
    write_complete("moved/a.jsonl", in_test(98, line=45), in_test(99, line=45))
    clsan("report", "moved", "--baseline=baseline.json")
    clsan("report", "moved", "few", "--baseline=baseline.json", status=66)
