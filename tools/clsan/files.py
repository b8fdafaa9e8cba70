"""The text files that users name."""

from clsan import terminal
from clsan.errors import UserError


def read_text(path: str, kind: str, max_characters: int) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(max_characters + 1)
    except OSError as error:
        raise UserError(f"{path}: cannot read the {kind}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: the {kind} is not UTF-8; save it in that encoding") from error
    if len(text) > max_characters:
        raise UserError(f"{path}: the {kind} is larger than the limit of {max_characters >> 20} MiB")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{path}:{line}: the {kind} has a NUL byte; save it as UTF-8 text")
    return text


def write_output(path: str | None, text: str) -> None:
    """To standard output if there is no path."""
    if path is None:
        terminal.write(terminal.STDOUT, text)
        return
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
