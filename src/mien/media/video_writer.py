"""Frames to an MP4 file that browsers play, with the times and the sound of the video that they came from."""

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
from mien.media.container import open_container, sound_track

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
    """Write (seconds, RGB pixels) as H.264. The time `start` becomes 0.

    `rate`, in frames a second, says how long the last frame lasts. `quality` is x264's: lower is finer and larger.
    """
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"}) as output:
        stream, sound, ticks = None, None, -1
        try:
            for time, pixels in frames:
                if stream is None:
                    stream = _add_video(output, pixels, rate, quality, threads)
                    sound = None if sound_of is None else _Sound(sound_of, output, start)
                frame = _as_frame(pixels, stream.width, stream.height)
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
    stream.height, stream.width = (side + side % 2 for side in pixels.shape[:2])
    stream.pix_fmt, stream.time_base, stream.thread_count = "yuv420p", _TICK, threads
    codec = stream.codec_context
    codec.time_base, codec.colorspace, codec.color_range, codec.thread_type = _TICK, _BT601, _VIDEO_RANGE, "FRAME"
    return stream


def _as_frame(pixels: Array, width: int, height: int) -> av.VideoFrame:
    """H.264 needs even sides, and one size throughout: a video call's recording can change its size midway."""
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
        self._track = sound_track(self._input)
        self._time = -math.inf
        self._packets = self._readable_packets()
        self._is_copied = self._track is None or self._track.codec_context.name == "aac"
        if self._track is None:
            return
        # A raw AAC stream, as in MPEG-TS, has no header to copy.
        self._is_copied &= bool(self._track.codec_context.extradata)
        if self._is_copied:
            self._stream = output.add_stream_from_template(self._track)
        else:
            layout = "mono" if self._track.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _SOUND_RATE, layout=layout, options={"aac_coder": "fast"})
            self._graph = self._resampler(layout)

    def write_until(self, time: float) -> None:
        while self._time < time and (packet := next(self._packets, None)) is not None:
            before, self._time = self._time, float(packet.pts * packet.time_base)
            if self._start > 0 and self._time < self._start:
                continue
            packet.pts = packet.dts = packet.pts - round(self._start / packet.time_base)
            if not self._is_copied:
                with suppress(av.InvalidDataError):  # a damaged packet becomes silence
                    for frame in packet.decode():
                        self._encode(frame)
            elif self._time > before:
                packet.stream = self._stream
                self._output.mux(packet)
            else:
                self._time = before

    def finish(self) -> None:
        if not self._is_copied:
            self._encode(None)
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._input.close()

    def _readable_packets(self) -> Iterator[Any]:
        if self._track is not None:
            with suppress(av.FFmpegError):  # whoever reads the pictures reports the damage
                yield from (packet for packet in self._input.demux(self._track) if packet.pts is not None)

    def _resampler(self, layout: str) -> Any:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(template=self._track),
            graph.add("aresample", f"{_SOUND_RATE}:async=1"),  # fills gaps, so that the sound stays in step
            graph.add("aformat", f"sample_fmts=fltp:channel_layouts={layout}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _encode(self, frame: av.AudioFrame | None) -> None:
        self._graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                self._output.mux(self._stream.encode(self._graph.pull()))
