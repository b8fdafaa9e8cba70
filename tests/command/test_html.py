"""The HTML report, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
from harness import clsan, execute
from sample_logs import finding, frame, write_complete, write_hostile

# The report allows no script but its own, so another page drives it in a frame.
DRIVER = """<pre></pre><iframe src="report.html" width="1200" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const all = (selector) => [...page.querySelectorAll(selector)].filter((node) => node.getClientRects().length);
  const texts = (selector) => all(selector).map((node) => node.textContent.trim().replace(/\\s+/g, " "));
  const enter = (id, value) => {
    page.getElementById(id).value = value;
    page.getElementById(id).dispatchEvent(new Event("input", { bubbles: true }));
  };
  const click = (selector) => page.querySelector(selector).click();
  document.querySelector("pre").textContent = JSON.stringify((() => { STEPS })());
};
</script>"""


def in_browser(steps: str, *flags: str) -> Any:
    """What the JavaScript `steps` return on the report of ./logs."""
    browser = shutil.which("chromium")
    if not browser or subprocess.run([browser, "--version"], capture_output=True, check=False).returncode:
        pytest.skip("Chromium is not installed")
    clsan("report", "logs", "--format=html", "--fail-on=never", "-o", "report.html", *flags)
    Path("driver.html").write_text(DRIVER.replace("STEPS", steps))
    switches = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    switches += ["--disable-component-update", "--disable-sync", "--allow-file-access-from-files"]
    switches += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = execute(browser, *switches, "--user-data-dir=profile", "--dump-dom", Path("driver.html").resolve().as_uri())
    return json.loads(html.unescape(re.findall(r"<pre>(.*?)</pre>", dom.stdout, re.DOTALL)[0]))


def test_filters_and_groups() -> None:
    old = finding("decode", message="A", label="Decode.Small")
    write_complete("old/a.jsonl", old)
    clsan("report", "old", "--format=json", "-o", "baseline.json", status=66)
    leak = finding("poll", file="/ci/poll.cpp", message="C", rule="event-leak", severity="warning")
    write_complete("logs/a.jsonl", old, finding("encode", 50, message="B"), leak)
    steps = """
        const seen = { rules: texts("#findings h2"), all: texts(".message") };
        enter("search", "decode.SMALL"); seen.searched = texts(".message, #shown"); enter("search", "");
        click("[value=error]"); seen.warnings = texts("#findings h2, .message"); click("[value=error]");
        click("#only-new"); seen.new = texts(".message"); click("#only-new");
        enter("group-by", "file"); seen.files = texts("#findings h2");
        click("#expand"); seen.open = all(".finding[open]").length;
        return seen;"""
    assert in_browser(steps, "--baseline=baseline.json") == {
        "rules": ["use-after-unmap 2", "event-leak 1"],
        "all": ["A", "B", "C"],
        "searched": ["Showing 1 of 3", "A"],
        "warnings": ["event-leak 1", "C"],
        "new": ["B", "C"],
        "files": ["/ci/src/decode.cpp 2", "/ci/poll.cpp 1"],
        "open": 3,
    }


def test_timeline_and_source() -> None:
    Path("decode.cpp").write_text("".join(f"a<{number}>();\n" for number in range(1, 50)))
    write_complete("logs/a.jsonl", finding(missing="clFinish on queue 1"))
    steps = """
        const [load, unmap] = all(".step rect").map((box) => box.getBoundingClientRect());
        return {
          lanes: texts(".lane-name"), missing: texts(".gap text, figcaption"), hits: texts(".hit"),
          unmapIsEarlier: unmap.right < load.left, unmapIsOnTheQueue: unmap.top > load.bottom,
        };"""
    assert in_browser(steps) == {
        "lanes": ["host", "queue 1"],
        "missing": ["missing wait", "Missing: clFinish on queue 1"],
        "hits": ["41a<41>();", "33a<33>();"],
        "unmapIsEarlier": True,
        "unmapIsOnTheQueue": True,
    }


def test_the_missing_wait_starts_at_the_command_that_needed_it() -> None:
    related = [{"role": "mapped by clEnqueueMap", "step": 5}, {"role": "not ordered after clEnqueueUnmap", "step": 7}]
    write_complete("logs/a.jsonl", finding(related=related, missing="a wait for clEnqueueUnmap"))
    steps = """
        const start = all(".gap path")[0].getBoundingClientRect().left;
        const inside = ({ left, right }) => left < start && start < right;
        const holdsStart = (step) => inside(step.getBoundingClientRect());
        return all(".step").filter(holdsStart).map((step) => step.querySelector("title").textContent);"""
    assert in_browser(steps) == ["not ordered after clEnqueueUnmap"]


def test_the_test_runners_frames_are_folded() -> None:
    runner = [frame(f"testing::Level{depth}::Run", "gtest.cc", 1) for depth in range(5)]
    write_complete("logs/a.jsonl", finding(stack=[frame("f", "a.cpp", 1, site=True), *runner], related=[]))
    assert in_browser('return texts(".stack li");') == ["f a.cpp:1", "5 frames of the test runner"]


def test_names_from_the_program_make_no_markup() -> None:
    write_hostile("logs/a.jsonl")
    steps = """enter("group-by", "test"); return [page.scripts.length, ...texts("#findings h2, .message")];"""
    scripts, heading, message = in_browser(steps)
    assert scripts == 1
    assert heading.startswith("<script>alert(1)</script>")
    assert message.startswith("<script>alert(1)</script>")


def test_a_clean_page_is_self_contained_and_says_what_was_checked() -> None:
    write_complete("logs/a.jsonl")
    page = clsan("report", "logs", "--format=html").stdout
    assert "No findings" in page
    assert "Sample GPU" in page
    assert not re.search(r'src=|href="[^#]|url\([^#]|@import', page)
