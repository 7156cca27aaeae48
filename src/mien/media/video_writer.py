"""Writing frames as an MP4 file that browsers play, with the times and the sound of the video they came from."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter
import cv2

from mien.arrays import Array
from mien.media.clock import Clock
from mien.media.container import open_container

# Common frame rates, NTSC's among them, are whole numbers of these ticks.
_TICK = Fraction(1, 120_000)
# What OpenCV's conversion gives, as FFmpeg numbers it. Untagged, a player takes HD video for BT.709 and tints it.
_BT601, _VIDEO_RANGE = 6, 1
_SOUND_RATE = 48_000


def write_video(
    frames: Iterable[tuple[float, Array]],
    path: Path,
    *,
    rate: float,
    sound_of: Path | None = None,
    start: float = 0.0,
    quality: int = 21,
    threads: int = 0,
) -> None:
    """Write pairs of seconds and RGB pixels as H.264, with the sound of the file `sound_of`. `start` becomes time 0.

    `rate`, in frames a second, says how long the last frame lasts. `quality` is x264's: lower is finer and larger.
    """
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"}) as output:
        stream, sound, ticks = None, None, -1
        try:
            for time, pixels in frames:
                if stream is None:
                    stream = _add_video(output, pixels, rate, quality, threads)
                    sound = None if sound_of is None else _Sound(sound_of, output, start)
                frame = _as_frame(pixels, stream.codec_context.width, stream.codec_context.height)
                # MP4 refuses a time that repeats or goes back, as some recorders' do.
                frame.pts = ticks = max(round((time - start) / _TICK), ticks + 1)
                _mux(output, stream.encode(frame), rate)
                if sound is not None:
                    sound.write_until(time + 1 / rate)
            if stream is not None:
                _mux(output, stream.encode(None), rate)
            if sound is not None:
                sound.finish()
        finally:
            if sound is not None:
                sound.close()


def _add_video(output: Any, pixels: Array, rate: float, quality: int, threads: int) -> Any:
    # A key frame every two seconds lets a player jump at once.
    options = {"preset": "superfast", "crf": str(quality), "g": str(math.ceil(2 * rate))}
    stream = output.add_stream("libx264", rate=Fraction(rate).limit_denominator(1001), options=options)
    codec = stream.codec_context
    codec.height, codec.width = (side + side % 2 for side in pixels.shape[:2])
    codec.pix_fmt, stream.time_base, codec.thread_count = "yuv420p", _TICK, threads
    codec.time_base, codec.colorspace, codec.color_range, codec.thread_type = _TICK, _BT601, _VIDEO_RANGE, "FRAME"
    return stream


def _as_frame(pixels: Array, width: int, height: int) -> av.VideoFrame:
    """Return the pixels as a frame of this size. H.264 needs even sides, and one size throughout a video."""
    if not (0 <= height - pixels.shape[0] <= 1 and 0 <= width - pixels.shape[1] <= 1):
        scale = min(height / pixels.shape[0], width / pixels.shape[1])
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if pixels.shape[:2] != (height, width):
        pixels = cv2.copyMakeBorder(
            pixels, 0, height - pixels.shape[0], 0, width - pixels.shape[1], cv2.BORDER_CONSTANT
        )
    planes: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
    frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
    frame.time_base = _TICK
    return frame


def _mux(output: Any, packets: Iterable[Any], rate: float) -> None:
    for packet in packets:
        packet.duration = round(1 / rate / _TICK)
        output.mux(packet)


class _Sound:
    """A file's first sound track, written in step with the pictures: copied if it is AAC, and made AAC if not."""

    def __init__(self, path: Path, output: Any, start: float) -> None:
        self._input = open_container(path)
        self._output, self._start = output, start
        self._time = -math.inf
        self._resampler: Any = None
        self._resampled: tuple[str, str, int] | None = None
        clock = Clock(self._input)
        self._packets: Iterator[Any] = iter(())
        if clock.sound is None:
            return
        self._packets = (packet for packet in clock.packets(clock.sound) if packet.pts is not None)
        codec = clock.sound.codec_context
        # A raw AAC stream, as in MPEG-TS, has no header to copy.
        self._is_copied = codec.name == "aac" and bool(codec.extradata)
        if self._is_copied:
            self._stream = output.add_stream_from_template(clock.sound)
        else:
            self._layout = "mono" if codec.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _SOUND_RATE, layout=self._layout, options={"aac_coder": "fast"})

    def write_until(self, time: float) -> None:
        while self._time < time and (packet := next(self._packets, None)) is not None:
            before, self._time = self._time, float(packet.pts * packet.time_base)
            if self._time <= before or (self._start > 0 and self._time < self._start):
                self._time = max(before, self._time)
                continue
            packet.pts = packet.dts = packet.pts - round(self._start / packet.time_base)
            if self._is_copied:
                packet.stream = self._stream
                self._output.mux(packet)
            else:
                for frame in _decoded(packet):
                    self._resample(frame)

    def finish(self) -> None:
        if self._resampler is not None:
            self._encode(None)
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._input.close()

    def _resample(self, frame: av.AudioFrame) -> None:
        # The track's header may not tell how its frames will be, and a broadcast changes them midway.
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._resampled:
            source = f"sample_fmt={kind[0]}:channel_layout={kind[1]}:sample_rate={kind[2]}:time_base={frame.time_base}"
            self._resampled, self._resampler = kind, av.filter.Graph()
            self._resampler.link_nodes(
                self._resampler.add("abuffer", source),
                # Fills a gap of over 20 ms, to stay in step.
                self._resampler.add("aresample", f"{_SOUND_RATE}:async=1:min_hard_comp=0.02"),
                self._resampler.add("aformat", f"sample_fmts=fltp:channel_layouts={self._layout}"),
                self._resampler.add("abuffersink"),
            ).configure()
        self._encode(frame)

    def _encode(self, frame: av.AudioFrame | None) -> None:
        self._resampler.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                self._output.mux(self._stream.encode(self._resampler.pull()))


def _decoded(packet: Any) -> list[av.AudioFrame]:
    try:
        return list(packet.decode())
    except av.FFmpegError:  # a damaged packet becomes silence
        return []
