"""The environment variables that put a program under clsan."""

import os
from typing import NamedTuple

from clsan import layout, native
from clsan.errors import UserError


class Launch(NamedTuple):
    run_id: str
    log_dir: str
    inbox: int  # a descriptor, or -1
    variables: dict[str, str]


def inherited() -> dict[str, str]:
    """The environment as the caller gave it. Python adds LC_CTYPE to `os.environ` under the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


def loadable_library(link_folder: str) -> str:
    """A path of the library that LD_PRELOAD can hold: its own, or else a link made in `link_folder`."""
    if not os.path.isfile(layout.LIBRARY):
        raise UserError(f"{layout.LIBRARY} is missing; build or install clsan again")
    if native.ask("preloadable", layout.LIBRARY):
        return layout.LIBRARY
    link = os.path.join(link_folder, os.path.basename(layout.LIBRARY))
    if not native.ask("preloadable", link):
        raise UserError(f"LD_PRELOAD can hold neither {layout.LIBRARY} nor a link at {link}: no spaces or colons fit")
    os.makedirs(link_folder, exist_ok=True)
    if not os.path.islink(link):
        os.symlink(layout.LIBRARY, link)
    return link


def kernel_helper_problem() -> str:
    """What the checking of kernels lacks and how to get it; empty if nothing."""
    return native.ask("helper_problem", layout.LIBRARY)[0]


def loading_variables(library: str) -> dict[str, str]:
    """The variables that load `library`, with the user's own entries kept."""
    return dict(native.pairs(native.ask("loading", library)))


def prepare_launch(library: str, options_text: str) -> Launch:
    """Makes a temporary folder if the options have no log_dir."""
    run_id, log_dir, inbox, *variables = native.ask("launch", library, options_text)
    return Launch(run_id, log_dir, int(inbox), dict(native.pairs(variables)))
