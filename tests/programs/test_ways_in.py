"""However the program finds OpenCL and however clsan gets in, each call is seen exactly once."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import paths
from harness.expectations import check_findings, read_expectations
from harness.outcome import Outcome
from harness.runner import FINDINGS_STATUS, Runner, Way

EXPECTED = read_expectations(paths.SOURCES / "loaders" / "counted_calls.cpp")
LINKED = paths.PROGRAMS / "linked"
PLUGIN = paths.PROGRAMS / "libplugin.so"
LAYERLESS = paths.PROGRAMS / "layerless"
LOADER_VARIABLES = {"system": {}, "layerless": {"LD_LIBRARY_PATH": LAYERLESS}}
PROGRAMS = {
    "linked": [LINKED],
    "dlopened": [paths.PROGRAMS / "dlopened"],
    "dlopened_without_version": [paths.PROGRAMS / "dlopened", "libOpenCL.so"],
    "plugin": [paths.PROGRAMS / "plugin_host", PLUGIN],
}
WAYS = [Way.LAUNCHER, Way.PRELOAD, Way.LAYER]
# A loader without layers cannot load a layer.
LOADERS_AND_WAYS = [
    (loader, way) for loader in LOADER_VARIABLES for way in WAYS if (loader, way) != ("layerless", Way.LAYER)
]


def check_counted_calls(outcome: Outcome) -> None:
    check_findings(outcome, EXPECTED)
    printed = dict(re.findall(r"^(device|calls): (.*)$", outcome.stdout, re.MULTILINE))
    assert outcome.summary["calls"] == int(printed["calls"])
    assert outcome.summary["devices"] == [printed["device"]]
    assert outcome.status == FINDINGS_STATUS


def loader_file(loader: str) -> Path:
    if loader == "layerless":
        return LAYERLESS / "libOpenCL.so.1"
    libraries = subprocess.run(["ldd", LINKED], capture_output=True, text=True, check=True).stdout
    return Path(re.findall(r"libOpenCL\.so\.1 => (\S+)", libraries)[0])


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("loader, way", LOADERS_AND_WAYS)
def test_each_call_is_seen_once(run: Runner, program: str, loader: str, way: Way) -> None:
    outcome = run(*PROGRAMS[program], way=way, variables=LOADER_VARIABLES[loader])
    check_counted_calls(outcome)
    assert Path(outcome.summary["loader"]).samefile(loader_file(loader))


@pytest.mark.parametrize("loader, way", LOADERS_AND_WAYS)
def test_loader_opened_by_its_path(run: Runner, loader: str, way: Way) -> None:
    check_counted_calls(run(paths.PROGRAMS / "dlopened", loader_file(loader), way=way))


@pytest.mark.parametrize("loader, way", LOADERS_AND_WAYS)
def test_renamed_private_loader(run: Runner, tmp_path: Path, loader: str, way: Way) -> None:
    """As in a Python wheel. A name of the same length can be changed in place."""
    old, new = "libOpenCL.so.1", "libOpenCL-a.so"
    for original, copy in ((loader_file(loader), tmp_path / new), (PLUGIN, tmp_path / PLUGIN.name)):
        copy.write_bytes(original.read_bytes().replace(old.encode(), new.encode()))
    host = paths.PROGRAMS / "plugin_host"
    outcome = run(host, tmp_path / PLUGIN.name, way=way, variables={"LD_LIBRARY_PATH": tmp_path})
    check_counted_calls(outcome)
    assert Path(outcome.summary["loader"]).name == new


@pytest.mark.parametrize("scheme", ["old", "new"])
@pytest.mark.parametrize("table", ["short", "exact", "long"])
def test_layer_entry_points(run: Runner, scheme: str, table: str) -> None:
    outcome = run(paths.PROGRAMS / "layer_host", paths.LIBRARY, scheme, table, way=Way.LAYER)
    check_counted_calls(outcome)


@pytest.mark.parametrize("way", WAYS)
def test_children_are_followed(run: Runner, way: Way) -> None:
    outcome = run("sh", "-c", '"$0"; (env "$0"); true', LINKED, way=way)
    assert len({start["pid"] for start in outcome.of_type("start")}) == 2
    assert [finding["rule"] for finding in outcome.findings] == ["use-after-unmap"] * 2
    assert outcome.status == (FINDINGS_STATUS if way is Way.LAUNCHER else 0)


def test_launcher_changes_no_childs_status(run: Runner) -> None:
    outcome = run("sh", "-c", '"$0"; echo "status $?"', LINKED, way=Way.LAUNCHER)
    assert "status 0" in outcome.stdout
    assert outcome.status == FINDINGS_STATUS


@pytest.mark.parametrize("way", WAYS)
def test_users_layer_stays_in_force(run: Runner, way: Way) -> None:
    outcome = run(LINKED, way=way, variables={"OPENCL_LAYERS": paths.PROGRAMS / "libannouncing_layer.so"})
    check_counted_calls(outcome)
    assert "the user's layer saw clFinish" in outcome.stdout


def test_child_of_an_opencl_process_keeps_both_layers(run: Runner) -> None:
    """ocl-icd cuts OPENCL_LAYERS short in place."""
    variables = {"OPENCL_LAYERS": paths.PROGRAMS / "libannouncing_layer.so"}
    outcome = run(paths.PROGRAMS / "scenarios", "exec_of_a_wrong_program", way=Way.LAYER, variables=variables)
    assert [finding["rule"] for finding in outcome.findings] == ["use-after-unmap"]
    assert "the user's layer saw clFinish" in outcome.stdout


@pytest.mark.parametrize("loader, way", LOADERS_AND_WAYS)
def test_users_preload_stays_in_force(run: Runner, loader: str, way: Way) -> None:
    preload = {"LD_PRELOAD": paths.PROGRAMS / "libannouncing_preload.so"}
    outcome = run(LINKED, way=way, variables=LOADER_VARIABLES[loader] | preload)
    check_counted_calls(outcome)
    assert outcome.stdout.count("the user's preload saw clFinish") == 1


def test_process_without_opencl_is_silent(run: Runner) -> None:
    outcome = run("sh", "-c", "seq 100000 | sort -rn | sed -n 1p; exit 3")
    assert outcome == Outcome(3, "100000\n", "", [])


def test_linked_process_that_makes_no_call_is_silent(run: Runner) -> None:
    bare = run(paths.PROGRAMS / "scenarios", way=Way.BARE)
    assert run(paths.PROGRAMS / "scenarios") == bare
