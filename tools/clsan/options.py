"""CLSAN_OPTIONS and the flags that stand for options, as the library reads them."""

import os
from collections.abc import Iterable
from types import SimpleNamespace
from typing import NamedTuple

from clsan import native


class Options(NamedTuple):
    text: str  # gives them all to a program, in whatever folder it runs
    log_dir: str
    fail_on: str
    exitcode: int
    quiet: bool
    kernels: bool
    harsh: list[str]
    suppressions: list[str]
    wrappers: list[str]


def read(text: str, settings: Iterable[tuple[str, str]] = ()) -> Options:
    """The settings win over the text."""
    whole, *words = native.ask("read_options", text, *(word for setting in settings for word in setting))
    values = native.pairs(words)
    single = dict(values)
    return Options(
        text=whole,
        log_dir=single["log_dir"],
        fail_on=single["fail_on"],
        exitcode=int(single["exitcode"]),
        quiet=single["quiet"] == "1",
        kernels=single["kernels"] == "1",
        harsh=[liberty for liberty in single["harsh"].split(",") if liberty != "0"],
        suppressions=[value for name, value in values if name == "suppressions"],
        wrappers=[value for name, value in values if name == "wrapper"],
    )


def from_environment(settings: Iterable[tuple[str, str]] = ()) -> Options:
    return read(os.environ.get("CLSAN_OPTIONS", ""), settings)


def of_flags(arguments: SimpleNamespace) -> list[tuple[str, str]]:
    names = ("all", "kernels", "harsh", "log_dir", "fail_on")
    settings = [(name, "1" if value is True else value) for name in names if (value := getattr(arguments, name, None))]
    return settings + [(name, value) for name in ("suppressions", "wrapper") for value in getattr(arguments, name)]
