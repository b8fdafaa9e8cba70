#!/usr/bin/env python3
"""Measure what clsan costs against the bare program, run in turn, on the driver that the environment selects."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent
WORKLOADS = str(BUILD / "benchmark" / "workloads")
WORKLOADS_WITH_TSAN = WORKLOADS + "-tsan"
LIBRARY = str(BUILD / "lib" / "libclsan.so")
LAUNCHER = str(BUILD / "bin" / "clsan")
KERNEL_HELPER = BUILD / "lib" / "clsan" / "clsan-rewrite"


@dataclass(frozen=True)
class Setup:
    """A way to start a program: bare, with clsan preloaded, through the launcher, or under another tool."""

    preloaded: bool = False
    launched: bool = False
    flags: tuple[str, ...] = ()
    options: str = ""
    program: tuple[str, ...] = (WORKLOADS,)

    @property
    def checked(self) -> bool:
        return self.preloaded or self.launched


BARE = Setup()
PRELOADED = Setup(preloaded=True)
LAUNCHED = Setup(launched=True)
KERNELS = Setup(launched=True, flags=("--kernels",))


@dataclass(frozen=True)
class Run:
    output: str
    started: float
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
    command = [*setup.program, *map(str, arguments)]
    # Any option makes the launcher check it before the program starts, so start-up is measured also with none.
    wants_log = setup.checked and bool(arguments)
    with tempfile.TemporaryDirectory() as logs:
        environment = os.environ | {"TSAN_OPTIONS": "report_bugs=0"}
        if wants_log:
            options = [os.environ.get("CLSAN_OPTIONS", ""), setup.options, f"log_dir={logs}:fail_on=never"]
            environment["CLSAN_OPTIONS"] = ":".join(filter(None, options))
        else:
            environment.pop("CLSAN_OPTIONS", None)
        if setup.preloaded:
            environment["LD_PRELOAD"] = LIBRARY
        if setup.launched:
            command = [LAUNCHER, "run", "--allow-no-opencl", *setup.flags, "--", *command]
        start = time.monotonic()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        wall_seconds = time.monotonic() - start
        records = [json.loads(line) for log in Path(logs).glob("*.jsonl") for line in log.read_text().splitlines()]

    calls = sum(record["calls"] for record in records if record["type"] == "summary")
    rules = {record["rule"] for record in records if record["type"] == "finding" and record["severity"] != "note"}
    problem = None
    if done.returncode != 0:
        problem = f"exit status {done.returncode}"
    elif wants_log and not calls:
        problem = "clsan saw no call"
    elif wants_log and rules != ({expected_rule} if expected_rule else set()):
        problem = f"findings were {sorted(rules)}"
    if problem:
        sys.exit(f"{done.stderr}clsan-benchmark: {' '.join(command)}: {problem}")
    return Run(done.stdout, start, wall_seconds, calls)


def in_turn(setups: Sequence[Setup], pairs: int, *arguments: str | int) -> list[dict[Setup, Run]]:
    """Alternates the order, so that a machine that drifts favours neither side."""
    return [{setup: run(setup, *arguments) for setup in setups[:: -1 if pair % 2 else 1]} for pair in range(pairs)]


def ratios_of(setup: Setup, turns: list[dict[Setup, Run]]) -> list[float]:
    return [turn[setup].seconds / turn[BARE].seconds for turn in turns]


def workloads_of(group: str, settings: argparse.Namespace) -> list[str]:
    listed = [line.split() for line in reversed(run(BARE).output.splitlines()[1:])]
    return [name for its_group, name in listed if its_group == group and settings.workload in name]


def slowdowns(checked: Setup, pairs: int, rows: Sequence[tuple[str, str, int]]) -> None:
    """Each row is a label, a workload and its size."""
    print(f"{'':24}{'bare':>13}{'ratio':>8}   range")
    medians = []
    for label, name, size in rows:
        turns = in_turn([BARE, checked], pairs, name, size)
        ratios = ratios_of(checked, turns)
        medians.append(statistics.median(ratios))
        bare = statistics.median(turn[BARE].seconds for turn in turns)
        print(f"{label:24}{1000 * bare:10.4g} ms{medians[-1]:8.2f}   {min(ratios):.2f} to {max(ratios):.2f}")
    if medians:
        print(f"{'geometric mean':37}{statistics.geometric_mean(medians):8.2f}")
        print(f"{'worst':37}{max(medians):8.2f}")


def rows_of(group: str, size: int, settings: argparse.Namespace) -> list[tuple[str, str, int]]:
    return [(name, name, size) for name in workloads_of(group, settings)]


def overhead(settings: argparse.Namespace) -> None:
    """Time over bare time, for programs that each lean on one cost"""
    slowdowns(PRELOADED, settings.pairs, rows_of("overhead", 5 if settings.quick else 100, settings))


def shapes(settings: argparse.Namespace) -> None:
    """Time over bare time, for programs of awkward shapes"""
    slowdowns(PRELOADED, settings.pairs, rows_of("shapes", 5 if settings.quick else 100, settings))


def calls_only(settings: argparse.Namespace) -> None:
    """The same as overhead, with watch_host=0"""
    unwatched = replace(PRELOADED, options="watch_host=0")
    slowdowns(unwatched, settings.pairs, rows_of("overhead", 5 if settings.quick else 100, settings))


def kernels(settings: argparse.Namespace) -> None:
    """Time for a launch with --kernels, over bare time"""
    if not KERNEL_HELPER.exists():
        print("clsan was built without Clang 16")
        return
    slowdowns(KERNELS, settings.pairs, rows_of("kernels", 64 if settings.quick else 1024, settings))


def allocations(settings: argparse.Namespace) -> None:
    """Time to allocate, touch and free one block, over bare time"""
    sizes = {"64 B": 64, "4 KiB": 4 << 10, "64 KiB": 64 << 10, "1 MiB": 1 << 20, "16 MiB": 16 << 20}
    slowdowns(PRELOADED, settings.pairs, [(label, "temporary", size) for label, size in sizes.items()])


def start_up(settings: argparse.Namespace) -> None:
    """Milliseconds added until main() starts, and to whole processes"""
    with_options = replace(LAUNCHED, flags=("--fail-on", "warning"))
    setups = {"preloaded": PRELOADED, "launcher": LAUNCHED, "with options": with_options}
    if KERNEL_HELPER.exists():
        setups["--kernels"] = KERNELS
    rows: list[tuple[str, tuple[str, ...], Callable[[Run], float]]] = [
        ("until main()", (), lambda done: done.seconds - done.started),
        ("no OpenCL call", (), lambda done: done.wall_seconds),
        ("one fill and read", ("first_call", "1"), lambda done: done.wall_seconds),
        ("one small kernel", ("first_launch", "1"), lambda done: done.wall_seconds),
    ]
    print(f"{'':24}{'bare':>9}" + "".join(f"{title:>14}" for title in setups))
    for label, arguments, seconds in rows:
        turns = in_turn([BARE, *setups.values()], 2 * settings.pairs, *arguments)
        bare = statistics.median(seconds(turn[BARE]) for turn in turns)
        added = [
            statistics.median(seconds(turn[setup]) - seconds(turn[BARE]) for turn in turns) for setup in setups.values()
        ]
        print(f"{label:24}{1000 * bare:9.1f}" + "".join(f"{1000 * each:+14.1f}" for each in added))


def memory(settings: argparse.Namespace) -> None:
    """Peak resident memory in MiB; the wrong iterations each load after an unmap"""
    rows = [(name, size) for size in (20_000, 200_000) for name in ("correct_iterations", "wrong_iterations")]
    rows += [("pending_commands", 100_000), ("pending_transfers", 100_000), ("untouched_host_pointer", 512)]
    print(f"{'':24}{'size':>9}{'bare':>9}{'clsan':>9}{'added':>9}{'ratio':>8}")
    for name, full_size in (row for row in rows if settings.workload in row[0]):
        size = full_size // 50 if settings.quick else full_size
        # Bare, the wrong program might crash; it differs by one load.
        bare = run(BARE, name.replace("wrong", "correct"), size).peak_mebibytes
        peak = run(PRELOADED, name, size, expected_rule="use-after-unmap" if "wrong" in name else None).peak_mebibytes
        print(f"{name:24}{size:9,}{bare:9.1f}{peak:9.1f}{peak - bare:+9.1f}{peak / bare:8.2f}")


def growth(settings: argparse.Namespace) -> None:
    """Microseconds for one call; growth is the ratio at the large size over that at the small one"""
    scale = 10 if settings.quick else 1
    sizes = {"growth": (100, 10_000 // scale), "bulk": (1_000, 100_000 // scale), "threads": (1, 8)}
    print(f"{'':24}{'size':>9}{'bare':>9}{'clsan':>9}{'ratio':>8}{'growth':>8}")
    for group, both in sizes.items():
        for name in workloads_of(group, settings):
            ratios = []
            for size in both:
                turns = in_turn([BARE, PRELOADED], settings.pairs, name, size)
                bare, checked = (
                    statistics.median(1e6 * turn[each].seconds for turn in turns) for each in (BARE, PRELOADED)
                )
                ratios.append(statistics.median(ratios_of(PRELOADED, turns)))
                grown = f"{ratios[-1] / ratios[0]:8.2f}" if len(ratios) > 1 else ""
                print(f"{name:24}{size:9,}{bare:9.2f}{checked:9.2f}{ratios[-1]:8.2f}{grown}")


def side_by_side(setups: dict[str, Setup], pairs: int, rows: Sequence[tuple[str, str, int]]) -> None:
    print(f"{'':24}" + "".join(f"{title:>17}" for title in setups))
    table = []
    for label, name, size in rows:
        turns = in_turn([BARE, *setups.values()], pairs, name, size)
        table.append([statistics.median(ratios_of(setup, turns)) for setup in setups.values()])
        print(f"{label:24}" + "".join(f"{ratio:17,.2f}" for ratio in table[-1]))
    if table:
        means = map(statistics.geometric_mean, zip(*table, strict=True))
        print(f"{'geometric mean':24}" + "".join(f"{mean:17,.2f}" for mean in means))


def other_tools(settings: argparse.Namespace) -> None:
    """Time over bare time beside ThreadSanitizer, and on small kernels beside Oclgrind"""
    pairs = min(settings.pairs, 3)
    if os.path.exists(WORKLOADS_WITH_TSAN):
        # Older runtimes cannot start under the wide address randomisation of newer kernels.
        may_fix_addresses = shutil.which("setarch") and subprocess.call(["setarch", "-R", "true"]) == 0
        tsan = Setup(program=(*(("setarch", "-R") if may_fix_addresses else ()), WORKLOADS_WITH_TSAN))
        rows = rows_of("overhead", 2 if settings.quick else 20, settings)
        side_by_side({"clsan": PRELOADED, "ThreadSanitizer": tsan}, pairs, rows)
    else:
        print("The compiler has no ThreadSanitizer.")
    if shutil.which("oclgrind") and KERNEL_HELPER.exists():
        oclgrind = Setup(program=("oclgrind", "--uninitialized", WORKLOADS))
        rows = rows_of("kernels", 32 if settings.quick else 128, settings)
        side_by_side({"clsan --kernels": KERNELS, "Oclgrind": oclgrind}, pairs, rows)
    else:
        print("Oclgrind is not installed, or clsan was built without Clang 16.")


def soak(settings: argparse.Namespace) -> None:
    """Eight threads of correct work, with all data checked"""
    done = run(PRELOADED, "mixed_threads", settings.soak_seconds)
    print(f"{done.seconds:.0f} s, {done.calls:,} calls, peak {done.peak_mebibytes:.1f} MiB, no error or warning")


SECTIONS: dict[str, Callable[[argparse.Namespace], None]] = {
    section.__name__.replace("_", "-"): section
    for section in (overhead, shapes, calls_only, kernels, allocations, start_up, memory, growth, other_tools, soak)
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all but soak)")
    parser.add_argument("--pairs", type=positive, default=5, help="runs of each side for one figure (default: 5)")
    parser.add_argument("--workload", default="", metavar="TEXT", help="only workloads whose name contains this")
    parser.add_argument("--options", default="", metavar="TEXT", help="options of clsan, such as sampling=0")
    parser.add_argument("--harsh", action="store_true", help="check on the harsh driver")
    parser.add_argument("--soak-seconds", type=positive, default=600, metavar="N", help="(default: 600)")
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, to see that it runs; the figures mean little"
    )
    settings = parser.parse_args()
    if unknown := [name for name in settings.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}; there are {', '.join(SECTIONS)}")
    if missing := [path for path in (WORKLOADS, LIBRARY) if not os.path.exists(path)]:
        parser.error(f"{missing[0]} is missing; build with -DCLSAN_BUILD_TESTS=ON and run build/bin/clsan-benchmark")

    options = [os.environ.get("CLSAN_OPTIONS", ""), settings.options, "harsh=1" if settings.harsh else ""]
    os.environ["CLSAN_OPTIONS"] = ":".join(filter(None, options))

    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    print(f"{run(BARE, 'first_call', 1).device}; {len(os.sched_getaffinity(0))} cores; Linux {os.uname().release}")
    print(f"Options: {os.environ['CLSAN_OPTIONS'] or 'the defaults'}")
    for name in settings.sections or [name for name in SECTIONS if name != "soak"]:
        print(f"\n{name}: {SECTIONS[name].__doc__}")
        SECTIONS[name](settings)


if __name__ == "__main__":
    main()
