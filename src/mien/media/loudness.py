"""How loud a video's sound track is over time. Nothing else is kept of the sound, so no word or voice can be heard."""

from __future__ import annotations

import math
from array import array
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from mien.arrays import Array
from mien.errors import InputError
from mien.media.clock import Clock
from mien.media.container import open_container

# A frame's loudness is measured over this long from its time, whatever the frame rate. That is short enough to show
# syllables, and too long to show the pitch of a voice.
WINDOW_SECONDS = 0.04
SILENCE_DECIBELS = -90.0
# Power is summed in steps of this length on the video's clock.
_STEP_SECONDS = 0.005
# Sound is decoded this far ahead at a time, since a call to NumPy costs more than a packet does. Runs of a second
# or more take nearly twice as long, as each one's memory is then asked of the system afresh.
_SECONDS_AT_ONCE = 0.4
# A decoder needs the packets before the first one that it gives rightly.
_LEAD_IN_SECONDS = 1.0
# Timestamps are rounded and sometimes jitter. Sound that is further than this from where it is due starts a new run.
_JITTER_SECONDS = 0.01


class LoudnessMeter:
    """Decodes a video's first sound track once, from `start` seconds on, in step with the analysis of its frames.

    Times are those of `Clock`. A file without sound, and any part of the sound that is damaged, has no loudness.
    """

    def __init__(self, path: Path, start: float = 0.0) -> None:
        """The file is opened only when the first frame asks for its sound."""
        self._runs = _runs_of_samples(path, start - _LEAD_IN_SECONDS)
        self._read_until = -math.inf
        # For each step of time: the sum of the squared samples, and their number.
        self._energy, self._counts = array("f"), array("f")

    def close(self) -> None:
        self._runs.close()
        self._read_until = math.inf

    def read_until(self, time: float) -> None:
        """Decode the sound that a frame at this time needs, unless that has been done."""
        while self._read_until < time + 2 * WINDOW_SECONDS:
            if (run := next(self._runs, None)) is None:
                self.close()
            else:
                self._add(*run)

    def decibels(self, times: Array) -> Array:
        """Return the loudness at each of these frame times, in whole decibels below full scale, or NaN for none."""
        first = np.rint(np.nan_to_num(times, nan=-1) / _STEP_SECONDS).astype(int)
        steps = first[:, None] + np.arange(round(WINDOW_SECONDS / _STEP_SECONDS))
        is_read = (steps >= 0) & (steps < len(self._energy))
        sums = np.zeros((2, *steps.shape))
        sums[:, is_read] = [np.frombuffer(each, np.float32)[steps[is_read]] for each in (self._energy, self._counts)]
        energy, counts = sums.sum(axis=2)
        power = np.maximum(energy / np.where(counts > 0, counts, np.nan), 10 ** (SILENCE_DECIBELS / 10))
        return np.asarray(np.rint(10 * np.log10(power)).clip(max=0) + 0.0, np.float32)

    def _add(self, start: float, rate: int, samples: Array) -> None:
        """Add (n_channels, n) samples, of which the first is at `start` seconds."""
        self._read_until = end = start + samples.shape[1] / rate
        first, stop = max(math.floor(start / _STEP_SECONDS), 0), math.ceil(end / _STEP_SECONDS)
        if stop <= first:
            return
        edges = np.rint((np.arange(first, stop + 1) * _STEP_SECONDS - start) * rate).clip(0, samples.shape[1])
        counts = np.diff(edges)
        # Channels are squared before they are joined, since two microphones may cancel each other.
        squares = np.append(np.einsum("ij,ij->j", samples, samples), np.float32(0))  # the last edge needs a place
        energy = np.add.reduceat(squares, edges.astype(int))[:-1] * (counts > 0) / len(samples)
        for sums, values in (self._energy, energy), (self._counts, counts):
            sums.frombytes(bytes(sums.itemsize * max(stop - len(sums), 0)))
            np.frombuffer(sums, np.float32)[first:stop] += values


def _runs_of_samples(path: Path, start: float) -> Generator[tuple[float, int, Array]]:
    """Yield the sound in short, unbroken runs: each one's time, its sample rate and its samples."""
    waiting, kind, first, due = av.AudioFifo(), None, 0.0, math.nan
    for time, frame in _decoded(path, start):
        own_kind, rate = (frame.format.name, frame.layout.nb_channels, frame.sample_rate), frame.sample_rate
        if own_kind != kind or abs(time - due) > _JITTER_SECONDS or due - first >= _SECONDS_AT_ONCE:
            if waiting.samples:
                yield first, *_as_floats(waiting.read())
            waiting, kind, first, due = av.AudioFifo(), own_kind, time, time
        frame.pts = None
        waiting.write(frame)
        due += frame.samples / rate
    if waiting.samples:
        yield first, *_as_floats(waiting.read())


def _decoded(path: Path, start: float) -> Iterator[tuple[float, Any]]:
    """Yield each piece of sound that can be decoded, from `start` seconds on, with its time."""
    if path.is_file():  # a named pipe cannot be read twice
        # If the file has gone or changed, the analysis of its pictures says so.
        with suppress(InputError), open_container(path) as container:
            if (clock := Clock(container)).sound is not None:
                yield from _decoded_track(clock, start)


def _decoded_track(clock: Clock, start: float) -> Iterator[tuple[float, Any]]:
    decoder, tick, time = clock.sound.codec_context, float(clock.sound.time_base), 0.0
    for packet in clock.packets(clock.sound):
        if packet.pts is not None and (packet.pts + (packet.duration or 0)) * tick < start:
            continue
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue
        for frame in frames:
            time = time if frame.pts is None else frame.pts * tick
            yield time, frame
            time += frame.samples / frame.sample_rate


def _as_floats(frame: Any) -> tuple[int, Array]:
    """Return a frame's sample rate, and its (n_channels, n) samples from -1 to 1."""
    if frame.format.name != "fltp":
        [frame] = av.AudioResampler("fltp").resample(frame)
    return frame.sample_rate, frame.to_ndarray()
