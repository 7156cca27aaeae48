"""Pictures and videos for tests to read."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import skimage.data
from matplotlib import cbook
from PIL import Image

_REORDERED = {"g": "10", "bf": "2"}
_QUICK = {"crf": "12", "preset": "ultrafast", **_REORDERED}
_FINE = {"qmax": "2", "sc_threshold": "1000000000"}
_ENCODER_OPTIONS = {
    "libx264": _QUICK,
    "libx265": {**_QUICK, "x265-params": "log-level=none"},
    "mpeg2video": _REORDERED | _FINE,
    "mpeg4": _REORDERED | _FINE,
    "wmv2": _FINE,
}


@cache
def head(person):
    """A 220x220 picture of person 0 (the astronaut, smiling) or 1 (Matplotlib's portrait). The face is 100 wide."""
    if person == 0:
        return skimage.data.astronaut()[10:230, 115:335].copy()
    portrait = np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return cv2.resize(portrait[:440, 45:485], (220, 220), interpolation=cv2.INTER_AREA)


def scene(*heads, size=(640, 360)):
    """A grey picture with each `(pixels, x, y)` pasted at that corner, later ones in front."""
    canvas = Image.new("RGB", size, (110, 115, 120))
    for pixels, x, y in heads:
        canvas.paste(Image.fromarray(pixels), (int(x), int(y)))
    return np.array(canvas)


def write_video(path, frames, *, rate=25, times=None, codec="libx264", pixels="yuv420p", prepare=None, options=None):
    """`times` are seconds, for a variable rate. `prepare(stream)` can tag the stream."""
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate=rate)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.options = pixels, dict(_ENCODER_OPTIONS.get(codec, {}))
        tick = Fraction(1, rate) if times is None else Fraction(1, 1000)
        encoder.time_base = tick
        if prepare:
            prepare(stream)
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = number if times is None else round(times[number] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def counting(count):
    """Each frame's grey level is four times its number, beside a strip of noise that gives it a steady size."""
    noise = np.random.default_rng(0).integers(0, 256, (count, 64, 32, 3), np.uint8)
    return [np.hstack([np.full((64, 64, 3), 4 * number, np.uint8), noise[number]]) for number in range(count)]


def count_in(picture):
    return round(picture.rgb()[8:24, 8:24, 1].mean() / 4)


def write_talkie(path, *, codec="libx264", sound="aac", sound_rate=48000, layout="mono", starts=(0, 0)):
    """Two seconds of `counting` at 25 frames a second, with a beep that starts with frame 25.

    `starts` are the stored times, in seconds, at which the pictures and the sound begin.
    """
    with av.open(str(path), "w") as container:
        pictures = container.add_stream(codec, rate=25, width=96, height=64, options=_ENCODER_OPTIONS.get(codec, {}))
        track = container.add_stream(sound, sound_rate, layout=layout, bit_rate=96_000)
        times = np.arange(round(starts[1] * sound_rate), round((starts[0] + 2) * sound_rate))
        seconds = times / sound_rate - starts[0]
        wave = (20_000 * np.sin(2 * np.pi * 800 * seconds) * ((seconds >= 1) & (seconds < 1.2))).astype(np.int16)
        for number, picture in enumerate(counting(50)):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = round(starts[0] * 25) + number, Fraction(1, 25)
            container.mux(pictures.encode(frame))
        container.mux(pictures.encode())
        for first in range(0, len(wave), 1000):
            frame = av.AudioFrame.from_ndarray(wave[None, first : first + 1000], "s16", "mono")
            frame.sample_rate, frame.pts, frame.time_base = sound_rate, times[first], Fraction(1, sound_rate)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path


def beep_times(path):
    """When each beep of a file's sound starts, by the file's own stamps."""
    with av.open(str(path)) as container:
        assert container.streams.audio[0].codec_context.name == "aac"
        frames = list(container.decode(audio=0))
    loud = np.concatenate([f.time + np.flatnonzero(np.abs(f.to_ndarray()[0]) > 0.2) / f.sample_rate for f in frames])
    return loud[np.diff(loud, prepend=-1) > 0.3].tolist()
