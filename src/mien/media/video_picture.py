"""A decoded video frame as a picture, sampled straight from the decoder's planes."""

from __future__ import annotations

from functools import cached_property

import av
import cv2
import numpy as np

from mien.arrays import Array
from mien.geometry.similarity import Similarity
from mien.media.colour import HDR_TRANSFERS, hdr_to_rgb, yuv_to_rgb_matrix
from mien.media.picture import ArrayPicture, Picture, Plane, Size, to_eight_bits

_PLANAR = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
_FULL_RANGE = 2
_LEVELS = np.arange(256)
_TO_FULL_RANGE = np.rint((_LEVELS - 16) * 255 / 219).clip(0, 255).astype(np.uint8)
_CHROMA_TO_FULL_RANGE = np.rint((_LEVELS - 128) * 255 / 224 + 128).clip(0, 255).astype(np.uint8)
_TO_VIDEO_RANGE = np.rint(_LEVELS * 219 / 255 + 16).astype(np.uint8)
# From a square's pixels to those of its half-size colour planes.
_TO_CHROMA = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25]])
# What Y, U and V are beyond the picture.
_REPEAT_EDGE, _BLACK = (None, None, None), (0, 2**15, 2**15)


class Display:
    """How a player shows stored frames: stretched to square pixels, then turned or flipped.

    The recording of a video call can change size. Every frame is then scaled, undistorted, to fit the first one.
    """

    def __init__(self, frame: av.VideoFrame, pixel_aspect: float, first_size: tuple[int, int]) -> None:
        self.stored = (frame.width, frame.height)
        linear = np.diag([pixel_aspect, 1.0])
        if (tag := frame.side_data.get("DISPLAYMATRIX")) is not None:
            turn = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2].T
            if scale := abs(np.linalg.det(turn)) ** 0.5:
                linear = turn / scale @ linear
        size = np.rint(np.abs(linear) @ first_size)
        linear = linear * min(first_size[0] / frame.width, first_size[1] / frame.height)
        self.width, self.height = int(size[0]), int(size[1])
        self.is_as_stored = self.stored == first_size and bool(np.allclose(linear, np.eye(2)))
        self.has_bars = bool((size - np.abs(linear) @ self.stored).max() > 2)
        self._linear, self._centre = linear, (size - 1) / 2
        self._from_plane: dict[tuple[int, ...], Array] = {}

    def from_plane(self, shape: tuple[int, ...]) -> Array:
        """Return the (3, 3) affine map to the display from a plane of this shape that spans the frame."""
        if shape not in self._from_plane:
            size = np.array([shape[1], shape[0]])
            linear = self._linear * (self.stored / size)
            shift = self._centre - linear @ (size - 1) / 2
            self._from_plane[shape] = np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
        return self._from_plane[shape]


def picture_from_frame(frame: av.VideoFrame, display: Display) -> Picture:
    """Return a decoded frame as the upright picture that a player shows."""
    if frame.format.name.startswith("yuv"):
        return _HdrPicture(frame, display) if frame.color_trc in HDR_TRANSFERS else _PlanarPicture(frame, display)
    if frame.format.name.startswith("gray16"):
        return ArrayPicture(_displayed(to_eight_bits(frame.to_ndarray()), display))
    return ArrayPicture(_displayed(frame.to_ndarray(format="rgb24"), display))


def _displayed(pixels: Array, display: Display) -> Array:
    if display.is_as_stored:
        return np.ascontiguousarray(pixels)
    to_display = display.from_plane(pixels.shape)[:2]
    border = cv2.BORDER_CONSTANT if display.has_bars else cv2.BORDER_REPLICATE
    return cv2.warpAffine(pixels, to_display, (display.width, display.height), borderMode=border)


class _PlanarPicture(Picture):
    """A YUV frame. Crops are cut from its planes and only then converted, which is far quicker than converting it."""

    _SAMPLE_TYPE: type[np.integer] = np.uint8

    def __init__(self, frame: av.VideoFrame, display: Display) -> None:
        self._frame, self._display = frame, display
        self.width, self.height = display.width, display.height
        self._is_full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")

    @cached_property
    def _planar(self) -> av.VideoFrame:
        return self._frame if self._frame.format.name in _PLANAR else self._frame.reformat(format="yuv420p")

    @cached_property
    def _luma(self) -> tuple[Plane, Array]:
        return self._plane(0)

    @cached_property
    def _red(self) -> tuple[Plane, Array]:
        return self._plane(2)

    @cached_property
    def _chroma(self) -> tuple[tuple[Plane, Array], tuple[Plane, Array]]:
        return self._plane(1), self._red

    def _plane(self, number: int) -> tuple[Plane, Array]:
        """Return the Y, U or V plane, and the (3, 3) map from it to the display."""
        plane = self._planar.planes[number]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size).view(self._SAMPLE_TYPE)
        pixels = rows[: plane.height, : plane.width]
        return Plane(pixels), self._display.from_plane(pixels.shape)

    def _sample_yuv(self, to_crop: Array, size: Size, border: tuple[int | None, ...] = _REPEAT_EDGE) -> Array:
        planes = zip((self._luma, *self._chroma), border, strict=True)
        return cv2.merge([plane.sample(to_crop @ to_display, size, level) for (plane, to_display), level in planes])

    def rgb(self) -> Array:
        return _displayed(self._frame.to_ndarray(format="rgb24"), self._display)

    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        # OpenCV's conversion is BT.601. The slight tint that gives a BT.709 video does not matter to landmarks.
        matrix = to_square.matrix
        (luma, from_luma), ((blue, from_chroma), (red, _)) = self._luma, self._chroma
        grey = luma.sample(matrix @ from_luma, size, 0 if black_border else None)
        halved = _TO_CHROMA[:, :2] @ matrix @ from_chroma
        halved[:, 2] += _TO_CHROMA[:, 2]
        colours = [plane.sample(halved, size // 2, 128 if black_border else None) for plane in (blue, red)]
        if self._is_full_range:
            grey = cv2.LUT(grey, _TO_VIDEO_RANGE)
        stacked = np.concatenate([grey.ravel(), colours[0].ravel(), colours[1].ravel()])
        return cv2.cvtColor(stacked.reshape(-1, size), cv2.COLOR_YUV2RGB_I420)

    def sample_grey(self, to_square: Array, size: Size) -> Array:
        luma, from_luma = self._luma
        grey = luma.sample(to_square @ from_luma, size)
        return grey if self._is_full_range else cv2.LUT(grey, _TO_FULL_RANGE)

    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        to_rgb = yuv_to_rgb_matrix(self._frame.colorspace, self._is_full_range)
        return cv2.transform(self._sample_yuv(to_crop, size), to_rgb)

    def sample_redness(self, to_crop: Array, size: Size) -> Array:
        # BT.709's red difference is within a few percent of BT.601's, so the plane serves as it is.
        red, from_red = self._red
        redness = red.sample(to_crop @ from_red, size)
        return redness if self._is_full_range else cv2.LUT(redness, _CHROMA_TO_FULL_RANGE)


class _HdrPicture(_PlanarPicture):
    """A frame of PQ or HLG video, which looks grey and flat unless its light is mapped to an ordinary screen's."""

    _SAMPLE_TYPE = np.uint16

    @cached_property
    def _planar(self) -> av.VideoFrame:
        return self._frame.reformat(format="yuv420p16le")

    def _to_rgb(self, yuv: Array) -> Array:
        tags = self._frame.color_trc, self._frame.colorspace, self._frame.color_primaries
        return hdr_to_rgb(yuv, *tags, is_full_range=self._is_full_range)

    def rgb(self) -> Array:
        border = _BLACK if self._display.has_bars else _REPEAT_EDGE
        return self._to_rgb(self._sample_yuv(np.eye(2, 3), (self.width, self.height), border))

    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        return self._to_rgb(self._sample_yuv(to_square.matrix, size, _BLACK if black_border else _REPEAT_EDGE))

    def sample_grey(self, to_square: Array, size: Size) -> Array:
        return cv2.cvtColor(self.sample_colour(to_square, size), cv2.COLOR_RGB2GRAY)

    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        return self._to_rgb(self._sample_yuv(to_crop, size))

    sample_redness = Picture.sample_redness
