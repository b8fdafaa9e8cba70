"""Starts programs on one driver, with clsan brought in one way or another."""

import contextlib
import enum
import os
import resource
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import paths
from harness.outcome import Outcome, read_records

FINDINGS_STATUS = 66
SKIP_STATUS = 77
EMULATOR = shlex.split(os.environ.get("CLSAN_EMULATOR", ""))  # qemu-user, with its options
HUNG_AFTER_S = 300 if EMULATOR else 60

DRIVERS = {
    "pocl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"},
    "rusticl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
    "intel": {
        "OCL_ICD_VENDORS": str(paths.INTEL_PREFIX / "etc/OpenCL/vendors/intel-ocl-cpu.icd"),
        "LD_LIBRARY_PATH": str(paths.INTEL_PREFIX / "lib"),
    },
    "fake": {"OCL_ICD_VENDORS": str(paths.FAKE_DRIVER)},
    "environment": {},
}
_NOT_INHERITED = ("LD_PRELOAD", "OPENCL_LAYERS", "CLSAN_OPTIONS", "CLSAN_RUN_ID")


class Way(enum.Enum):
    BARE = "bare"
    LAUNCHER = "launcher"
    PRELOAD = "preload"
    LAYER = "layer"


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    folder: Path

    def await_record(self, record_type: str) -> None:
        """Returns when the log has such a record or the program has ended."""
        deadline = time.monotonic() + HUNG_AFTER_S
        while self.process.poll() is None:
            if any(record["type"] == record_type for record in read_records(self.folder / "logs")):
                return
            assert time.monotonic() < deadline, f"no {record_type} record"
            time.sleep(0.02)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def output(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    def outcome(self) -> Outcome:
        try:
            self.process.communicate(timeout=HUNG_AFTER_S)
        except subprocess.TimeoutExpired:
            pytest.fail("the program hangs", pytrace=False)
        status = self.process.returncode
        if status == SKIP_STATUS:
            pytest.skip(self.output("stderr").partition("\n")[0])
        return Outcome(status, self.output("stdout"), self.output("stderr"), read_records(self.folder / "logs"))


class Runner:
    def __init__(self, driver: str, scratch: Path, kernel_cache: Path) -> None:
        self.driver = driver
        self._kernel_cache = kernel_cache
        self._scratch = scratch
        self._runs = 0
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def __call__(self, *command: str | Path, **settings) -> Outcome:
        with self.start(*command, **settings) as running:
            return running.outcome()

    @contextlib.contextmanager
    def start(
        self,
        *command: str | Path,
        way: Way = Way.PRELOAD,
        options: str = "",
        kernels: bool = False,
        variables: Mapping[str, str | Path] | None = None,
    ) -> Iterator[Running]:
        """`variables` are the user's own; clsan joins any LD_PRELOAD or OPENCL_LAYERS among them."""
        if kernels and not paths.HELPER.exists():
            pytest.skip("clsan was built without Clang 16")
        self._runs += 1
        folder = self._scratch / f"run-{self._runs}"
        logs = folder / "logs"
        logs.mkdir(parents=True)
        added = DRIVERS[self.driver] | {name: str(value) for name, value in (variables or {}).items()}
        arguments = [str(part) for part in command]
        options = _joined("self_check=1", f"kernels=1:kernel_cache={self._kernel_cache}" if kernels else "", options)
        if way is Way.LAUNCHER:
            arguments = [str(paths.COMMAND), "run", "--log-dir", str(logs), "--", *arguments]
            added["CLSAN_OPTIONS"] = options
        elif way is not Way.BARE:
            added["CLSAN_OPTIONS"] = _joined(f"log_dir={logs}", options)
        if way is Way.PRELOAD:
            added["LD_PRELOAD"] = _joined(str(paths.LIBRARY), added.get("LD_PRELOAD", ""))
        if way is Way.LAYER:
            added["OPENCL_LAYERS"] = _joined(added.get("OPENCL_LAYERS", ""), str(paths.LIBRARY))

        if EMULATOR:
            # The emulator is a program of this machine's, and must not load what is meant for the one that it runs.
            settings = [f"{name}={added.pop(name)}" for name in list(added) if name.startswith("LD_")]
            arguments = [*EMULATOR, *(word for setting in settings for word in ("-E", setting)), *arguments]

        # pytest shows what is printed here when the test fails.
        print("$", shlex.join([*(f"{name}={value}" for name, value in added.items()), *arguments]))
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED} | added
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                arguments,
                env=environment,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        running = Running(process, folder)
        with process:
            try:
                yield running
            finally:
                if process.poll() is None:
                    running.kill()
                print(running.output("stdout")[-4000:], running.output("stderr")[:8000], sep="")


def _joined(*entries: str) -> str:
    return ":".join(entry for entry in entries if entry)
