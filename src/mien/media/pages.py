"""Checking the pages of an ASF (WMV) or Ogg file. FFmpeg drops a broken page, with its frames, and gives no error.

These formats cut their packets into *pages*, and a packet's place in the file is that of the page in which it starts.
So the places alone cannot show a loss, and the pages' own headers have to be read.
"""

from __future__ import annotations

import io
import uuid
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

# Reads one page from where the file stands, and says whether it is well formed.
_ReadPage = Callable[[IO[bytes]], bool]

# The object in an ASF header that describes the file, and the place in it of the size that all pages have.
_ASF_FILE_PROPERTIES, _ASF_PAGE_SIZE_AT = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le, 92
# Two bits of a page's flags give the width in bytes of each of its fields.
_ASF_WIDTHS = (0, 1, 2, 4)
_OGG_HEADER_BYTES = 27
_OGG_CHECKSUM = slice(22, 26)
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Pages:
    """Finds the broken pages of one file. In a format without pages there are none."""

    def __init__(self, path: Path, format_name: str) -> None:
        self._path, self._read_page = path, _page_reader(path, format_name)
        self._intact = range(0)  # the last run of bytes that was found in order

    def any_broken(self, first: int, last: int) -> bool:
        """Return whether a page is broken, from the one that starts at byte `first` to the one that holds `last`."""
        if self._read_page is None or (first in self._intact and last in self._intact):
            return False
        with self._path.open("rb") as file:
            file.seek(self._intact.stop if first in self._intact else first)
            while file.tell() <= last:
                if not self._read_page(file):
                    return bool(file.read(1))  # half a page at the end is a cut, and no damage
            self._intact = range(first, file.tell())
        return False


def _page_reader(path: Path, format_name: str) -> _ReadPage | None:
    if format_name not in ("asf", "ogg") or not path.is_file():  # a named pipe cannot be read twice
        return None
    if format_name == "ogg":
        return _read_ogg_page
    with path.open("rb") as file:
        file.seek(16)
        header = file.read(min(int.from_bytes(file.read(8), "little"), path.stat().st_size))
    properties = header[header.find(_ASF_FILE_PROPERTIES) :]
    size = int.from_bytes(properties[_ASF_PAGE_SIZE_AT:][:4], "little")
    return partial(_read_asf_page, size=size) if size else None


def _read_asf_page(file: IO[bytes], size: int) -> bool:
    """An ASF page has no checksum. It is well formed if it holds pieces of packets, which name a track and fit."""
    page = io.BytesIO(file.read(size))

    def field(width_code: int) -> int:
        return int.from_bytes(page.read(_ASF_WIDTHS[width_code & 3]), "little")

    flags = field(1)
    if flags & 0x80:  # some bytes for error correction come first
        page.seek(flags & 0x0F, io.SEEK_CUR)
        flags = field(1)
    widths = field(1)
    for shift in 5, 1, 3:  # the page's length, its number and its padding
        field(flags >> shift)
    page.seek(6, io.SEEK_CUR)  # its time and duration
    has_several = flags & 1
    pieces = field(1) if has_several else 1
    for _ in range(n_pieces := pieces & 0x3F):
        track, _number, _offset = field(1) & 0x7F, field(widths >> 4), field(widths >> 2)
        page.seek(field(widths), io.SEEK_CUR)  # the packet's size and time
        length = field(pieces >> 6) if has_several else 1
        if not track or not length or page.seek(length, io.SEEK_CUR) > size:
            return False
    return n_pieces > 0 and widths >> 6 == 1  # the format fixes the latter, as a track's number is one byte


def _read_ogg_page(file: IO[bytes]) -> bool:
    """An Ogg page is well formed if it has the right checksum."""
    page = bytearray(file.read(_OGG_HEADER_BYTES))
    if len(page) < _OGG_HEADER_BYTES or not page.startswith(b"OggS"):
        return False
    lengths = file.read(page[-1])
    page += lengths + file.read(sum(lengths))
    stored, page[_OGG_CHECKSUM] = page[_OGG_CHECKSUM], bytes(4)
    # Ogg's CRC is zlib's with the bits in the other order, and without the inversion at both ends.
    checksum = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return checksum.to_bytes(4, "big").translate(_REVERSED_BITS) == stored
