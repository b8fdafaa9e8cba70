"""Runs the commands of the recipes in docs/ci.md on a small project. Only the installation of clsan is left out."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import pytest
import yaml
from harness import CLSAN, SOURCE_DIR, Result, execute

PAGE = (SOURCE_DIR / "docs/ci.md").read_text(encoding="utf-8")
ACTIONS, GITLAB = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
PROJECT = """\
cmake_minimum_required(VERSION 3.22)
project(player LANGUAGES CXX)
add_executable(player tests/command/programs/player.cpp)
target_link_libraries(player OpenCL)
enable_testing()
add_test(NAME without_opencl COMMAND true)
add_test(NAME play COMMAND sh -c "./player $FEATURES")
"""


@pytest.fixture(autouse=True)
def checkout(in_empty_folder_on_pocl: None, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", f"{CLSAN.parent}:{os.environ['PATH']}")
    for name in ("tests/command/programs/player.cpp", "tests/command/programs/samples.h", "docs/rules/example.h"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE_DIR / name, name)
    Path("CMakeLists.txt").write_text(PROJECT)


def shell(script: str, status: int = 0, **variables: str) -> Result:
    return execute("bash", "-ec", script, env=variables, status=status)


def pipeline(features: str, status: int) -> Result:
    shutil.rmtree("logs", ignore_errors=True)
    shards = GITLAB["test"]["parallel"]
    for index in range(1, shards + 1):
        shell(
            "\n".join(GITLAB["test"]["script"]), CI_NODE_INDEX=str(index), CI_NODE_TOTAL=str(shards), FEATURES=features
        )
    return shell("\n".join(GITLAB["clsan"]["script"]), status)


@pytest.mark.parametrize(("features", "status", "results"), [("video", 66, 1), ("", 67, 0)])
def test_github_actions(features: str, status: int, results: int) -> None:
    job: Any = ACTIONS["jobs"]["clsan"]
    assert job["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}
    _install, build, test, report = (step["run"] for step in job["steps"] if "run" in step)
    shell(build)
    shell(test, status, FEATURES=features)
    shell(report)
    sarif, page = (step["with"] for step in job["steps"] if "with" in step)
    assert len(json.loads(Path(sarif["sarif_file"]).read_text())["runs"][0]["results"]) == results
    assert Path(page["path"]).is_file()


def test_gitlab_with_shards_that_have_no_opencl_test() -> None:
    (make_baseline,) = [block for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) if "baseline" in block]
    shell(GITLAB["test"]["script"][0])
    shell(make_baseline, FEATURES="video")
    assert "no new findings; 1 in the baseline" in pipeline("video", 0).stdout
    assert "1 new error; 1 in the baseline" in pipeline("video audio", 66).stdout
    artifacts = GITLAB["clsan"]["artifacts"]
    assert all(Path(name).is_file() for name in [*artifacts["paths"], artifacts["reports"]["junit"]])
    assert "nothing was checked" in pipeline("", 67).stdout
