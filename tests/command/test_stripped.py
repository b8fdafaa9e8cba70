"""Symbols for stripped programs, added afterwards by build id."""

from pathlib import Path

import pytest
from harness import PROGRAMS, SOURCE_DIR, WRONG_EXAMPLE, clsan, compile_program, execute, json_report, marked_line, site

SOURCE = PROGRAMS / "inlined.cpp"


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie", "-gz"]])
def test_an_optimised_stripped_program_gives_the_same_finding(flags: list[str]) -> None:
    moved = f"-fdebug-prefix-map={SOURCE_DIR}=/builder/checkout"
    full = compile_program(SOURCE, "full", "-O2", "-fomit-frame-pointer", "-Wl,--build-id", moved, *flags)
    Path("debug files/deep").mkdir(parents=True)
    execute("objcopy", "--only-keep-debug", full, "debug files/deep/any name")
    execute("strip", full, "-o", "debug files/stripped")
    Path("debug files/cut off").write_bytes(full.read_bytes()[:100])
    clsan("run", "--log-dir=expected", "--", full, status=66)
    clsan("run", "--log-dir=logs", "--", "debug files/stripped", status=66)
    assert "file" not in site(json_report("logs")["findings"][0])

    (expected,) = json_report("expected")["findings"]
    (finding,) = json_report("logs", "--debug-dir=debug files")["findings"]
    functions = [frame.get("function", "") for frame in finding["stack"]]
    assert functions[0].startswith("std::accumulate<")
    assert functions[1:4] == ["codec::checksum<int>", "codec::decode", "main"]
    assert (site(finding)["function"], site(finding)["line"]) == ("codec::checksum<int>", marked_line(SOURCE))
    assert finding["fingerprint"] == expected["fingerprint"]

    text = clsan("report", "logs", "--debug-dir=debug files", "--source-root", SOURCE_DIR, status=66).stdout
    assert f"  {SOURCE.relative_to(SOURCE_DIR)}:{marked_line(SOURCE)}\n" in text
    assert "| return std::accumulate(" in text


def test_the_debug_file_of_another_build_is_not_used() -> None:
    Path("debug").mkdir()
    compile_program(WRONG_EXAMPLE, "debug/program", "-O1", "-Wl,--build-id")
    stripped = compile_program(WRONG_EXAMPLE, "program", "-O2", "-s", "-Wl,--build-id")
    clsan("run", "--log-dir=logs", "--", stripped, status=66)
    result = clsan("report", "logs", "--debug-dir=debug", status=66)
    assert f"no debug file for {stripped} (build id " in result.stderr
    assert "wrong.cpp" not in result.stdout
