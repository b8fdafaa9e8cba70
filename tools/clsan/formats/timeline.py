"""Lays out a finding's operations as a picture: a row for each lane, a column for each step."""

import re
import textwrap
from typing import NamedTuple

from clsan.findings import Finding
from clsan.wording import printable

_LANE_NAMES_WIDTH = 84
_LANE_HEIGHT = 58
_COLUMN_WIDTH = 296
_BOX_WIDTH = 276
_BOX_HEIGHT = 44
_BOX_CHARACTERS = 33  # of a monospaced font
_GAP_HEIGHT = 34
_WAIT_FOR = "a wait for "


class Lane(NamedTuple):
    name: str
    y: int


class Box(NamedTuple):
    number: int  # in order of time, from 1
    lines: list[str]
    role: str
    x: int
    y: int  # of its middle
    offending: bool
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT


class Gap(NamedTuple):
    """The arrow for the missing wait. It runs below all lanes, so that it crosses no box."""

    path: str
    label: str
    x: int
    y: int


class Timeline(NamedTuple):
    width: int
    height: int
    start: int
    lanes: list[Lane]
    boxes: list[Box]  # in the order of the finding's sides
    gap: Gap | None


def lay_out(finding: Finding) -> Timeline:
    sides = finding.sides
    names = sorted({"host", *(side.lane for side in sides)}, key=lambda name: (name != "host", len(name), name))
    lane_y = {name: row * _LANE_HEIGHT + _LANE_HEIGHT // 2 for row, name in enumerate(names)}
    # At equal steps the offending side comes last, as it is judged against what came before.
    by_time = sorted(range(len(sides)), key=lambda index: (sides[index].step, -index))
    columns = {index: column for column, index in enumerate(by_time)}
    boxes = [
        Box(
            number=columns[index] + 1,
            lines=textwrap.wrap(printable(side.role or finding.rule), _BOX_CHARACTERS, max_lines=2, placeholder="…"),
            role=side.role,
            x=_LANE_NAMES_WIDTH + 12 + columns[index] * _COLUMN_WIDTH,
            y=lane_y[side.lane],
            offending=index == 0,
        )
        for index, side in enumerate(sides)
    ]
    lanes_height = len(names) * _LANE_HEIGHT
    gap = None
    if finding.missing and len(boxes) > 1:
        kind = re.search("wait|unmap|map|flush", finding.missing.lower())
        label = f"missing {kind[0] if kind else 'wait'}"
        gap = _gap(boxes[_start_of_gap(finding)], boxes[0], label, lanes_height + _GAP_HEIGHT // 2)
    return Timeline(
        width=_LANE_NAMES_WIDTH + len(sides) * _COLUMN_WIDTH + 16,
        height=lanes_height + (_GAP_HEIGHT if gap else 0),
        start=_LANE_NAMES_WIDTH,
        lanes=[Lane(*item) for item in lane_y.items()],
        boxes=boxes,
        gap=gap,
    )


def _start_of_gap(finding: Finding) -> int:
    """The side whose command `missing` names, or else the first that the offending one conflicts with."""
    command = finding.missing.removeprefix(_WAIT_FOR)
    return next((index for index, side in enumerate(finding.sides) if index and side.role.endswith(command)), 1)


def _gap(one: Box, other: Box, label: str, y: int) -> Gap:
    earlier, later = sorted([one, other])
    from_x, to_x = earlier.x + _BOX_WIDTH // 2, later.x + _BOX_WIDTH // 2
    path = f"M{from_x} {earlier.y + _BOX_HEIGHT // 2} V{y} H{to_x} V{later.y + _BOX_HEIGHT // 2 + 3}"
    return Gap(path, label, (from_x + to_x) // 2, y)
