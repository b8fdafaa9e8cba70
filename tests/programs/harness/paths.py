"""Where the sources and the built programs are."""

import os
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
RULES = SOURCES.parent.parent / "docs" / "rules"

BUILD = Path(os.environ.get("CLSAN_BUILD_DIR", SOURCES.parent.parent / "build")).resolve()
PROGRAMS = BUILD / "tests" / "programs"

PREFIX = Path(os.environ.get("CLSAN_PREFIX", BUILD)).resolve()
COMMAND = PREFIX / "bin" / "clsan"
LIBRARY = PREFIX / "lib" / "libclsan.so"
