"""Failures that the user can put right."""

from collections.abc import Iterable


class UserError(Exception):
    """Bad usage or unreadable input. The message names the cause, and the command exits with status 2."""

    EXIT_STATUS = 2


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Says that `name` is no `kind`, and which one is nearest."""
    import difflib

    nearest = difflib.get_close_matches(name, list(valid), n=1, cutoff=0)
    return f"unknown {kind} '{name[:80]}'" + "".join(f"; did you mean '{match}'?" for match in nearest)
