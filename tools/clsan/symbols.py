"""Gives the frames of stripped programs their functions and lines, from debug files found by build id."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator

from clsan import elf, logs, native, places
from clsan.errors import UserError
from clsan.findings import Finding, Frame, read_sides
from clsan.merge import Merger
from clsan.records import Record
from clsan.suppressions import Suppressions


class Symbols:
    """Reads the logs once for their addresses, so that each debug file is loaded only once."""

    def __init__(self, log_paths: list[str], debug_dirs: list[str]) -> None:
        debug_files = dict(_debug_files(debug_dirs))
        self._offsets: defaultdict[str, set[int]] = defaultdict(set)
        self._site_modules: dict[str, str] = {}
        for path in log_paths:
            logs.read(path, self._note_addresses)
        self._calls = {
            (build_id, offset): calls
            for build_id, offsets in self._offsets.items()
            if build_id in debug_files
            for offset, calls in _look_up(debug_files[build_id], offsets).items()
        }
        self.warnings = [
            f"no debug file for {module} (build id {build_id}) in {', '.join(debug_dirs)}"
            for build_id, module in sorted(self._site_modules.items())
            if build_id not in debug_files
        ]

    def refine(self, finding: Finding) -> Finding:
        stacks = tuple(tuple(call for frame in stack for call in self._expand(frame)) for stack in finding.stacks)
        return finding if stacks == finding.stacks else places.with_sites(finding.with_stacks(stacks))

    def _expand(self, frame: Frame) -> list[Frame]:
        calls = None if frame.file else self._calls.get((frame.build_id, frame.offset))
        if not calls:
            return [frame]
        return [frame._replace(function=call.function, file=call.file, line=call.line) for call in calls]

    def _note_addresses(self, record: Record) -> None:
        if record.get("type") != "finding":
            return
        for side in read_sides(record):
            for frame in side.stack:
                if frame.build_id and not frame.file:
                    self._offsets[frame.build_id].add(frame.offset)
                    if frame.site:
                        self._site_modules[frame.build_id] = frame.module


def merge_with_symbols(
    log_paths: list[str], suppressions: Suppressions, wrappers: list[str], debug_dirs: list[str]
) -> Merger:
    symbols = Symbols(log_paths, debug_dirs) if debug_dirs else None
    merger = Merger(suppressions, wrappers, symbols.refine if symbols else None)
    for path in log_paths:
        merger.add_log(path)
    merger.warnings += symbols.warnings if symbols else []
    return merger


def _debug_files(debug_dirs: list[str]) -> Iterator[tuple[str, str]]:
    """Build ids and paths. The layout is free: a .build-id tree, *.debug files or an unstripped build."""
    for debug_dir in debug_dirs:
        if not os.path.isdir(debug_dir):
            raise UserError(f"--debug-dir {debug_dir}: no such folder")
        for folder, _, names in os.walk(debug_dir):
            for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
                identity = elf.identify(path)
                if identity and identity.has_lines:
                    yield identity.build_id, path


def _look_up(debug_file: str, offsets: set[int]) -> dict[int, list[Frame]]:
    """The calls at each offset, innermost first."""
    command = ["addr2line", "--addresses", "--functions", "--inlines", f"--exe={debug_file}"]
    addresses = "".join(f"{offset:#x}\n" for offset in offsets)
    try:
        result = subprocess.run(command, input=addresses, capture_output=True, errors="replace", check=True)
    except FileNotFoundError as error:
        raise UserError("--debug-dir needs addr2line; on Debian or Ubuntu, install binutils") from error
    except subprocess.CalledProcessError as error:
        raise UserError(f"{debug_file}: cannot read the debug file: {error.stderr.strip()}") from error
    _, *answers = re.split(r"^(0x[0-9a-f]+)\n", result.stdout, flags=re.MULTILINE)
    return {int(address, 16): list(_calls(answer)) for address, answer in zip(answers[::2], answers[1::2], strict=True)}


def _calls(answer: str) -> Iterator[Frame]:
    for symbol, file, line in re.findall(r"(.*)\n(.*):(\d+|\?).*\n", answer):
        name = "" if symbol == "??" else native.ask("function_names", symbol)[0]
        if file not in ("", "??") and line not in ("?", "0"):
            yield Frame(name, os.path.normpath(file), int(line))
        elif name:
            yield Frame(name)
