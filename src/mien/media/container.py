"""Opening a video file, and choosing its picture and its sound."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import av

from mien.errors import InputError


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
    """The first video track that is not cover art, or None. A track of one frame counts only if there is no other."""
    tracks = [
        track
        for track in container.streams.video
        if track.codec_context is not None and not track.disposition & av.stream.Disposition.attached_pic
    ]
    return min(tracks, key=lambda track: track.frames == 1, default=None)


def sound_track(container: av.container.InputContainer) -> Any:
    """The first that can be decoded, or None."""
    return next((track for track in container.streams.audio if track.codec_context is not None), None)


def _why_unopened(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, OSError) and not isinstance(error, av.InvalidDataError) and not path.is_file():
        return str(error.strerror)
    if not path.stat().st_size:
        return "the file is empty"
    return f"not a video, or one with no index, as when a recording is not closed ({error.strerror})"
