"""Video files as a stream of upright, timed frames."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av

from mien.errors import InputError
from mien.media.container import open_container, picture_track
from mien.media.picture import Frame
from mien.media.video_picture import Display, picture_from_frame

# A file may end this much before the length that it declares without counting as cut short.
_END_TOLERANCE_SECONDS = 0.25
# Timestamps are rounded to the container's tick, often a millisecond.
_TICK_SECONDS = 1e-3


class Video:
    """An open video file; use it in a `with` block."""

    def __init__(self, path: Path, *, threads: int = 1) -> None:
        """`threads` is for the decoder; 0 takes every core."""
        self.path = path
        self._container = open_container(path)
        self._stream = picture_track(self._container)
        if self._stream is None:
            self._container.close()
            raise InputError(f"{path}: holds no video that can be decoded")
        self._stream.thread_type, self._stream.thread_count = "AUTO", threads
        self.rate = float(self._stream.average_rate or self._stream.guessed_rate or 30)  # frames a second, on average
        self.duration = self._declared_duration()  # seconds; 0 if the file does not say
        self._damage: str | None = None
        self._read_until = 0.0

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self, start: float = -math.inf, end: float = math.inf, fps: float | None = None) -> Generator[Frame]:
        """Frames from `start` up to `end` seconds, at most `fps` a second, numbered as in the whole file.

        A damaged or shortened file gives every frame that it can, and then an `InputError`.
        """
        display, last_slot, time = None, None, None
        for number, decoded in self._decoded(start):
            time = number / self.rate if decoded.pts is None else decoded.time
            if time >= end:
                break
            slot = number if fps is None else math.floor((time + _TICK_SECONDS) * fps)
            if time < start or slot == last_slot:
                continue
            if display is None or display.stored != (decoded.width, decoded.height):
                display = Display(decoded, float(self._stream.sample_aspect_ratio or 1))
            last_slot = slot
            yield Frame(number, time, picture_from_frame(decoded, display))
        else:
            self._check_the_end(time)
        if self._damage:
            raise InputError(f"{self.path}: {self._damage}")

    def _check_the_end(self, last_time: float | None) -> None:
        if last_time is None:
            raise InputError(f"{self.path}: holds no readable frame")
        if self._read_until < self.duration - _END_TOLERANCE_SECONDS - 1 / self.rate:
            raise InputError(f"{self.path}: cut short; it ends at {last_time:.2f} s of {self.duration:.2f} s")

    def _decoded(self, start: float) -> Iterator[tuple[int, av.VideoFrame]]:
        earlier: list[int] = []
        number = None
        for packet in self._packets_from(start, earlier):
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self._note_damage()
                continue
            for frame in frames:
                number = sum(pts < (frame.pts or 0) for pts in earlier) if number is None else number + 1
                yield number, frame

    def _packets_from(self, start: float, earlier: list[int]) -> Iterator[Any]:
        """Packets from a key frame before `start`. Those passed over are not decoded; `earlier` gets their times."""
        held: list[Any] = []
        packets = self._packets()
        for packet in packets:
            if packet.pts is None or packet.pts * packet.time_base >= start:
                held.append(packet)
                break
            if packet.is_keyframe:
                held.clear()
            held.append(packet)
            if not packet.is_discard:
                earlier.append(packet.pts)
        yield from held
        yield from packets
        yield None  # drains the decoder

    def _packets(self) -> Iterator[Any]:
        ticks = [float(stream.time_base or 0) for stream in self._container.streams]
        try:
            # Sound counts towards the declared length too, so every stream is followed.
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = (stamp + (packet.duration or 0)) * ticks[packet.stream_index]
                    self._read_until = max(self._read_until, end)
                if packet.stream_index == self._stream.index and packet.size:
                    if packet.is_corrupt:
                        self._note_damage()
                    yield packet
        except av.FFmpegError:
            self._note_damage()

    def _note_damage(self) -> None:
        self._damage = self._damage or f"damaged at {self._read_until:.2f} s; the frames that decode were read"

    def _declared_duration(self) -> float:
        if self._container.format.name == "avi":
            # FFmpeg scales an AVI's duration to the bytes that are left; the frame count stays.
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base
