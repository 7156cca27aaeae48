"""The pipeline: frames, their faces, and what the model reads from them."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mien.arrays import Array
from mien.errors import InputError
from mien.faces.aligned import align
from mien.faces.finder import FaceFinder
from mien.faces.fitter import Fit
from mien.faces.tracker import Tracker
from mien.media.kinds import is_image
from mien.media.picture import Frame, Picture
from mien.pipeline.scoring import Located, Reader
from mien.pipeline.settings import Settings
from mien.results.faces import Faces, FrameResult
from mien.tables.layout import Layout, Rows

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = "str | os.PathLike[str] | Array | Image | Picture"

# Reading this many rows together spreads NumPy's cost per call, and keeps each network's weights in the cache.
_ROWS_AT_ONCE = 48
# So does decoding this many pixels before looking at them.
_PIXELS_AT_ONCE = 4_000_000


class Analyzer:
    """Holds the models, and is reusable: no state passes from one input to the next. It serves one thread at a time.

    The options are the fields of `Settings`. `threads` is for decoding video, where 0 takes every core.
    """

    def __init__(self, model: str | os.PathLike[str] = "default", *, threads: int = 0, **options: Any) -> None:
        self.settings = settings = Settings(model, **options)
        self.reader = reader = Reader(model, keep_hidden=settings.keep_hidden, mirrored=settings.mirrored)
        self.layout = Layout(reader.classes, reader.units, reader.graded_units, reader.sided_units, settings.landmarks)
        self._finder = FaceFinder(reader.parts_seen)
        self._threads = threads

    def __call__(self, image: Source) -> Faces:
        """The faces in one image: an RGB array, a PIL image or an image file. The largest is first."""
        frame = Frame(0, math.nan, _as_picture(image))
        return self.reader.read(self._locate(frame, Tracker(self._finder)))

    def stream(self, source: Source) -> Iterator[FrameResult]:
        """A result for each frame of a video, or one for an image. A file cut short ends in an `InputError`."""
        return self.follow(self._frames(source), source_name(source))

    def follow(self, frames: Iterable[Frame], source: str = "") -> Iterator[FrameResult]:
        """`stream` over frames from anywhere, such as a camera."""
        tracker = Tracker(self._finder)
        for frame in frames:
            faces = self.reader.read(self._locate(frame, tracker))
            yield FrameResult(source, frame.number, frame.time, faces, frame.picture)

    def rows(
        self, source: Source, name: str | None = None, watch: Callable[[Frame], None] | None = None
    ) -> Iterator[Rows]:
        """The table's rows for one input, a few at a time; `layout.to_arrow` joins them. This is the fastest way.

        An `InputError` comes after the rows that could be read or, if there are none, after an `unreadable` row.
        `watch` is shown each frame.
        """
        name = source_name(source) if name is None else name
        tracker = Tracker(self._finder)
        frames: list[tuple[int, float, int]] = []
        located: list[Located] = []
        problem = None
        try:
            for frame in _decoded_ahead(self._frames(source)):
                if max(len(frames), len(located)) >= _ROWS_AT_ONCE:
                    yield self.layout.rows(name, frames, self.reader.read(located))
                    frames, located = [], []
                if watch:
                    watch(frame)
                faces = self._locate(frame, tracker)
                frames.append((frame.number, frame.time, len(faces)))
                located += faces
        except InputError as error:
            problem = error
        if frames:
            yield self.layout.rows(name, frames, self.reader.read(located))
        elif problem:
            yield self.layout.unreadable(name)
        if problem:
            raise problem

    def _frames(self, source: Source) -> Generator[Frame]:
        if isinstance(source, str | os.PathLike) and not is_image(path := Path(source)):
            from mien.media.video import Video

            with Video(path, threads=self._threads) as video:
                yield from video.frames(*self.settings.span, self.settings.fps)
        else:
            yield Frame(0, math.nan, _as_picture(source))

    def _locate(self, frame: Frame, tracker: Tracker) -> list[Located]:
        picture = frame.picture
        if self.settings.cropped:
            fit = self._finder.fit_crop(picture)
            fits = [(0, fit)] if fit.presence > 0 or self.reader.parts_seen(picture, fit) else []
        elif math.isnan(frame.time):
            fits = list(enumerate(self._finder.find(picture)))
        else:
            fits = tracker.update(picture, frame.time)
        size = (picture.width, picture.height)
        return [Located(id_, fit.landmarks, size, align(picture, fit.landmarks)) for id_, fit in self._chosen(fits)]

    def _chosen(self, fits: list[tuple[int, Fit]]) -> list[tuple[int, Fit]]:
        if self.settings.area is not None:
            x, y, width, height = self.settings.area
            offsets = [fit.square.centre - complex(x, y) for _, fit in fits]
            fits = [
                fit for fit, at in zip(fits, offsets, strict=True) if 0 <= at.real < width and 0 <= at.imag < height
            ]
        if self.settings.largest and fits:
            fits = [max(fits, key=lambda pair: pair[1].square.side)]
        return fits


def source_name(source: Source) -> str:
    """A file's path as it was given; pixels in memory have no name."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ""


def _decoded_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    held: list[Frame] = []
    try:
        for frame in frames:
            held.append(frame)
            if len(held) * frame.picture.width * frame.picture.height > _PIXELS_AT_ONCE:
                yield from held
                held = []
    except InputError:
        yield from held
        raise
    yield from held


def _as_picture(image: Source) -> Picture:
    from mien.media.images import picture_from_array, picture_from_pil, read_image

    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    return picture_from_array(image) if isinstance(image, np.ndarray) else picture_from_pil(image)
