"""Finds log files and reads them a record at a time."""

import io
import json
import os
from collections.abc import Callable, Iterator
from typing import TextIO

from clsan import records
from clsan.errors import UserError
from clsan.records import MalformedError, Record

FORMAT = 1
MAX_RECORD_CHARACTERS = 16 << 20
_BYTE_ORDER_MARK = "\ufeff"


def find(places: list[str]) -> list[str]:
    """The logs in these folders and below them, each once. A log may also be named itself."""
    found: dict[str, str] = {}
    for place in places:
        paths = [place] if os.path.isfile(place) else list(_below(place))
        if not paths:
            raise UserError(f"{place}: no logs (*.jsonl) in this folder; did the program use OpenCL, and log here?")
        found.update((os.path.realpath(path), path) for path in paths)
    return sorted(found.values())


def of_run(folder: str, run_id: str) -> list[str]:
    """The logs that this run, or a run nested in it, wrote into the folder."""
    paths = [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []
    return sorted(path for path in paths if _is_log(path) and belongs_to(run_id, path))


def belongs_to(run_id: str, path: str, content: bytes | None = None) -> bool:
    """A file that is no readable log is not this run's business."""
    try:
        with _open(path, content) as file:
            return records.text(records.parse(file.readline(MAX_RECORD_CHARACTERS)), "run").startswith(run_id)
    except (OSError, json.JSONDecodeError, MalformedError):
        return False


def read(path: str, consume: Callable[[Record], None], content: bytes | None = None) -> str | None:
    """Gives `consume` each whole record of the file, or of `content`. Returns a warning if the log is cut off."""
    line_number = 0
    started = False
    try:
        with _open(path, content) as file:
            while line := file.readline(MAX_RECORD_CHARACTERS + 1):
                line_number += 1
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise MalformedError(f"the record is larger than the limit of {MAX_RECORD_CHARACTERS >> 20} MiB")
                line = line.removeprefix(_BYTE_ORDER_MARK)  # of a log that was joined to another
                if not line or line.isspace():
                    continue
                try:
                    record = records.parse(line)
                except json.JSONDecodeError as error:
                    if not started:
                        _refuse_other_files(line)
                    if _is_cut_off(line, started) and not file.read(4096).strip():
                        return f"{path}:{line_number}: the last record is cut off or damaged; those before it are used"
                    raise MalformedError(records.syntax_problem(error)) from error
                _check_format(record, started)
                started = True
                consume(record)
    except MalformedError as error:
        raise UserError(f"{path}:{line_number}: {error}") from error
    except OSError as error:
        raise UserError(f"{path}: cannot read the log: {error.strerror}") from error
    return None if started else f"{path}: the log is empty"


def _refuse_other_files(first_line: str) -> None:
    if '{\0"\0' in first_line[:8]:
        raise MalformedError("the log is not UTF-8; save it in that encoding")
    if first_line == "{\n":
        raise MalformedError("not a clsan log; a JSON report goes after --baseline")


def _is_cut_off(line: str, started: bool) -> bool:
    # A crash of the whole machine can leave zeros in place of the last data.
    return "\0" not in line.rstrip("\0\n") and (started or line.startswith(("{", "\0")))


def _check_format(record: Record, started: bool) -> None:
    if record.get("type") == "start":
        found = records.number(record, "format")
        if found > FORMAT:
            raise MalformedError(f"the log has format {found}, newer than this clsan's {FORMAT}; upgrade clsan")
        if found != FORMAT:
            raise MalformedError("not a clsan log: its start record has no 'format'")
    elif not started:
        raise MalformedError("not a clsan log: it does not begin with a start record")


def _open(path: str, content: bytes | None) -> TextIO:
    if content is not None:
        return io.StringIO(content.decode(errors="replace"))
    return open(path, encoding="utf-8-sig", errors="replace")


def _is_log(path: str) -> bool:
    return path.endswith(".jsonl") and os.path.isfile(path)


def _below(place: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename}: cannot read the log folder: {error.strerror}")

    for folder, _, names in os.walk(place, onerror=refuse):
        # macOS archives carry a hidden "._" twin of each file.
        yield from filter(_is_log, (os.path.join(folder, name) for name in names if not name.startswith("._")))
