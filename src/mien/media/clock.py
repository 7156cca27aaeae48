"""Reading a file's packets, with timestamps that are the times which a player shows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import av

from mien.media.container import picture_track, sound_track
from mien.media.damage import AVI_HEADER, SkippedBytes

# These say when to decode a picture, and not when to show it.
_UNORDERED_FORMATS = ("avi", "asf")
# Sound that starts only this much before the pictures is its encoder's delay, and no part of the recording.
_ENCODER_DELAY_SECONDS = 0.05
# These can be joined end to end, and their stamps then jump. A shorter step forward is a real stall.
_JOINABLE_FORMATS = ("mpeg", "mpegts")
_LONGEST_STALL_SECONDS = 10
_LONGEST_STEP_BACK_SECONDS = 0.25


class Clock:
    """Reads an open file's packets, and shifts their timestamps to a player's clock.

    Time is 0 where the pictures start, or where the sound does if that is earlier. Both get the same shift.
    """

    def __init__(self, container: av.container.InputContainer) -> None:
        self._container = container
        self.picture, self.sound = picture_track(container), sound_track(container)
        flags = av.format.Flags(container.format.flags)
        self._format = container.format.name
        self.is_raw = av.format.Flags.no_timestamps in flags  # a bare stream, whose frames are timed by counting them
        # If so, the stamps rise in the order of decoding, and belong to the frames in the order that those come out.
        self.is_unordered = self.is_raw or self._format in _UNORDERED_FORMATS
        self.rate = self._rate()  # frames a second, on average
        self.is_broken = False  # whether the file stopped giving packets before its end
        self.losses = 0  # how many damaged parts of the file have been skipped
        self.lost_at = 0.0  # the time at which the last of them began
        self.read_until = 0.0  # the time that the packets of any track have reached
        self.skipped_bytes = SkippedBytes(container)
        self._ticks = [float(track.time_base or 0) for track in container.streams]
        self._packets = self._stored_packets()
        self._first = None if self.picture is None else self._first_picture()
        self.origin = self._origin()  # the stored time that becomes 0, in seconds
        self.duration = max(self._declared_end() - self.origin, 0)  # 0 if the file does not say
        self.is_duration_exact = not (self.is_raw or av.format.Flags.ts_discont in flags)

    def packets(self, track: Any) -> Iterator[Any]:
        """Yield one track's packets, from where the file stands. Damaged parts are skipped and counted in `losses`."""
        wanted, shifts = track.index, _Shifts(self.origin)
        timed = [each.index for each in (self.picture, self.sound) if each is not None]
        joinable = timed if self._format in _JOINABLE_FORMATS else []
        for packet in self._packets:
            index, pts, dts = packet.stream_index, packet.pts, packet.dts
            tick, duration = self._ticks[index], packet.duration or 0
            if index in joinable and dts is not None:
                shifts.follow(index, dts * tick, duration * tick)
            shift = shifts.of_track.get(index, self.origin)
            if (stamp := dts if pts is None else pts) is not None:
                time_has_jumped = self.rate * (stamp * tick - shift - self.read_until) > 0.5
                if self.skipped_bytes.precede(packet, time_has_jumped=time_has_jumped):
                    self.losses, self.lost_at = self.losses + 1, self.read_until
                    if self._format == "avi":
                        if self._seek_past(self.skipped_bytes.gap):
                            continue
                        self.is_broken = True
                        return
                self.read_until = max(self.read_until, (stamp + duration) * tick - shift)
            if index == wanted:
                if ticks := round(shift / tick):
                    packet.pts, packet.dts = (None if each is None else each - ticks for each in (pts, dts))
                yield packet
        self.is_broken |= self.skipped_bytes.follow_the_last_packet()

    def close(self) -> None:
        """Stop reading. The reader refers back to this clock, and would keep the decoder's pictures in memory."""
        self._packets = iter(())

    def seek(self, time: float) -> None:
        """Go to the last key frame at or before this time."""
        self._seek_to(math.floor((max(time, 0) + self.origin) / self._ticks[self.picture.index]))

    def _seek_to(self, stamp: int) -> None:
        self._container.seek(stamp, stream=self.picture)
        self.skipped_bytes.restart()

    def _seek_past(self, skipped: range) -> bool:
        """Go to the first key frame after the skipped bytes of an AVI, and return whether its index allowed that.

        An AVI's packets carry no time, so after some are lost only the index can tell where the rest belong. If the
        file has none, FFmpeg makes one up from the packets that it meets, which lists nothing in the skipped bytes.
        """
        lost = range(skipped.start, skipped.stop - AVI_HEADER.size)
        if not any(entry.pos in lost for track in self._container.streams for entry in track.index_entries):
            return False
        later = (entry for entry in self.picture.index_entries if entry.is_keyframe and entry.pos >= lost.stop)
        if (entry := next(later, None)) is not None:
            self._seek_to(entry.timestamp)
        return entry is not None

    def _stored_packets(self) -> Iterator[Any]:
        unordered = self.picture.index if self.is_unordered and self.picture is not None else None
        expected = 0
        try:
            for packet in self._container.demux():
                if not packet.size or packet.stream_index >= len(self._ticks):  # a broadcast can gain tracks
                    continue
                if packet.stream_index == unordered:
                    packet.pts = packet.dts = stamp = expected if self.is_raw or packet.dts is None else packet.dts
                    expected = stamp + (packet.duration or round(1 / self.rate / self._ticks[packet.stream_index]))
                yield packet
        except av.FFmpegError:
            self.is_broken = True

    def _rate(self) -> float:
        if self.picture is None:
            return 0
        # For these, FFmpeg's average is a constant of its own. Its guess comes from the pictures' headers.
        average = None if self.is_raw or self._format == "dv" else self.picture.average_rate
        return float(average or self.picture.guessed_rate or 30)

    def _origin(self) -> float:
        if self._first is None:
            return 0
        stamp = self.picture.start_time
        if stamp is None or self.is_unordered:
            stamp = self._first.pts or 0
        first = float(stamp * self._ticks[self.picture.index])
        if self.sound is None or self.sound.start_time is None:
            return first
        sound = float(self.sound.start_time * self._ticks[self.sound.index])
        return sound if sound < first - _ENCODER_DELAY_SECONDS else first

    def _first_picture(self) -> Any:
        ahead = []
        for packet in self._packets:
            ahead.append(packet)
            if packet.stream_index == self.picture.index:
                self._packets = itertools.chain(ahead, self._packets)
                return packet
        return None

    def _declared_end(self) -> float:
        """Return the stored time at which the file says that it ends. Formats measure length from different places."""
        length, picture = (self._container.duration or 0) / av.time_base, self.picture
        if self._first is None or not length:
            return self.origin
        tick = self._ticks[picture.index]
        if self._format == "avi":
            # FFmpeg scales an AVI's duration to the bytes that are left; the frame count stays.
            return float(picture.frames * tick)
        if self._format == "asf":
            return float((picture.duration or 0) * tick)
        if self._format == "flv":
            return float(length + (self._first.dts or 0) * tick)
        if self._format in _JOINABLE_FORMATS or "mp4" in self._format:
            return length + (self._container.start_time or 0) / av.time_base
        return length


class _Shifts:
    """Keeps the seconds to subtract from each track's timestamps, so that joined recordings play in sequence."""

    def __init__(self, origin: float) -> None:
        self.of_track: dict[int, float] = {}
        self._latest = origin
        self._ends: dict[int, float] = {}

    def follow(self, track: int, stamp: float, duration: float) -> None:
        shift = self.of_track.get(track, self._latest)
        if track in self._ends and not self._is_continuous(track, stamp - shift):
            # The first track to reach a join sets the shift for both, which keeps them in step.
            if not self._is_continuous(track, stamp - self._latest):
                self._latest = stamp - max(self._ends.values())
            shift = self._latest
        self.of_track[track], self._ends[track] = shift, stamp + duration - shift

    def _is_continuous(self, track: int, time: float) -> bool:
        earliest = self._ends[track] - _LONGEST_STEP_BACK_SECONDS
        return earliest <= time <= max(self._ends.values()) + _LONGEST_STALL_SECONDS
