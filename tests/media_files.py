"""Pictures and videos for tests to read."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import skimage.data
from matplotlib import cbook
from PIL import Image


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
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixels
        stream.options = {"crf": "12", "preset": "ultrafast", "g": "10", "bf": "2", "x265-params": "log-level=none"}
        tick = Fraction(1, rate) if times is None else Fraction(1, 1000)
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = number if times is None else round(times[number] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
