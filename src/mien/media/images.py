"""Still images to upright 8-bit pictures."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mien.arrays import Array
from mien.errors import InputError
from mien.media.picture import ArrayPicture, Picture, ReducedPicture

MAX_PIXELS = 200_000_000
# A large JPEG is decoded at a half, a quarter or an eighth, down to this longer side. The smallest face that is looked
# for is then 50 pixels wide, which is as much as the models use.
_ENOUGH_PIXELS = 2000
_ORIENTATION_TAG = 0x0112

# Pillow refuses twice its limit and only warns below that. Its own is lower than a 200-megapixel phone's photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)


def read_image(path: Path, *, reduce: bool = True) -> Picture:
    import pillow_heif

    pillow_heif.register_heif_opener()
    too_large = InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            width, height = image.size
            if reduce and (share := _ENOUGH_PIXELS / max(width, height)) <= 0.5:
                image.draft(None, (max(int(width * share), 1), max(int(height * share), 1)))
            picture = picture_from_pil(image)
            if image.size == (width, height):
                return picture
            if image.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8):
                width, height = height, width
            return ReducedPicture(picture, width, height, lambda: read_image(path, reduce=False).rgb())
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: {'not an image' if path.stat().st_size else 'the file is empty'}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # what Pillow's decoders raise
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or str(error).strip()}") from error


def picture_from_pil(image: Image.Image) -> ArrayPicture:
    if image.getexif().get(_ORIENTATION_TAG, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow would clip 16 bits to 8, not scale them.
        return picture_from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode == "F":
        return picture_from_array(np.asarray(image))
    return ArrayPicture(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))


def picture_from_array(pixels: Array) -> ArrayPicture:
    """Grey, RGB or RGBA pixels: uint8, uint16, or floats from 0 to 1."""
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4):
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
    elif pixels.ndim != 2:
        raise ValueError(f"an image must have shape (height, width) or (height, width, 3), got {pixels.shape}")
    if not pixels.size:
        raise ValueError(f"an image must have pixels, got shape {pixels.shape}")
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    elif pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = np.rint(pixels * 255).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        span = f"{pixels.dtype} from {pixels.min()} to {pixels.max()}"
        raise ValueError(f"an image must be uint8, uint16, or floats from 0 to 1, got {span}")
    return ArrayPicture(np.ascontiguousarray(pixels))
