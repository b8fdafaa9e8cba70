"""Where the sources and the built programs are."""

import os
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
RULES = SOURCES.parent.parent / "docs" / "rules"

BUILD = Path(os.environ.get("CLSAN_BUILD_DIR", SOURCES.parent.parent / "build")).resolve()
PROGRAMS = BUILD / "tests" / "programs"
FAKE_DRIVER = BUILD / "tests" / "fake_driver" / "fake.icd"
INTEL_PREFIX = Path(os.environ.get("CLSAN_INTEL_PREFIX", BUILD / "intel")).resolve()

PREFIX = Path(os.environ.get("CLSAN_PREFIX", BUILD)).resolve()
COMMAND = PREFIX / "bin" / "clsan"
LIBRARY = PREFIX / "lib" / "libclsan.so"
HELPER = PREFIX / "lib" / "clsan" / "clsan-rewrite"
