"""The environment variables that put a program under clsan."""

import os
from collections.abc import Mapping

from clsan import layout
from clsan.errors import UserError

_LIBRARY_NAME = os.path.basename(layout.LIBRARY)
_ASAN_OPTION = "verify_asan_link_order=0"


def inherited() -> dict[str, str]:
    """The environment as the caller gave it. Python adds LC_CTYPE to `os.environ` under the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


def can_be_listed(path: str) -> bool:
    """The dynamic loader splits LD_PRELOAD at spaces and colons, expands `$`, and has no quoting."""
    return not any(character in path for character in " :$")


def loadable_library(link_folder: str) -> str:
    """A path of the library that LD_PRELOAD can hold: its own, or else a link made in `link_folder`."""
    if not os.path.isfile(layout.LIBRARY):
        raise UserError(f"{layout.LIBRARY} is missing; build or install clsan again")
    if can_be_listed(layout.LIBRARY):
        return layout.LIBRARY
    link = os.path.join(link_folder, _LIBRARY_NAME)
    if not can_be_listed(link):
        raise UserError(f"LD_PRELOAD can hold neither {layout.LIBRARY} nor a link at {link}: no spaces or colons fit")
    os.makedirs(link_folder, exist_ok=True)
    if not os.path.islink(link):
        os.symlink(layout.LIBRARY, link)
    return link


def loading_variables(current: Mapping[str, str], library: str) -> dict[str, str]:
    """The variables that load `library`, with the user's own entries kept."""
    preloads = _without_clsan(current.get("LD_PRELOAD", "").replace(" ", ":"))
    layers = _without_clsan(current.get("OPENCL_LAYERS", ""))
    asan = [option for option in current.get("ASAN_OPTIONS", "").split(":") if option not in ("", _ASAN_OPTION)]
    return {
        "LD_PRELOAD": ":".join([library, *preloads]),
        "OPENCL_LAYERS": ":".join([*layers, library]),
        "ASAN_OPTIONS": ":".join([*asan, _ASAN_OPTION]),
    }


def _without_clsan(entries: str) -> list[str]:
    return [entry for entry in entries.split(":") if entry and os.path.basename(entry) != _LIBRARY_NAME]
