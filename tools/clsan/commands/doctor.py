"""clsan doctor: runs known bugs on each device, and says what works here and how to enable the rest."""

import json
import os
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from typing import NamedTuple

from clsan import environment, layout, logs, options, terminal
from clsan.coverage import Coverage
from clsan.merge import Merger
from clsan.suppressions import Suppressions
from clsan.wording import counted

_PROBE = [sys.executable, "-IS", os.path.join(os.path.dirname(os.path.dirname(__file__)), "probe.py")]
_PATIENCE_SECONDS = 120
_NO_DEVICE = "no OpenCL device; install your GPU's driver, or pocl-opencl-icd to run on the CPU"
_NO_LAYERS = "this loader ignores OPENCL_LAYERS; use clsan run or LD_PRELOAD"


class ProbeError(Exception):
    pass


class Bug(NamedTuple):
    method: str  # in probe.py
    rule: str
    claim: str  # what it shows, if it is caught
    settings: tuple[tuple[str, str], ...] = ()


_NO_STEPPING = ("watchpoints", "0")  # or it would catch it first
_MANY_STEPS = ("max_steps", "100000")  # the probe is Python, which takes long to reach its load
_FIRST_BUG = Bug("use_after_unmap", "use-after-unmap", "a known use-after-unmap is caught")
_OTHER_BUGS = (
    Bug("early_load", "read-not-ready", "page guards catch a load from a pending read", (_NO_STEPPING,)),
    Bug("early_small_load", "read-not-ready", "stepping catches a load from a small pending read", (_MANY_STEPS,)),
    Bug("stale_load", "host-ptr-stale-read", "a stale load from a host pointer is caught", (_MANY_STEPS,)),
    Bug(
        "stale_load",
        "host-ptr-stale-read",
        "guards on host pointers catch it, with guard_host_ptr=1",
        (_NO_STEPPING, ("guard_host_ptr", "1")),
    ),
    Bug("early_small_store", "write-source-modified", "checksums catch a store to a pending write", (_NO_STEPPING,)),
    Bug("early_free", "host-memory-freed", "heap hooks catch an early free"),
)
_KERNEL_BUG = Bug(
    "kernel_overrun",
    "kernel-out-of-bounds",
    "a kernel's store past its buffer is caught, with --kernels",
    (("kernels", "1"),),
)
_KERNEL_CHECKS = "kernel checks"  # among a summary's ways of watching


class Trial(NamedTuple):
    caught: bool
    reached: bool  # the library
    failure: str


def main(_: SimpleNamespace) -> int:
    given = options.from_environment()
    with tempfile.TemporaryDirectory(prefix="clsan-") as scratch:
        library = environment.loadable_library(scratch)
        _say(f"clsan {layout.version()}")
        _say(f"library: {layout.LIBRARY}")
        try:
            found = json.loads(_run_probe([], {}).splitlines()[-1])
        except ProbeError as error:
            _verdict(False, "OpenCL", str(error))
            return 1
        _say(f"loader: {found['loader']}")
        outcomes: list[bool] = []
        for platform in found["platforms"]:
            _say(f"platform: {platform['name']} ({counted(len(platform['devices']), 'device')})")
            for device in platform["devices"]:
                _say(f"  device: {device}")
                outcomes.append(_examine(len(outcomes), library, given))
    if not outcomes:
        _verdict(False, "OpenCL", _NO_DEVICE)
    return 0 if outcomes and all(outcomes) else 1


def _examine(device_number: int, library: str, given: options.Options) -> bool:
    variables = environment.loading_variables(library)
    first = _try(_FIRST_BUG, device_number, variables, given)
    _verdict(first.caught, _FIRST_BUG.claim, first.failure)
    layer = _try(_FIRST_BUG, device_number, {"OPENCL_LAYERS": variables["OPENCL_LAYERS"]}, given)
    _verdict(layer.caught, "also with OPENCL_LAYERS alone", layer.failure if layer.reached else _NO_LAYERS)
    for bug in _OTHER_BUGS:
        trial = _try(bug, device_number, variables, given)
        _verdict(trial.caught, bug.claim, trial.failure)
    problem = environment.kernel_helper_problem()
    trial = Trial(False, False, problem) if problem else _try(_KERNEL_BUG, device_number, variables, given)
    _verdict(trial.caught, _KERNEL_BUG.claim, trial.failure)
    return first.caught


def _try(bug: Bug, device_number: int, variables: dict[str, str], given: options.Options) -> Trial:
    with tempfile.TemporaryDirectory(prefix="clsan-") as log_dir:
        # The user's options count, so that the answer is about their set-up.
        settings = [("log_dir", log_dir), ("quiet", "1"), ("halt_on_error", "0"), *bug.settings]
        # A cached kernel would hide a helper that no longer works.
        settings.append(("kernel_cache", os.path.join(log_dir, "kernels")))
        variables = variables | {"CLSAN_OPTIONS": options.read(given.text, settings).text, "CLSAN_RUN_ID": "doctor"}
        failure = ""
        try:
            _run_probe([str(device_number), bug.method], variables)
        except ProbeError as error:
            failure = str(error)
        merger = Merger(Suppressions([]), [])
        for path in logs.of_run(log_dir, "doctor"):
            merger.add_log(path)
    caught = any(entry.finding.rule == bug.rule for entry in merger.entries())
    return Trial(caught, merger.coverage.processes > 0, failure or _why_missed(merger.coverage, bug))


def _why_missed(coverage: Coverage, bug: Bug) -> str:
    if not coverage.processes:
        return "no call reached the library"
    needed = {
        name: why for name, why in coverage.not_watching.items() if (name == _KERNEL_CHECKS) == (bug is _KERNEL_BUG)
    }
    reasons = [why for name, why in needed.items() if (name, "0") not in bug.settings]
    reasons = reasons or ["; ".join(filter(None, gap)) for gap in coverage.unwatched]
    return "; ".join(dict.fromkeys(filter(None, reasons))) or "it went unnoticed; see CLSAN_OPTIONS"


def _run_probe(arguments: list[str], variables: dict[str, str]) -> str:
    try:
        result = subprocess.run(
            [*_PROBE, *arguments],
            env=environment.inherited() | variables,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ProbeError(f"the test program did not finish in {_PATIENCE_SECONDS} seconds") from error
    if result.returncode:
        raise ProbeError(
            result.stderr.strip().rpartition("\n")[2] or f"the test program ended with {result.returncode}"
        )
    return result.stdout


def _verdict(works: bool, what: str, why_not: str) -> None:
    style = terminal.style_for(terminal.STDOUT)
    line = (
        f"{style('yes', 'good')}  {style(what)}" if works else f"{style('no', 'error')}   {style(f'{what}: {why_not}')}"
    )
    terminal.write(terminal.STDOUT, f"    {line}\n")


def _say(line: str) -> None:
    terminal.write(terminal.STDOUT, terminal.Style(colour=False)(line) + "\n")
