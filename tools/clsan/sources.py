"""Finds the source files that frames name, in a checkout that may not be the one they were built in."""

import functools
import os
from typing import NamedTuple

from clsan.errors import UserError
from clsan.findings import Frame

_MAX_SOURCE_BYTES = 16 << 20
_MAX_LINE_CHARACTERS = 240
_SYSTEM_FOLDERS = ("/usr/include/", "/usr/lib/", "/usr/local/include/", "/usr/local/lib/")


class SourceLine(NamedTuple):
    number: int
    text: str


class Sources:
    def __init__(self, root: str | None = None) -> None:
        """The root defaults to the git checkout around the current folder, or else that folder."""
        if root is not None and not os.path.isdir(root):
            raise UserError(f"--source-root {root}: no such folder")
        self.root = os.path.realpath(root or _checkout_around(_working_folder()))
        self._root_was_named = root is not None
        self.path = functools.cache(self._find)

    def _find(self, recorded: str) -> str:
        """Relative to the root if the file is there, else as recorded."""
        path = os.path.normpath(recorded)
        if "\0" in path:
            return path
        if os.path.isabs(path):
            inside = os.path.relpath(os.path.realpath(path), self.root)
            if not inside.startswith("../"):
                return inside
            if path.startswith(_SYSTEM_FOLDERS) or (os.path.isfile(path) and not self._root_was_named):
                return path
        parts = [part for part in path.split("/") if part not in ("", "..")]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((tail for tail in tails if os.path.isfile(os.path.join(self.root, tail))), path)

    def in_checkout(self, recorded: str) -> bool:
        path = self.path(recorded)
        return not path.startswith(("/", "../")) and os.path.isfile(os.path.join(self.root, path))

    def file(self, frame: Frame) -> str:
        # In a kernel, a relative name may be that of an embedded header, which is no file.
        is_path = os.path.isabs(frame.file) if frame.in_kernel else bool(frame.file)
        return self.path(frame.file) if is_path else frame.file

    def location(self, frame: Frame) -> str:
        if frame.file:
            return self.file(frame) + (f":{frame.line}" if frame.line else "")
        return f"{os.path.basename(frame.module)}+{frame.offset:#x}" if frame.module else "unknown place"

    def excerpt(self, frame: Frame, context: int) -> list[SourceLine]:
        """The frame's line and `context` more on each side; nothing if the source is not here."""
        if frame.in_kernel:  # a file of that name need not be what the driver compiled
            return [_source_line(frame.line, frame.text)] if frame.text else []
        lines = _read_lines(os.path.join(self.root, self.path(frame.file))) if frame.file else []
        if not 1 <= frame.line <= len(lines):
            return []
        numbers = range(max(frame.line - context, 1), min(frame.line + context, len(lines)) + 1)
        return [_source_line(number, lines[number - 1]) for number in numbers]


def _source_line(number: int, text: str) -> SourceLine:
    return SourceLine(number, text[:_MAX_LINE_CHARACTERS].rstrip().expandtabs(4))


def _working_folder() -> str:
    """The checked program may have removed it."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def _checkout_around(start: str) -> str:
    folder = start
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == "/":
            return start
        folder = os.path.dirname(folder)
    return folder


@functools.lru_cache(maxsize=64)
def _read_lines(path: str) -> list[str]:
    if not os.path.isfile(path) or os.path.getsize(path) > _MAX_SOURCE_BYTES:
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.readlines()
    except OSError:
        return []
