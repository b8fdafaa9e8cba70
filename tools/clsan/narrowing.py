"""Finds a smallest set of suspects that still makes a test fail."""

from collections.abc import Callable
from typing import TypeVar

Suspect = TypeVar("Suspect")


def narrow(suspects: list[Suspect], fails: Callable[[list[Suspect]], bool]) -> list[Suspect]:
    """All of them must fail together, and none must pass. Of equal causes, the earliest is chosen.

    Each cause takes a binary search for the shortest failing prefix, whose last suspect is needed, and one more test.
    """
    causes: list[Suspect] = []
    while suspects:
        passing, failing = 0, len(suspects)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if fails(causes + suspects[:middle]):
                failing = middle
            else:
                passing = middle
        causes.append(suspects[passing])
        suspects = suspects[:passing]
        if suspects and fails(causes):
            break
    return causes
