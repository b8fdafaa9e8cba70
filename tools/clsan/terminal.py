"""Writing to the user's terminal or CI log."""

import contextlib
import os

from clsan.wording import printable

STDOUT, STDERR = 1, 2
_CODES = {"error": "1;31", "warning": "1;35", "note": "1;36", "good": "1;32", "strong": "1", "faint": "2"}


class Style:
    """Makes text printable and, if wanted, colours it."""

    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def __call__(self, text: str, look: str | None = None) -> str:
        text = printable(text)
        return f"\x1b[{_CODES[look]}m{text}\x1b[0m" if self.colour and look else text


def style_for(descriptor: int) -> Style:
    return Style(os.isatty(descriptor) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")


def write(descriptor: int, text: str) -> None:
    """A reader that has left, such as `head`, does not change the exit status."""
    with contextlib.suppress(BrokenPipeError), open(descriptor, "w", encoding="utf-8", closefd=False) as stream:
        stream.write(text)


def write_stderr(text: str) -> None:
    # With stderr closed or full there is nowhere left to complain.
    with contextlib.suppress(OSError):
        write(STDERR, text)


def complain(message: str) -> None:
    write_stderr(f"clsan: {printable(message)}\n")
