"""Opening a video file, choosing its picture and sound tracks, and finding where decoding can start."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from mien.errors import InputError

# H.264's numbers for the units that hold pictures.
_SLICE, _IDR_SLICE = 1, 5


def open_container(path: Path) -> av.container.InputContainer:
    """Open a video file for reading, or raise an `InputError` that says why it cannot be."""
    # The whitelist stops a playlist with a video's name from reaching the network.
    name, options = str(path.absolute()), {"protocol_whitelist": "file"}
    try:
        try:
            return av.open(name, "r", container_options=options)
        except UnicodeDecodeError:  # a title that is not UTF-8; only the PyAV releases that mind have this argument
            lenient: dict[str, Any] = {"container_options": options, "metadata_errors": "ignore"}
            container: av.container.InputContainer = av.open(name, "r", **lenient)
            return container
    except av.FFmpegError as error:
        raise InputError(f"{path}: {_why_unopened(path, error)}") from error


def picture_track(container: av.container.InputContainer) -> Any:
    """Return the first video track that is not cover art, or None. A track of one frame is the last choice."""
    tracks = [
        track
        for track in container.streams.video
        if track.codec_context is not None and not track.disposition & av.stream.Disposition.attached_pic
    ]
    return min(tracks, key=lambda track: track.frames == 1, default=None)


def sound_track(container: av.container.InputContainer) -> Any:
    """Return the first sound track that can be decoded, or None."""
    return next((track for track in container.streams.audio if track.codec_context is not None), None)


def is_entry_point(packet: Any) -> bool:
    """Return whether decoding can start at this packet of video and give every frame from it on.

    With intra-refresh, an H.264 "key frame" only starts a sweep that rebuilds the picture over many frames.
    """
    codec = packet.stream.codec_context
    if not packet.is_keyframe or codec.name != "h264":
        return bool(packet.is_keyframe)
    for unit in _nal_units(bytes(packet), codec.extradata):
        if len(unit) > 1 and (kind := unit[0] & 0x1F) in (_SLICE, _IDR_SLICE):
            # The slice's header starts with two Exp-Golomb codes: its place, which is 0, and its type, 2 or 7 if intra.
            return kind == _IDR_SLICE or unit[1] >> 4 == 0b1_011 or unit[1] == 0b1_0001000
    return False


def _nal_units(packet: bytes, header: bytes | None) -> Iterator[bytes]:
    """Yield the units of an H.264 packet. MP4 and Matroska put a length before each, and other formats a start code."""
    if not header or header[0] != 1:
        yield from packet.split(b"\0\0\1")[1:]
        return
    length_bytes, end = (header[4] & 3) + 1, 0
    while (start := end + length_bytes) < len(packet):
        end = start + int.from_bytes(packet[start - length_bytes : start])
        yield packet[start:end]


def _why_unopened(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, OSError) and not isinstance(error, av.InvalidDataError) and not path.is_file():
        return str(error.strerror)
    if not path.stat().st_size:
        return "the file is empty"
    return f"not a video, or one with no index, as when a recording is not closed ({error.strerror})"
