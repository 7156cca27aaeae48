"""Noticing that FFmpeg has skipped a damaged part of a file, which it does without an error for some formats."""

from __future__ import annotations

import re
import struct
from pathlib import Path
from typing import Any

import av

from mien.media.pages import Pages

# In these formats one packet follows another, with a header of a few dozen bytes between them.
_CONTIGUOUS_FORMATS = ("avi", "matroska,webm", "flv")
_LARGEST_HEADER_BYTES = 256
# An AVI chunk starts with a name of four letters and its size, and is padded to an even length.
AVI_HEADER = struct.Struct("<4sI")
_AVI_CHUNK_NAME = re.compile(rb"[0-9A-Za-z _]{4}")
# A file that was cut short ends in part of one packet, which is hardly this many times larger than any before it.
_PACKETS_IN_A_LOST_END = 4


class SkippedBytes:
    """Follows the places in a file of its packets, which must be given in the order that they are read."""

    def __init__(self, container: av.container.InputContainer) -> None:
        self._path, self._size = Path(container.name), container.size or 0
        self._is_avi, self._is_ogg = container.format.name == "avi", container.format.name == "ogg"
        self._is_contiguous = container.format.name in _CONTIGUOUS_FORMATS and self._path.is_file()
        self._pages = Pages(self._path, container.format.name)
        self._last: Any = None
        self.gap = range(0)  # the bytes between the last two packets
        self._end = self._largest = 0

    def restart(self) -> None:
        """Forget the last packet. Call this after a seek."""
        self._last = None

    def precede(self, packet: Any, *, time_has_jumped: bool) -> bool:
        """Return whether damaged bytes were skipped on the way to this packet.

        `time_has_jumped` says that the packet starts later than all those before it ended. An intact file can have
        a pause, or padding, but hardly both at once. In an AVI, time is counted by packets, and so never jumps.
        Where packets are cut into pages, those up to this packet's end are checked instead.
        """
        if packet.pos is None:
            return False
        start: int = packet.pos
        last, last_end, self._last = self._last, self._end, packet
        if not self._is_contiguous:
            return self._pages.any_broken(start if last is None else min(last.pos, start), start + packet.size)
        # Matroska may hold several packets of sound in one block, which then all have the block's place.
        self._end = (last_end if last is not None and last.pos == start else start) + packet.size
        self._largest = max(self._largest, packet.size)
        self.gap = range(last_end, start)
        if last is None or len(self.gap) <= AVI_HEADER.size + 1:
            return False
        if self._is_avi:
            return self._is_followed_by_garbage(last)
        # The side data is where WebM keeps a frame's transparency.
        return time_has_jumped and len(self.gap) > _LARGEST_HEADER_BYTES + _side_data_bytes(last)

    def follow_the_last_packet(self) -> bool:
        """Return whether broken pages follow the last packet of an Ogg file, whose declared length leaves them out."""
        if not self._is_ogg or self._last is None:
            return False
        return self._pages.any_broken(self._last.pos, self._size - _LARGEST_HEADER_BYTES)

    def reach_the_end(self) -> bool:
        """Return whether reading ended with far more of the file left than a cut would leave."""
        return self._is_contiguous and self._size - self._end > _PACKETS_IN_A_LOST_END * self._largest

    def _is_followed_by_garbage(self, packet: Any) -> bool:
        with self._path.open("rb") as file:
            file.seek(packet.pos - AVI_HEADER.size)
            _, size = AVI_HEADER.unpack(file.read(AVI_HEADER.size))
            file.seek(packet.pos + size + size % 2)
            next_name = file.read(4)
        # FFmpeg reads a long chunk of sound in pieces, and what follows a piece is no header.
        return size == packet.size and len(next_name) == 4 and not _AVI_CHUNK_NAME.fullmatch(next_name)


def _side_data_bytes(packet: Any) -> int:
    return sum(side_data.data_size for side_data in packet.iter_sidedata())
