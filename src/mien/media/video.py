"""Video files as a stream of upright, timed frames."""

from __future__ import annotations

import math
from array import array
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from mien.errors import InputError
from mien.media.clock import Clock
from mien.media.container import open_container
from mien.media.picture import MAX_PIXELS, Frame, Picture, too_large
from mien.media.video_picture import Display, picture_from_frame

# A file may end this much before the length that it declares without counting as cut short.
_END_TOLERANCE_SECONDS = 0.25
# Timestamps are rounded to the container's tick, often a millisecond.
_TICK_SECONDS = 1e-3
# A key frame may be shown this many frames after it is decoded, and those between may need the key frame before.
_MOST_REORDERED_FRAMES = 16
# These have an index, and stamps that do not depend on what was read before.
_INDEXED_FORMATS = frozenset({"mp4", "matroska", "avi"})

# Given the time and the count of the packets read: whether a key frame here comes before all that is wanted.
_IsEarly = Callable[[float, int], bool]


class Video:
    """An open video file; use it in a `with` block. Times are those of `Clock`, and always rise."""

    def __init__(self, path: Path, *, threads: int = 1) -> None:
        """`threads` is for the decoder; 0 takes every core."""
        self.path = path
        self._container = open_container(path)
        self._clock = Clock(self._container)
        self._track = self._clock.picture
        if self._track is None:
            self._container.close()
            raise InputError(f"{path}: holds no video that can be decoded")
        self._decoder = self._track.codec_context
        if self._decoder.width * self._decoder.height > MAX_PIXELS:
            self._container.close()
            raise too_large(path)
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", threads
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._tick = (self._track.time_base.numerator, self._track.time_base.denominator)
        self.rate = self._clock.rate  # frames a second, on average
        self.duration = self._clock.duration  # seconds; 0 if the file does not say
        self.origin = self._clock.origin  # the seconds stored in the file for the time 0
        self.damage: str | None = None  # a message about the first that was met
        self._has_entered = False
        self._first_size = (0, 0)
        self._display: Display | None = None
        self._may_jump = False  # only once the first frame has shown where counting starts, and that packets count

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(
        self,
        start: float = -math.inf,
        end: float = math.inf,
        fps: float | None = None,
        *,
        due: Callable[[], float] | None = None,
    ) -> Generator[Frame]:
        """Frames from `start` up to `end` seconds, at most `fps` a second, numbered as in the whole file.

        `due` gives the time that a player has reached. Reading then jumps to any later key frame before that time.
        A damaged or shortened file gives every frame that it can, and then an `InputError`.
        """
        lead = self._lead() / self.rate if self._clock.is_unordered else 0

        def is_early(time: float, _count: int) -> bool:
            return time + lead < (start if due is None else max(start, due()))

        last_slot, time = None, None
        for number, time, decoded in self._decoded(is_early):
            if time >= end:
                break
            slot = number if fps is None else math.floor((time + _TICK_SECONDS) * fps)
            if time < start or slot == last_slot:
                continue
            if last_slot is None and self._has_entered:
                self.damage = None  # frames on the way in may lack those that they refer to
            last_slot = slot
            yield Frame(number, time, self._picture(decoded))
        else:
            self._check_the_end(time)
        self._check_for_damage()

    def numbered(self, numbers: Collection[int]) -> Generator[Frame]:
        """The frames with these numbers, in order, decoding little else. Errors come as in `frames`."""
        wanted, lead, time = sorted(set(numbers), reverse=True), self._lead(), None
        if not wanted:
            return
        for number, time, decoded in self._decoded(lambda _time, count: count + lead <= wanted[-1]):
            if number == wanted[-1]:
                yield Frame(number, time, self._picture(decoded))
            while number >= wanted[-1]:
                wanted.pop()
                if not wanted:
                    return
        self._check_the_end(time)
        self._check_for_damage()

    def can_enter(self, time: float, *, within: float) -> bool:
        """Whether `enter` works, and finds a key frame in these seconds before `time`. Read no frames after this."""
        if _INDEXED_FORMATS.isdisjoint(self._container.format.name.split(",")):
            return False
        try:
            self._seek(time)
            stamp = next(self._container.demux(self._track)).pts
        except (av.FFmpegError, StopIteration):
            return False
        return stamp is not None and self._seconds(stamp) - self.origin >= time - within

    def enter(self, time: float) -> None:
        """Go to before `time` without reading the way there. Frames are then numbered from no particular one."""
        next(self._decoded(lambda *_: False), None)  # the first frame sets the size of all
        # An index may go by the order of decoding.
        self._seek(time - (self._lead() + 1) / self.rate)
        self._decoder.flush_buffers()
        self._has_entered = True

    def _seek(self, time: float) -> None:
        self._container.seek(math.floor((max(time, 0) + self.origin) / self._seconds(1)), stream=self._track)

    def _lead(self) -> int:
        return _MOST_REORDERED_FRAMES if self._decoder.has_b_frames else 0

    def _picture(self, frame: av.VideoFrame) -> Picture:
        if self._display is None or self._display.stored != (frame.width, frame.height):
            self._display = Display(frame, float(self._track.sample_aspect_ratio or 1), self._first_size)
        return picture_from_frame(frame, self._display)

    def _check_the_end(self, last_time: float | None) -> None:
        if last_time is None:
            raise InputError(f"{self.path}: holds no readable frame")
        missing = self.duration - self._clock.read_until
        if self._clock.is_duration_exact and missing > _END_TOLERANCE_SECONDS + 1 / self.rate:
            raise InputError(f"{self.path}: cut short; it ends at {last_time:.2f} s of {self.duration:.2f} s")
        if self._clock.is_broken:
            self._note_damage()

    def _check_for_damage(self) -> None:
        if self.damage:
            raise InputError(self.damage)

    def _decoded(self, is_early: _IsEarly) -> Iterator[tuple[int, float, av.VideoFrame]]:
        stamps = array("q")  # of every picture read, decoded or not
        waiting: deque[int] = deque()
        number, time, has_jumped, first_stamp = -1, -math.inf, False, 0
        for packet, follows_jump in self._packets(is_early, stamps):
            if follows_jump:
                self._decoder.flush_buffers()
                waiting.clear()
                has_jumped = True
            if self._clock.is_unordered and packet is not None:
                waiting.append(packet.dts)
            for frame in self._decode(packet):
                stamp = self._next_in_line(waiting, frame) if self._clock.is_unordered else frame.pts
                if number < 0:
                    first_stamp = stamp or 0
                    self._first_size = self._first_size if self._has_entered else (frame.width, frame.height)
                    # Interlaced H.264 may have a packet for each half of a frame.
                    self._may_jump = not (frame.interlaced_frame and self._decoder.name in ("h264", "hevc"))
                number = _count_between(stamps, first_stamp, stamp or 0) if has_jumped else number + 1
                has_jumped = False
                stored = max(time + 1 / self.rate, 0) if stamp is None else max(self._seconds(stamp), 0.0)
                time = stored if stored > time else time + _TICK_SECONDS  # some recorders repeat a stamp
                yield number, time, frame

    def _decode(self, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
        if packet is not None and packet.is_corrupt:
            self._note_damage()
        try:
            return list(self._decoder.decode(packet))
        except av.FFmpegError:
            self._note_damage()
            return []

    def _next_in_line(self, waiting: deque[int], frame: av.VideoFrame) -> int | None:
        """A frame's `dts` names the packet that let it out. Stamps further back than the decoder holds gave none."""
        held = self._decoder.reorder_depth + 1
        while frame.dts is not None and len(waiting) > held and waiting[held] <= frame.dts:
            waiting.popleft()
        return waiting.popleft() if waiting else None

    def _packets(self, is_early: _IsEarly, stamps: array[int]) -> Iterator[tuple[Any, bool]]:
        """Packets to decode, each with whether some were passed over on the way to it."""
        packets = self._clock.packets(self._track)
        ahead: deque[Any] = deque()
        reached, are_counted = -math.inf, True

        def may_pass() -> bool:
            return self._may_jump and are_counted and is_early(reached, len(stamps))

        while True:
            has_jumped = False
            while (not ahead or may_pass()) and (packet := next(packets, None)) is not None:
                if (stamp := packet.pts) is None:
                    are_counted = False
                elif not packet.is_discard:
                    reached = max(reached, self._seconds(stamp))
                    stamps.append(stamp)
                if ahead and packet.is_keyframe and may_pass():
                    ahead.clear()
                    has_jumped = True
                ahead.append(packet)
            if not ahead:
                break
            yield ahead.popleft(), has_jumped
        yield None, False  # drains the decoder

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._tick[0] / self._tick[1])

    def _note_damage(self) -> None:
        place = f"{self.path}: damaged at {self._clock.read_until:.2f} s"
        self.damage = self.damage or f"{place}; the frames that decode were read"


def _count_between(stamps: array[int], first: int, end: int) -> int:
    values = np.asarray(stamps)
    return int(((values >= first) & (values < end)).sum())
