"""The command's part in --kernels: the flag, the helper's absence, and kernels' lines in reports."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BUILD_DIR, HELPER, PROGRAMS, clsan, compile_program, execute, json_report, site
from sample_logs import HOSTILE, finding, in_kernel, start, summary, write, write_complete

FORMATS = ["text", "json", "sarif", "junit", "html"]
# The first two take the head start.
WAYS_TO_ASK = [
    (["--kernels"], {}),
    (["--kernels", "--allow-no-opencl"], {}),
    (["--fail-on=error", "--kernels"], {}),
    ([], {"CLSAN_OPTIONS": "kernels=1"}),
    (["--kernels"], {"CLSAN_OPTIONS": "kernels=0"}),
]


@pytest.fixture
def command(tmp_path: Path) -> Path:
    """In a prefix without the helper."""
    for part in ("bin", "lib", "share"):
        shutil.copytree(BUILD_DIR / part, tmp_path / part, ignore=shutil.ignore_patterns(Path(HELPER).name))
    return tmp_path / "bin/clsan"


def report(form: str, *flags: str) -> str:
    return clsan("report", "logs", f"--format={form}", "--fail-on=never", *flags).stdout


@pytest.mark.parametrize(("flags", "variables"), WAYS_TO_ASK)
def test_the_option_reaches_the_program_only_with_the_helper(
    flags: list[str], variables: dict[str, str], command: Path
) -> None:
    run = [command, "run", *flags, "--", "sh", "-c", "printenv CLSAN_OPTIONS; exit 5"]
    refused = execute(*run, env=variables, status=2)
    assert refused.stdout == ""
    assert "clsan-rewrite is missing" in refused.stderr
    assert "libclang-16-dev libclang-cpp16-dev libclang-common-16-dev llvm-16-dev, then build" in refused.stderr

    shutil.copy("/bin/true", HELPER)
    assert "kernels=1" in execute(*run, env=variables, status=5).stdout


def test_the_helper_is_not_run_and_its_missing_library_is_named(command: Path, tmp_path: Path) -> None:
    Path("helper.cpp").write_text('#include <cstdio>\nint main() { std::fopen("ran", "w"); }\n')
    execute("c++", "-shared", "-xc++", "/dev/null", "-o", "libneeded.so")
    execute("c++", "helper.cpp", "-o", HELPER, "-L.", "-Wl,--no-as-needed", "-lneeded")
    run = [command, "run", "--kernels", "--allow-no-opencl", "--", "true"]
    assert "(libneeded.so => not found); on Debian" in execute(*run, status=2).stderr

    found = {"LD_LIBRARY_PATH": str(tmp_path)}
    execute(*run, env=found)
    execute(*run, env=found, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert not Path("ran").exists()

    Path("libneeded.so").write_text("damaged")
    assert "libneeded.so: file too short" in execute(*run, env=found, status=2).stderr
    Path(HELPER).chmod(0o644)
    assert "clsan-rewrite: Permission denied" in execute(*run, status=2).stderr


def test_doctor_says_that_the_helper_is_missing(command: Path) -> None:
    (line,) = (line for line in execute(command, "doctor").stdout.splitlines() if "--kernels" in line)
    assert line.startswith("    no   ")
    assert "clsan-rewrite is missing" in line


def test_a_crash_under_the_flag_does_not_suggest_it(command: Path) -> None:
    shutil.copy("/bin/true", HELPER)
    crashing = compile_program(PROGRAMS / "crashing.cpp", "crashing")
    errors = execute(command, "run", "--kernels", "--", crashing, "fault", status=128 + signal.SIGSEGV).stderr
    assert "crash at" in errors
    assert "try clsan run --kernels" not in errors


def test_every_format_has_the_line_and_stays_at_the_launch() -> None:
    write_complete("logs/a.jsonl", in_kernel(finding()))
    assert "#0 scale     <kernel source>:3\n        3 | out[i] = a < b;\n    #1 memcpy" in report("text")

    (entry,) = json_report("logs")["findings"]
    assert entry["stack"][0] == in_kernel(finding())["stack"][0]
    assert site(entry)["line"] == 41

    (result,) = json.loads(report("sarif"))["runs"][0]["results"]
    line = '<kernel source>:3 in scale: "out\\[i\\] = a < b;"'
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 41
    assert line in result["message"]["text"]
    assert result["codeFlows"][0]["threadFlows"][0]["locations"][-1]["location"]["message"]["text"] == line
    assert result["stacks"][0]["frames"][0]["location"].keys() == {"message", "logicalLocations"}

    case = next(ElementTree.fromstring(report("junit")).iter("testcase"))
    assert case.get("line") == "41"
    assert "from <kernel source>:3 in scale" in case.attrib["name"]
    assert "3 | out[i] = a < b;" in "".join(case.itertext())

    page = report("html")
    assert "&lt;kernel source&gt;:3" in page
    assert "<span>3</span>out[i] = a &lt; b;" in page


@pytest.mark.parametrize("form", FORMATS)
def test_the_text_comes_from_the_log_and_stays_text(form: str, tmp_path: Path) -> None:
    Path("blur.cl").write_text("on_disk();\n" * 5)
    record = finding()
    record["related"] = [in_kernel(record["related"][0], file=str(tmp_path / "blur.cl"), text="")]
    write_complete("logs/a.jsonl", in_kernel(record, file="blur.cl", text="logged" + HOSTILE + "x" * 100_000))
    document = report(form)
    assert "logged" in document
    assert "on_disk" not in document
    assert not set(document) & set("\x1b\r\x00\x9b\u202e")
    assert form == "json" or "x" * 300 not in document
    assert form not in ("html", "junit") or "<script>alert" not in document


def test_a_kernels_line_is_not_the_site_of_a_stack_without_one() -> None:
    write_complete("logs/a.jsonl", in_kernel(finding(stack=[{"module": "/lib/libc.so.6", "offset": 16}])))
    case = next(ElementTree.fromstring(report("junit")).iter("testcase"))
    assert "use-after-unmap at libc.so.6+0x10, from <kernel source>:3" in case.attrib["name"]
    write_complete("logs/a.jsonl", in_kernel(finding(stack=[], related=[])))
    for form in FORMATS:
        assert "scale" in report(form)


def test_lines_are_findings_of_their_own_and_may_move_under_a_baseline() -> None:
    write_complete("logs/a.jsonl", in_kernel(finding()))
    Path("baseline.json").write_text(report("json"))
    write_complete("logs/a.jsonl", in_kernel(finding(), line=5))
    clsan("report", "logs", "--baseline=baseline.json")
    write_complete("logs/b.jsonl", in_kernel(finding(), line=5), in_kernel(finding(id=2), line=9))
    assert "1 new error; 1 in the baseline" in report("text", "--baseline=baseline.json")


def test_a_suppression_matches_the_kernels_function() -> None:
    write_complete("logs/a.jsonl", in_kernel(finding()))
    Path("known").write_text("*:function:scale\n")
    assert "1 suppressed" in clsan("report", "logs", "--suppressions=known").stdout


def test_launches_add_up_and_unchecked_kernels_are_named() -> None:
    unwatched = [{"reason": "kernel \x1b[2Jfft ran unchecked", "count": 2}]
    for name in "ab":
        write(
            f"logs/{name}.jsonl", start(), summary(commands=14, launches=14, checked_launches=12, unwatched=unwatched)
        )
    for form in ("text", "junit", "html"):
        assert "checked 24 of 28 kernel launches" in report(form)
        assert "unwatched (4): kernel \\x1b[2Jfft ran unchecked" in report(form)
    checked = json_report("logs")["checked"]
    assert (checked["checked_launches"], checked["launches"]) == (24, 28)
