"""Where the parts of clsan are, in an installed prefix or a build tree."""

import os

DATA = os.path.normpath(os.path.join(__file__, "../../.."))
PREFIX = os.path.normpath(os.path.join(DATA, "../.."))
LIBRARY = os.path.join(PREFIX, "lib/libclsan.so")
NATIVE = os.path.join(PREFIX, "lib/clsan/native.so")
COMMAND = os.path.join(PREFIX, "bin/clsan")
PYTEST_PLUGIN = os.path.join(DATA, "pytest")
RULES = os.path.join(DATA, "rules")


def version() -> str:
    with open(os.path.join(DATA, "version"), encoding="utf-8") as file:
        return file.read().strip()


def rule_names() -> list[str]:
    return sorted(entry.name for entry in os.scandir(RULES) if entry.is_dir())
