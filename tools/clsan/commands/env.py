"""clsan env: the variables that turn clsan on for a container or a service."""

import hashlib
import os
import re
import shlex
from types import SimpleNamespace

from clsan import environment, layout, terminal


def main(arguments: SimpleNamespace) -> int:
    variables = environment.loading_variables(environment.loadable_library(_lasting_link_folder()))
    lines = [_assignment(name, value, arguments.format) for name, value in variables.items()]
    terminal.write(terminal.STDOUT, "\n".join(lines) + "\n")
    return 0


def _lasting_link_folder() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "clsan", hashlib.sha256(os.fsencode(layout.LIBRARY)).hexdigest()[:16])


def _assignment(name: str, value: str, form: str) -> str:
    if form == "shell":
        return f"export {name}={shlex.quote(value)}"
    if form == "docker":
        escaped = re.sub(r'["$\\]', r"\\\g<0>", value)
        return f'ENV {name}="{escaped}"'
    return f"{name}={value}"
