"""Function names, sites and fingerprints for frames that get their symbols late.

These follow src/report, so that a stripped build gives the same findings as one with debug information.
"""

import ctypes
import functools
import os
import re

from clsan.errors import UserError
from clsan.findings import Frame, Side

_LIBRARY_HEADER = re.compile(
    r"^/usr/include/|/include/c\+\+/|/lib/(gcc|clang)/.*/include/|/boost/compute/|/(opencl|cl|cl2)\.hpp$"
)
_LIBRARY_FUNCTIONS = ("std::", "__gnu_cxx::", "cl::", "boost::compute::")


def function_name(signature: str) -> str:
    """The qualified name alone: no return type, parameters or suffix such as ".cold"."""
    return _without_return_type(_without_parameters(re.sub(r"^(\w+)\..*| \[clone .*", r"\1", signature)))


def with_site_moved_on(stack: list[Frame]) -> tuple[Frame, ...]:
    """The frame that was marked for its module may turn out to be a header's code, inlined into the user's."""
    marked = next((index for index, frame in enumerate(stack) if frame.site), len(stack))
    site = next((index for index in range(marked, len(stack)) if _is_users(stack[index])), marked)
    return tuple(frame._replace(site=index == site) for index, frame in enumerate(stack))


def fingerprint(rule: str, sides: tuple[Side, ...]) -> str:
    parts = [rule]
    for site in (sides[0].site, sides[1].site if len(sides) > 1 else Frame()):
        parts += [site.function, os.path.basename(site.file or site.module)]
    identity = "\n".join(parts).encode()
    return f"{_xxhash().XXH3_64bits(identity, ctypes.c_size_t(len(identity))):016x}"


@functools.cache
def _xxhash() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libxxhash.so.0")
    except OSError as error:
        raise UserError("--debug-dir needs xxHash; on Debian or Ubuntu, install libxxhash0") from error
    library.XXH3_64bits.restype = ctypes.c_uint64
    return library


def _is_users(frame: Frame) -> bool:
    return not (_LIBRARY_HEADER.search(frame.file) if frame.file else frame.function.startswith(_LIBRARY_FUNCTIONS))


def _without_parameters(signature: str) -> str:
    depth = 0
    for index in range(signature.rfind(")"), -1, -1):
        depth += (signature[index] == ")") - (signature[index] == "(")
        if depth == 0:
            return signature[:index]
    return signature


def _without_return_type(name: str) -> str:
    start = depth = 0
    for index, character in enumerate(name):
        if depth == 0 and (index == start or name[index - 1] == ":") and name.startswith("operator", index):
            break
        depth += (character in "<({") - (character in ">)}")
        # "f() const::{lambda()#1}" is all name.
        if depth == 0 and character == " " and not name.startswith(" const::", index):
            start = index + 1
    return name[start:]
