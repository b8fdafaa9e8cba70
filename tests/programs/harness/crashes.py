"""Whose code a program crashed in, from the stack that support/crash_witness.h wrote."""

import enum
import re
from pathlib import Path

_FRAME = re.compile(r"(?P<module>[^(\[]*)(?:\((?P<function>\w*))?")
_RUNTIME = ("libc.so", "libstdc++.so", "libgcc_s.so", "ld-linux")
_FREEING = ("free", "cfree", "realloc", "_ZdlPv", "_ZdaPv")


class Culprit(enum.Enum):
    CLSAN = "clsan"
    PROGRAM = "the program"
    DRIVER = "the driver"
    UNKNOWN = "an unknown place"


def culprit_of(stack: str, program: Path) -> Culprit:
    """The innermost frame decides, less the C and C++ runtimes and a hook that only passed on a bad free."""
    matches = (_FRAME.match(line) for line in stack.splitlines())
    frames = [(Path(match["module"]).name, match["function"] or "") for match in matches if match]
    in_runtime = bool(frames) and frames[0][0].startswith(_RUNTIME)
    frames = [(module, function) for module, function in frames if not module.startswith(_RUNTIME)]
    hook = next((index for index, (module, _) in enumerate(frames) if module != "libclsan.so"), 0)
    if in_runtime and hook and frames[hook - 1][1].startswith(_FREEING):
        frames = frames[hook:]
    if not frames or not frames[0][0]:
        return Culprit.UNKNOWN
    return {"libclsan.so": Culprit.CLSAN, program.name: Culprit.PROGRAM}.get(frames[0][0], Culprit.DRIVER)
