"""clsan doctor: runs a known bug on each device, and says what works here and how to enable the rest."""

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
_KNOWN_BUG = "use-after-unmap"
_PATIENCE_SECONDS = 120
_NO_DEVICE = "no OpenCL device; install your GPU's driver, or pocl-opencl-icd to run on the CPU"
_NO_LAYERS = "this loader ignores OPENCL_LAYERS; use clsan run or LD_PRELOAD"


class ProbeError(Exception):
    pass


class Trial(NamedTuple):
    caught: bool
    coverage: Coverage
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
    variables = environment.loading_variables(os.environ, library)
    full = _try_known_bug(device_number, variables, given)
    _verdict(full.caught, f"a known {_KNOWN_BUG} is caught", full.failure)
    layer = _try_known_bug(device_number, {"OPENCL_LAYERS": variables["OPENCL_LAYERS"]}, given)
    _verdict(layer.caught, "also with OPENCL_LAYERS alone", layer.failure if layer.coverage.processes else _NO_LAYERS)
    for name in sorted(full.coverage.watching):
        _verdict(True, name, "")
    for name, why in sorted(full.coverage.not_watching.items()):
        _verdict(False, name, why)
    return full.caught


def _try_known_bug(device_number: int, variables: dict[str, str], given: options.Options) -> Trial:
    with tempfile.TemporaryDirectory(prefix="clsan-") as log_dir:
        # The user's options count, so that the answer is about their set-up.
        settings = [*given.settings, ("log_dir", log_dir), ("quiet", "1"), ("halt_on_error", "0")]
        failure = ""
        try:
            _run_probe(
                [str(device_number)], variables | {"CLSAN_OPTIONS": options.joined(settings), "CLSAN_RUN_ID": "doctor"}
            )
        except ProbeError as error:
            failure = str(error)
        merger = Merger(Suppressions([]))
        for path in logs.of_run(log_dir, "doctor"):
            merger.add_log(path)
    caught = any(entry.finding.rule == _KNOWN_BUG for entry in merger.entries.values())
    reason = "see CLSAN_OPTIONS and what is off below" if merger.coverage.processes else "no call reached the library"
    return Trial(caught, merger.coverage, failure or reason)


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
