"""Reading still images as upright 8-bit pictures."""

from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from mien.arrays import Array
from mien.errors import InputError
from mien.media.picture import MAX_PIXELS, ArrayPicture, Picture, ReducedPicture, to_eight_bits, too_large

# A large JPEG is decoded at a half, a quarter or an eighth, down to this longer side. The smallest face that is looked
# for is then 50 pixels wide, which is as much as the models use.
_ENOUGH_PIXELS = 2000
_ORIENTATION_TAG = 0x0112

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than a 200-megapixel phone's photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_image(path: Path, *, reduce: bool = True) -> Picture:
    """Read an image file, or raise an `InputError`. With `reduce`, a large JPEG is sampled from a smaller decoding."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large(path)
            width, height = image.size
            if reduce and (share := _ENOUGH_PIXELS / max(width, height)) <= 0.5:
                image.draft(None, (max(int(width * share), 1), max(int(height * share), 1)))
            is_16_bit = image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile)
            picture = _read_16_bit_colour(path) if is_16_bit else picture_from_pil(image)
            if image.size == (width, height):
                return picture
            if image.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8):
                width, height = height, width
            return ReducedPicture(picture, width, height, lambda: read_image(path, reduce=False).rgb())
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large(path) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: {'not an image' if path.stat().st_size else 'the file is empty'}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # what Pillow's decoders raise
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or str(error).strip()}") from error


def _read_16_bit_colour(path: Path) -> ArrayPicture:
    """Read 16-bit colour with OpenCV. Pillow keeps only the top 8 bits, which a 10-bit camera leaves almost empty."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("damaged or truncated")
    return picture_from_array(pixels[..., ::-1])


def picture_from_pil(image: Image.Image) -> ArrayPicture:
    """Return a PIL image of any mode as a picture, turned upright as its EXIF tag asks."""
    if image.getexif().get(_ORIENTATION_TAG, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow would clip 16 bits to 8, not scale them.
        return picture_from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode == "F":
        return picture_from_array(np.asarray(image))
    if image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")  # Pillow warns of going straight to RGB
    return ArrayPicture(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))


def picture_from_array(pixels: Array) -> ArrayPicture:
    """Return grey, RGB or RGBA pixels as a picture. They may be uint8, uint16, or floats from 0 to 1."""
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4):
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
    elif pixels.ndim != 2:
        raise ValueError(f"an image must have shape (height, width) or (height, width, 3), got {pixels.shape}")
    if not pixels.size:
        raise ValueError(f"an image must have pixels, got shape {pixels.shape}")
    if pixels.dtype == np.uint16:
        pixels = to_eight_bits(pixels)
    elif pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = np.rint(pixels * 255).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        span = f"{pixels.dtype} from {pixels.min()} to {pixels.max()}"
        raise ValueError(f"an image must be uint8, uint16, or floats from 0 to 1, got {span}")
    return ArrayPicture(np.ascontiguousarray(pixels))
