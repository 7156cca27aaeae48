"""Videos whose frames show their own numbers, so that a test can read from the screen which one is shown."""

import numpy as np
from media_files import write_video

_BITS = 8
SIZE = (640, 360)


def numbered_video(path, count, *, size=SIZE, **options):
    """Each frame has its number in black and white along the top, and is grey below."""
    frames = np.full((count, size[1], size[0], 3), 128, np.uint8)
    bits = np.arange(count)[:, None] >> np.arange(_BITS) & 1
    frames[:, : size[1] // 8] = 255 * np.repeat(bits, size[0] // _BITS, axis=1)[:, None, :, None]
    return write_video(path, list(frames), **options)


def fitted(screen, size=SIZE):
    """The part of a screen that a picture of this size fills."""
    scale = min(screen.shape[1] / size[0], screen.shape[0] / size[1])
    left, top = ((np.array(screen.shape[1::-1]) - scale * np.array(size)) / 2).round().astype(int)
    return screen[top : len(screen) - top, left : screen.shape[1] - left]


def number_in(screen):
    picture = fitted(screen)
    places = ((np.arange(_BITS) + 0.5) / _BITS * picture.shape[1]).astype(int)
    return int((picture[len(picture) // 16, places, 1] > 128) @ (1 << np.arange(_BITS)))
