#!/usr/bin/env python3
"""Measure what clsan costs against the bare program, run in turn, on the driver that the environment selects."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent
WORKLOADS = str(BUILD / "benchmark" / "workloads")
LIBRARY = str(BUILD / "lib" / "libclsan.so")
LAUNCHER = str(BUILD / "bin" / "clsan")


@dataclass(frozen=True)
class Setup:
    """A way to start a program: bare, with clsan preloaded, or through the launcher."""

    preloaded: bool = False
    launched: bool = False
    options: str = ""


BARE = Setup()
PRELOADED = Setup(preloaded=True)
LAUNCHED = Setup(launched=True)


@dataclass(frozen=True)
class Run:
    output: str
    wall_seconds: float
    calls: int

    @property
    def seconds(self) -> float:
        return float(self.output.split()[0])

    @property
    def peak_mebibytes(self) -> float:
        return int(self.output.split()[1]) / 1024

    @property
    def device(self) -> str:
        return self.output.split(maxsplit=2)[2].strip()


def run(setup: Setup, *arguments: str | int, expected_rule: str | None = None) -> Run:
    """Runs a workload, and makes sure that clsan was there and found only what it should."""
    command = [WORKLOADS, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as logs:
        options = [os.environ.get("CLSAN_OPTIONS", ""), f"log_dir={logs}:fail_on=never", setup.options]
        environment = os.environ | {"CLSAN_OPTIONS": ":".join(filter(None, options))}
        if setup.preloaded:
            environment["LD_PRELOAD"] = LIBRARY
        if setup.launched:
            command = [LAUNCHER, "run", "--allow-no-opencl", "--", *command]
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        wall_seconds = time.perf_counter() - start
        records = [json.loads(line) for log in Path(logs).glob("*.jsonl") for line in log.read_text().splitlines()]

    calls = sum(record["calls"] for record in records if record["type"] == "summary")
    rules = {record["rule"] for record in records if record["type"] == "finding" and record["severity"] != "note"}
    problem = None
    if done.returncode != 0:
        problem = f"exit status {done.returncode}"
    elif setup != BARE and arguments and not calls:
        problem = "clsan saw no call"
    elif setup != BARE and rules != ({expected_rule} if expected_rule else set()):
        problem = f"findings were {sorted(rules)}"
    if problem:
        sys.exit(f"{done.stderr}clsan-benchmark: {' '.join(command)}: {problem}")
    return Run(done.stdout, wall_seconds, calls)


def in_turn(setups: Sequence[Setup], pairs: int, *arguments: str | int) -> list[dict[Setup, Run]]:
    """Alternates the order, so that a machine that drifts favours neither side."""
    return [{setup: run(setup, *arguments) for setup in setups[:: -1 if pair % 2 else 1]} for pair in range(pairs)]


def workloads_of(group: str, settings: argparse.Namespace) -> list[str]:
    listed = [line.split() for line in reversed(run(BARE).output.splitlines())]
    return [name for its_group, name in listed if its_group == group and settings.workload in name]


def slowdowns(checked: Setup, settings: argparse.Namespace) -> None:
    print(f"{'':22}{'bare':>9}{'ratio':>8}   range")
    medians = []
    for name in workloads_of("overhead", settings):
        turns = in_turn([BARE, checked], settings.pairs, name, 5 if settings.quick else 100)
        ratios = [turn[checked].seconds / turn[BARE].seconds for turn in turns]
        medians.append(statistics.median(ratios))
        bare = statistics.median(turn[BARE].seconds for turn in turns)
        print(f"{name:22}{bare:7.3f} s{medians[-1]:8.2f}   {min(ratios):.2f} to {max(ratios):.2f}")
    if medians:
        print(f"{'geometric mean':31}{statistics.geometric_mean(medians):8.2f}")
        print(f"{'worst':31}{max(medians):8.2f}")


def overhead(settings: argparse.Namespace) -> None:
    """Time with default options, over bare time"""
    slowdowns(PRELOADED, settings)


def calls_only(settings: argparse.Namespace) -> None:
    """Time with watch_host=0, over bare time"""
    slowdowns(Setup(preloaded=True, options="watch_host=0"), settings)


def start_up(settings: argparse.Namespace) -> None:
    """Milliseconds added to a whole process"""
    print(f"{'':22}{'bare':>9}{'preloaded':>11}{'launcher':>11}")
    for label, arguments in (("no OpenCL call", ()), ("one fill and read", ("first_call", "1"))):
        turns = in_turn([BARE, PRELOADED, LAUNCHED], 4 * settings.pairs, *arguments)
        bare = statistics.median(turn[BARE].wall_seconds for turn in turns)
        preloaded, launched = (
            statistics.median(turn[setup].wall_seconds - turn[BARE].wall_seconds for turn in turns)
            for setup in (PRELOADED, LAUNCHED)
        )
        print(f"{label:22}{1000 * bare:9.1f}{1000 * preloaded:+11.1f}{1000 * launched:+11.1f}")


def memory(settings: argparse.Namespace) -> None:
    """Peak resident memory in MiB; the wrong iterations each load after an unmap"""
    print(f"{'':22}{'iterations':>11}{'bare':>9}{'clsan':>9}{'added':>9}{'ratio':>8}")
    for iterations in (1_000, 10_000) if settings.quick else (100_000, 1_000_000):
        # Bare, the wrong program might crash; it differs by one load.
        bare = run(BARE, "correct_iterations", iterations).peak_mebibytes
        for name, rule in (("correct_iterations", None), ("wrong_iterations", "use-after-unmap")):
            peak = run(PRELOADED, name, iterations, expected_rule=rule).peak_mebibytes
            print(f"{name:22}{iterations:11,}{bare:9.1f}{peak:9.1f}{peak - bare:+9.1f}{peak / bare:8.2f}")


def growth(settings: argparse.Namespace) -> None:
    """Microseconds for one call; growth is the ratio at the large size over that at the small one"""
    print(f"{'':22}{'size':>9}{'bare':>9}{'clsan':>9}{'ratio':>8}{'growth':>8}")
    for name in workloads_of("growth", settings):
        ratios = []
        for size in (1, 8) if name == "threads" else (1_000, 5_000 if settings.quick else 100_000):
            turns = in_turn([BARE, PRELOADED], settings.pairs, name, size)
            bare, checked = (
                statistics.median(1e6 * turn[each].seconds for turn in turns) for each in (BARE, PRELOADED)
            )
            ratios.append(statistics.median(turn[PRELOADED].seconds / turn[BARE].seconds for turn in turns))
            grown = f"{ratios[-1] / ratios[0]:8.2f}" if len(ratios) > 1 else ""
            print(f"{name:22}{size:9,}{bare:9.2f}{checked:9.2f}{ratios[-1]:8.2f}{grown}")


def soak(settings: argparse.Namespace) -> None:
    """Eight threads of correct work, with all data checked"""
    done = run(PRELOADED, "mixed_threads", settings.soak_seconds)
    print(f"{done.seconds:.0f} s, {done.calls:,} calls, peak {done.peak_mebibytes:.1f} MiB, no error or warning")


SECTIONS: dict[str, Callable[[argparse.Namespace], None]] = {
    section.__name__.replace("_", "-"): section for section in (overhead, calls_only, start_up, memory, growth, soak)
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all but soak)")
    parser.add_argument("--pairs", type=positive, default=7, help="runs of each side for one figure (default: 7)")
    parser.add_argument("--workload", default="", metavar="TEXT", help="only workloads whose name contains this")
    parser.add_argument("--soak-seconds", type=positive, default=600, metavar="N", help="(default: 600)")
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, to see that it runs; the figures mean little"
    )
    settings = parser.parse_args()
    if unknown := [name for name in settings.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}; there are {', '.join(SECTIONS)}")
    if missing := [path for path in (WORKLOADS, LIBRARY) if not os.path.exists(path)]:
        parser.error(f"{missing[0]} is missing; build with -DCLSAN_BUILD_TESTS=ON and run build/bin/clsan-benchmark")

    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    print(f"{run(BARE, 'first_call', 1).device}; {len(os.sched_getaffinity(0))} cores; Linux {os.uname().release}")
    for name in settings.sections or [name for name in SECTIONS if name != "soak"]:
        print(f"\n{name}: {SECTIONS[name].__doc__}")
        SECTIONS[name](settings)


if __name__ == "__main__":
    main()
