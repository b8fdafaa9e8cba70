"""The two things that clsan needs from an ELF file, without starting a program for each file of a large folder."""

import struct
from typing import BinaryIO, NamedTuple

_MAGIC_64_BIT_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<40xQ12xHH")  # section table's offset, number of sections, section of their names
_SECTION = struct.Struct("<I20xQQ24x")  # name, offset, size
_NOTE = struct.Struct("<4xI8x")  # size of the id that follows
_MAX_SECTION_BYTES = 1 << 20


class Identity(NamedTuple):
    build_id: str
    has_lines: bool


def identify(path: str) -> Identity | None:
    """None for anything but a readable ELF file with a build id."""
    try:
        with open(path, "rb") as file:
            sections = _sections(file)
            note = _contents(file, *sections[b".note.gnu.build-id"])
        (size,) = _NOTE.unpack_from(note)
    except (OSError, LookupError, OverflowError, ValueError, struct.error):
        return None
    return Identity(note[_NOTE.size :][:size].hex(), b".debug_line" in sections)


def _sections(file: BinaryIO) -> dict[bytes, tuple[int, int]]:
    header = file.read(_HEADER.size)
    if not header.startswith(_MAGIC_64_BIT_LITTLE_ENDIAN):
        return {}
    table_offset, count, names_index = _HEADER.unpack(header)
    table = list(_SECTION.iter_unpack(_contents(file, table_offset, count * _SECTION.size)))
    names = _contents(file, *table[names_index][1:])
    return {names[name : names.index(b"\0", name)]: (offset, size) for name, offset, size in table}


def _contents(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(min(size, _MAX_SECTION_BYTES))
