"""SARIF reports, checked against the schema that Microsoft's validator ships."""

import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import Any

import jsonschema
import pytest
from harness import BUILD_DIR, PATIENCE_SECONDS, PROGRAMS, clsan
from sample_logs import finding, in_kernel, start, write, write_complete, write_hostile

VALIDATOR_PACKAGE = "@microsoft/sarif-multitool-linux@5.7.0"


@pytest.fixture(scope="session")
def schema(tmp_path_factory: pytest.TempPathFactory) -> Any:
    cached = BUILD_DIR / "sarif-2.1.0.json"
    if not cached.exists():
        if not shutil.which("npm"):
            pytest.skip("the SARIF schema comes from npm, which is not installed")
        folder = tmp_path_factory.mktemp("npm")
        download = ["npm", "pack", VALIDATOR_PACKAGE]
        if subprocess.run(download, cwd=folder, timeout=PATIENCE_SECONDS, check=False).returncode:
            pytest.skip(f"npm could not download {VALIDATOR_PACKAGE}")
        with tarfile.open(next(folder.glob("*.tgz"))) as package:
            member = package.extractfile(f"package/{cached.name}")
            assert member
            cached.write_bytes(member.read())
    return json.loads(cached.read_bytes())


def sarif(*flags: str) -> Any:
    return json.loads(clsan("report", "logs", "--format=sarif", "--fail-on=never", *flags).stdout)


def test_reports_are_valid(schema: Any) -> None:
    write_complete("logs/a.jsonl")
    jsonschema.validate(sarif(), schema)

    twice = finding("twice")
    twice["related"] *= 2
    bare = {"type": "finding", "rule": "from-a-later-version", "severity": "note", "fingerprint": "1"}
    write("logs/b.jsonl", start(), finding(), finding(line=0), twice, bare, in_kernel(finding("launch")))
    write_hostile("logs/c.jsonl")
    clsan("report", "logs/c.jsonl", "--format=json", "-o", "baseline.json", status=66)
    document = sarif("--baseline=baseline.json")
    jsonschema.validate(document, schema)

    document["runs"][0]["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_locations_are_relative_to_the_repository_and_rules_are_explained() -> None:
    Path("my src").mkdir()
    Path("my src/dé.cpp").write_text("code();\n" * 50)
    write_complete("logs/a.jsonl", finding(file="/ci/my src/dé.cpp"), finding(file="/ci/my src/dé.cpp", line=42))
    (run,) = sarif()["runs"]
    first, second = run["results"]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20src/d%C3%A9.cpp", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 41, "snippet": {"text": "code();"}},
    }
    (related,) = first["relatedLocations"]
    assert related["message"]["text"] == "unmapped by clEnqueueUnmapMemObject"
    assert related["physicalLocation"]["region"]["startLine"] == 33
    assert first["partialFingerprints"] != second["partialFingerprints"]
    assert run["tool"]["driver"]["rules"][0]["help"]["markdown"] in clsan("explain", "--markdown").stdout
    assert run["properties"]["checked"]["devices"] == ["Sample GPU"]


def test_a_finding_in_a_library_is_placed_on_its_caller_in_the_repository() -> None:
    Path("src").mkdir()
    Path("src/main.cpp").touch()
    write_complete("logs/a.jsonl", finding(file="/vendor/lib.cpp"))
    (location,) = sarif()["runs"][0]["results"][0]["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "src/main.cpp"


def test_results_have_all_that_code_scanning_needs() -> None:
    stripped = finding("stripped", stack=[{"module": "/ci/bin/decode", "offset": 64, "site": True}])
    stackless = finding("stackless", stack=[], related=[{"role": "lost"}])
    write_complete("logs/a.jsonl", finding(), stripped, stackless, finding(line=0))
    write_hostile("logs/b.jsonl")
    document = sarif()
    assert "relativeAddress" not in json.dumps(document)
    assert len(document["runs"][0]["results"]) == 5
    for result in document["runs"][0]["results"]:
        for location in [*result["locations"], *result["relatedLocations"]]:
            assert location["physicalLocation"]["artifactLocation"]["uri"]
            assert location["physicalLocation"]["region"]["startLine"] >= 1
        links = re.findall(r"(?<!\\)\]\((\d+)\)", result["message"]["text"])
        assert links == [str(related["id"]) for related in result["relatedLocations"]]


def test_each_side_is_a_code_flow_and_the_result_is_on_the_callers_line(player: Path) -> None:
    clsan("run", "--log-dir=logs", "--", player, "video", status=66)
    (result,) = sarif(f"--source-root={PROGRAMS}")["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["snippet"]["text"].endswith("// video")
    flows = [flow["threadFlows"][0]["locations"] for flow in result["codeFlows"]]
    assert [[step["location"]["logicalLocations"][0]["fullyQualifiedName"] for step in flow] for flow in flows][:2] == [
        ["main", "play_video", "Samples::middle"],
        ["main", "play_video", "Samples::download"],
    ]


def test_messages_cannot_make_links() -> None:
    write_complete("logs/a.jsonl", finding(message="[click](1) {0}", hint="", related=[]))
    assert sarif()["runs"][0]["results"][0]["message"]["text"] == r"\[click\](1) {{0}}."
