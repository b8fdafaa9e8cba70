"""A random kernel's twin computes the same bytes, and finds exactly the faults that the generator knows of."""

import re
from pathlib import Path

import pytest
from harness import paths
from harness.outcome import Record
from harness.runner import Runner, Way
from random_kernels.kernel import Kernel
from random_kernels.launches import Fault, Launch, launches_of, script_of

LAUNCHER = paths.PROGRAMS / "kernel_launcher"
KERNELS_PER_BATCH = 4
DEFAULT_KERNELS = 12
MESSAGE = re.compile(r"work-item (\d+) of kernel '\w+' \w+ (\d+) bytes? at offset (-?\d+) of [\w ]+ '(\w+)'")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "seeds" in metafunc.fixturenames:
        count = metafunc.config.getoption("random_kernels") or DEFAULT_KERNELS
        batches = [range(count)[first : first + KERNELS_PER_BATCH] for first in range(0, count, KERNELS_PER_BATCH)]
        metafunc.parametrize("seeds", batches, ids=[f"{batch[0]}-{batch[-1]}" for batch in batches])


def write_script(path: Path, plan: dict[Kernel, list[Launch]]) -> Path:
    for kernel in plan:
        path.with_name(f"{kernel.name}.cl").write_text(kernel.source)
    path.write_text("".join(script_of(kernel, f"../{kernel.name}.cl", plan[kernel]) for kernel in plan))
    return path


def fault_of(finding: Record) -> Fault:
    said = MESSAGE.match(finding["message"])
    assert said, finding["message"]
    item, size, offset, memory = said.groups()
    return Fault(finding["rule"], finding["stack"][0]["line"], memory, int(item), int(offset), int(size))


def test_results_and_verdicts(run: Runner, tmp_path: Path, seeds: range) -> None:
    plan = {kernel: launches_of(kernel) for kernel in map(Kernel, seeds)}
    launches = {launch.label: launch for its in plan.values() for launch in its}
    checked = run(LAUNCHER, write_script(tmp_path / "all", plan), kernels=True, options="fail_on=never:quiet=1")
    assert checked.status == 0
    checked.check_every_launch_was_checked()
    assert checked.summary["launches"] == len(launches)

    found = [(finding["label"], finding["rule"], finding["stack"][0].get("line")) for finding in checked.findings]
    expected = [(label, *verdict) for label, launch in launches.items() for verdict in launch.verdict]
    assert sorted(found) == sorted(expected)
    assert checked.summary["repeats"] == {}
    for finding in checked.findings:
        assert fault_of(finding) in launches[finding["label"]].faults

    clean = {kernel: [launch for launch in its if not launch.faults] for kernel, its in plan.items()}
    bare = run(LAUNCHER, write_script(tmp_path / "clean", clean), way=Way.BARE)
    assert bare.status == 0, "the fault is the driver's or the generator's"
    assert len(bare.stdout.splitlines()) == sum(len(launch.shown) for launch in launches.values())
    assert checked.stdout.splitlines() == bare.stdout.splitlines()


def test_the_default_seeds_cover_every_feature_and_verdict() -> None:
    kernels = [Kernel(seed) for seed in range(DEFAULT_KERNELS)]
    every_feature = {feature for seed in range(200) for feature in Kernel(seed).features}
    assert {feature for kernel in kernels for feature in kernel.features} == every_feature
    verdicts = {tuple(rule for rule, _ in launch.verdict) for kernel in kernels for launch in launches_of(kernel)}
    assert verdicts == {(), ("kernel-out-of-bounds",), ("kernel-access-flags",), ("uninitialized-read",)}
