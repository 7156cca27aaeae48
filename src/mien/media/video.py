"""Reading a video file as a stream of upright frames, each with its number and time."""

from __future__ import annotations

import math
import struct
from array import array
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from mien.errors import InputError
from mien.media.clock import Clock
from mien.media.container import is_entry_point, open_container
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

# Takes the time reached and the number of packets read, and says whether all that is wanted comes later.
_IsEarly = Callable[[float, int], bool]


class Video:
    """An open video file; use it in a `with` block. Times are those of `Clock`, and always rise."""

    def __init__(self, path: Path, *, threads: int = 1) -> None:
        """Open the file, or raise an `InputError`. `threads` is for the decoder, where 0 takes every core."""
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
        # With a thread for each frame, FFmpeg sometimes fails to mark a damaged frame that it has patched from another.
        self._decoder.thread_type, self._decoder.thread_count = "SLICE", threads
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        margins = self._decoder.coded_side_data.get("frame_cropping")
        self._margins: tuple[int, ...] = struct.unpack("<4I", margins[:16]) if margins else ()
        self._tick = (self._track.time_base.numerator, self._track.time_base.denominator)
        self.rate = self._clock.rate  # frames a second, on average
        self.duration = self._clock.duration  # seconds; 0 if the file does not say
        self.origin = self._clock.origin  # the seconds stored in the file for the time 0
        self.damage: str | None = None  # a message about the first damage that was met
        self._damaged_at = math.inf
        self._awaits_key_frame = False  # after damage, the frames that are built on it show a wrong picture
        self._losses_seen = 0
        self._has_entered = False
        self._first_size = (0, 0)
        self._display: Display | None = None
        self._may_jump = False  # only once the first frame has shown where counting starts, and that packets count

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._clock.close()
        self._container.close()

    def frames(
        self,
        start: float = -math.inf,
        end: float = math.inf,
        fps: float | None = None,
        *,
        due: Callable[[], float] | None = None,
    ) -> Generator[Frame]:
        """Yield the frames from `start` up to `end` seconds, at most `fps` a second, numbered as in the file.

        `due` gives the time that a player has reached. Reading then jumps to any later key frame before that time.
        A damaged or shortened file gives every intact frame, and then an `InputError`.
        """
        margin = self._reordering() / self.rate if self._clock.is_unordered else 0

        def is_early(time: float, _count: int) -> bool:
            return time + margin < (start if due is None else max(start, due()))

        last_slot, time = None, None
        for number, time, decoded in self._decoded(is_early):
            if time >= end:
                break
            slot = number if fps is None else math.floor((time + _TICK_SECONDS) * fps)
            if time < start or slot == last_slot:
                continue
            if last_slot is None and self._has_entered:
                self.damage, self._damaged_at = None, math.inf  # frames on the way in may lack those that they refer to
            last_slot = slot
            yield Frame(number, time, self._picture(decoded))
        else:
            self._check_the_end(time)
        self._check_for_damage()

    def numbered(self, numbers: Collection[int]) -> Generator[Frame]:
        """Yield the frames with these numbers, in order, decoding little else. Errors come as in `frames`."""
        wanted, margin, time = sorted(set(numbers), reverse=True), self._reordering(), None
        if not wanted:
            return
        for number, time, decoded in self._decoded(lambda _time, count: count + margin <= wanted[-1]):
            if number == wanted[-1]:
                yield Frame(number, time, self._picture(decoded))
            while number >= wanted[-1]:
                wanted.pop()
                if not wanted:
                    return
        self._check_the_end(time)
        self._check_for_damage()

    def can_enter(self, time: float, *, within: float) -> bool:
        """Return whether `enter` would find a key frame at most `within` seconds before `time`.

        This moves the place in the file, so no frames may be read afterwards.
        """
        if _INDEXED_FORMATS.isdisjoint(self._container.format.name.split(",")):
            return False
        try:
            self._clock.seek(time)
            packet = next(self._container.demux(self._track))
        except (av.FFmpegError, StopIteration):
            return False
        is_near = packet.pts is not None and self._seconds(packet.pts) - self.origin >= time - within
        return is_near and is_entry_point(packet)

    def enter(self, time: float) -> None:
        """Seek to a little before `time`. Frames then have their true times, but numbers that start anywhere."""
        next(self._decoded(lambda *_: False), None)  # the first frame sets the size of all
        # An index may go by the order of decoding.
        self._clock.seek(time - (self._reordering() + 1) / self.rate)
        self._decoder.flush_buffers()
        self._has_entered, self._awaits_key_frame = True, False

    def _reordering(self) -> int:
        """Return how many frames later than it is decoded a key frame may be shown."""
        return _MOST_REORDERED_FRAMES if self._decoder.has_b_frames else 0

    def _picture(self, frame: av.VideoFrame) -> Picture:
        if self._display is None or self._display.stored != (frame.width, frame.height):
            self._display = Display(frame, float(self._track.sample_aspect_ratio or 1), self._first_size)
        return picture_from_frame(frame, self._display)

    def _check_the_end(self, last_time: float | None) -> None:
        if last_time is None:
            raise InputError(f"{self.path}: holds no readable frame")
        clock, tolerance = self._clock, _END_TOLERANCE_SECONDS + 1 / self.rate
        is_short = clock.is_duration_exact and self.duration - clock.read_until > tolerance
        if clock.is_broken or clock.losses > self._losses_seen or (is_short and clock.skipped_bytes.reach_the_end()):
            self._note_damage(clock.read_until)
        # A cut leaves half a packet, which is no damage of its own.
        if is_short and not clock.skipped_bytes.reach_the_end() and self._damaged_at > clock.read_until - tolerance:
            self.damage = None
            raise InputError(f"{self.path}: cut short; it ends at {last_time:.2f} s of {self.duration:.2f} s")

    def _check_for_damage(self) -> None:
        if self.damage:
            raise InputError(self.damage)

    def _decoded(self, is_early: _IsEarly) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Yield each decoded frame with its number and time. Whole groups of frames that are early are not decoded."""
        stamps = array("q")  # of every picture read, decoded or not
        waiting: deque[int] = deque()
        number, time, has_jumped, first_stamp = -1, -math.inf, True, 0
        for packet, follows_jump in self._packets(is_early, stamps):
            if follows_jump:
                self._decoder.flush_buffers()
                waiting.clear()
                has_jumped = True
            if self._clock.is_unordered and packet is not None:
                waiting.append(packet.dts)
            for frame in self._decode(packet, is_starting=has_jumped):
                stamp = self._next_stamp(waiting, frame) if self._clock.is_unordered else frame.pts
                if number < 0:
                    first_stamp = stamp or 0
                    self._first_size = self._first_size if self._has_entered else (frame.width, frame.height)
                    # Interlaced H.264 may have a packet for each half of a frame.
                    self._may_jump = not (frame.interlaced_frame and self._decoder.name in ("h264", "hevc"))
                counted = _count_between(stamps, first_stamp, stamp or 0) if has_jumped and self._may_jump else 0
                number, has_jumped = max(counted, number + 1), False
                stored = max(time + 1 / self.rate, 0) if stamp is None else max(self._seconds(stamp), 0.0)
                time = stored if stored > time else time + _TICK_SECONDS  # some recorders repeat a stamp
                yield number, time, frame

    def _decode(self, packet: av.Packet[Any] | None, *, is_starting: bool) -> list[av.VideoFrame]:
        """Return the intact frames that a packet gives, and note any damage. None drains the decoder.

        While decoding `is_starting`, frames may fail only because they refer to ones from before the start.
        """
        if packet is not None and packet.is_corrupt:
            self._note_damage(self._clock.read_until)
        try:
            frames = [self._cropped(frame) for frame in self._decoder.decode(packet)]
        except av.FFmpegError:
            self._note_damage(self._clock.read_until)
            self._awaits_key_frame |= not is_starting
            return []
        for count, frame in enumerate(frames):
            if frame.is_corrupt and not is_starting:
                self._note_damage(self._clock.read_until)
                self._awaits_key_frame = True
                return frames[:count]
        return frames

    def _cropped(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Cut off the margins that the container hides, as with a MOV's `clap`. No pixels are copied."""
        if self._margins:
            top, bottom, left, right = self._margins
            if top + bottom < frame.height and left + right < frame.width:
                frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = self._margins
                frame.apply_cropping(unaligned=True)
        return frame

    def _next_stamp(self, waiting: deque[int], frame: av.VideoFrame) -> int | None:
        """Return the timestamp of a frame in a format that stores only the order of decoding.

        It is the oldest of those `waiting`, but for any that are too old for the decoder to hold, and gave no frame.
        """
        held = self._decoder.reorder_depth + 1
        while frame.dts is not None and len(waiting) > held and waiting[held] <= frame.dts:
            waiting.popleft()
        return waiting.popleft() if waiting else None

    def _packets(self, is_early: _IsEarly, stamps: array[int]) -> Iterator[tuple[Any, bool]]:
        """Yield the packets to decode, each with whether some were skipped on the way to it, as early or as damaged.

        The timestamp of every packet, skipped or not, is added to `stamps`.
        """
        packets = self._clock.packets(self._track)
        ahead: deque[tuple[Any, float | None]] = deque()  # each with the time of any damage just before it
        reached, are_counted = -math.inf, True

        def may_skip() -> bool:
            return self._may_jump and are_counted and is_early(reached, len(stamps))

        while True:
            has_jumped = False
            while (not ahead or may_skip()) and (packet := next(packets, None)) is not None:
                if (stamp := packet.pts) is None:
                    are_counted = False
                elif not packet.is_discard:
                    reached = max(reached, self._seconds(stamp))
                    stamps.append(stamp)
                if ahead and may_skip() and is_entry_point(packet):
                    ahead.clear()
                    has_jumped = True
                ahead.append((packet, self._clock.lost_at if self._clock.losses > self._losses_seen else None))
                self._losses_seen = self._clock.losses
            if not ahead:
                break
            packet, lost_at = ahead.popleft()
            if lost_at is not None:
                self._note_damage(lost_at)
                if not self._awaits_key_frame and not has_jumped:
                    yield None, False  # the frames that the decoder still holds are from before the damage
                self._awaits_key_frame = True
            if self._awaits_key_frame and self._clock.is_raw:  # nothing says how many frames were lost
                return
            if packet.is_keyframe or not self._awaits_key_frame:
                has_jumped, self._awaits_key_frame = has_jumped or self._awaits_key_frame, False
                yield packet, has_jumped
        if not self._awaits_key_frame:
            yield None, False

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._tick[0] / self._tick[1])

    def _note_damage(self, time: float) -> None:
        if self.damage is None:
            self.damage = f"{self.path}: damaged at {time:.2f} s; frames whose picture or time was lost are left out"
            self._damaged_at = time


def _count_between(stamps: array[int], first: int, end: int) -> int:
    values = np.asarray(stamps)
    return int(((values >= first) & (values < end)).sum())
