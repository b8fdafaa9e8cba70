"""Builds logs in the format of docs/log-format.md. As a program, it logs findings as the library would under `run`."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]

HOSTILE = "<script>alert(1)</script>\"'&]]>\x1b[2J\r\n\x00\x9b\u202e\udc80\uffff{0}[a](1)"


def start(**fields: Any) -> Record:
    return {
        "type": "start",
        "format": 1,
        "run": "",
        "argv": ["./decode", "a b"],
        "loader": "/lib/libOpenCL.so",
    } | fields


def frame(function: str, file: str, line: int, **fields: Any) -> Record:
    return {"function": function, "file": file, "line": line, "module": "/ci/bin/decode", "offset": 16 * line} | fields


def finding(function: str = "checksum", line: int = 41, file: str = "/ci/src/decode.cpp", **fields: Any) -> Record:
    unmap = [frame("fetch", file, 33, site=True)]
    return {
        "type": "finding",
        "id": 1,
        "rule": "use-after-unmap",
        "severity": "error",
        "message": "load from byte 400 of a map that was already unmapped",
        "hint": "finish with the data before the unmap",
        "fingerprint": f"print of {fields.get('rule')} in {function}",
        "role": "load",
        "lane": "host",
        "step": 9,
        "stack": [
            {"function": "memcpy", "module": "/lib/libc.so.6", "offset": 4096},
            frame(function, file, line, site=True),
            frame("main", "/ci/src/main.cpp", 12),
            {"function": "_start", "module": "/ci/bin/decode", "offset": 1},
        ],
        "related": [{"role": "unmapped by clEnqueueUnmapMemObject", "lane": "queue 1", "step": 5, "stack": unmap}],
    } | fields


def in_kernel(record: Record, **fields: Any) -> Record:
    """The finding or side, with a kernel's line on top of its stack."""
    line = {"function": "scale", "file": "<kernel source>", "line": 3, "language": "opencl", "text": "out[i] = a < b;"}
    return record | {"stack": [line | fields, *record["stack"]]}


def summary(**fields: Any) -> Record:
    watching = [{"name": "page guards", "in_use": True, "detail": ""}]
    return {"type": "summary", "devices": ["Sample GPU"], "calls": 10, "watching": watching} | fields


def write(path: str | Path, *records: Record) -> Path:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_complete(path: str | Path, *findings: Record) -> Path:
    return write(path, start(), *findings, summary())


def write_hostile(path: str | Path) -> Path:
    """A log with markup, control characters and invalid UTF-8 in every field that a program can influence."""
    bad = HOSTILE + "INVALID"
    stack = [frame(bad, f"/ci/{bad}.cpp", 3, module=bad, site=True), {"module": bad, "offset": 1}]
    related = [in_kernel({"role": bad, "lane": bad, "stack": stack}, function=bad, file=bad, text=bad)]
    path = write(
        path,
        start(argv=[bad], loader=bad),
        finding(message=bad, hint=bad, missing=bad, label=bad, role=bad, stack=stack, related=related),
        {"type": "hang", "message": bad, "stack": stack, "related": related},
        summary(
            devices=[bad],
            unmodelled=[bad],
            unwatched=[{"reason": bad, "count": 1, "remedy": bad}],
            suppressions=[{"file": bad, "line": 1, "pattern": bad, "hits": 0}],
        ),
    )
    path.write_bytes(path.read_bytes().replace(b"INVALID", b"\xff\xc0"))
    return path


def logging_program(*severities: str) -> list[str]:
    return [sys.executable, "-B", __file__, *severities]


def logging_command(*severities: str) -> str:
    return shlex.join(logging_program(*severities))


if __name__ == "__main__":
    settings = shlex.shlex(os.environ["CLSAN_OPTIONS"], posix=True)
    settings.whitespace, settings.whitespace_split = ":", True
    log_dir = dict(setting.split("=", 1) for setting in settings)["log_dir"]
    findings = [finding(f"has_{severity}", severity=severity) for severity in sys.argv[1:]]
    write(Path(log_dir, f"{os.urandom(8).hex()}.jsonl"), start(run=os.environ["CLSAN_RUN_ID"]), *findings, summary())
