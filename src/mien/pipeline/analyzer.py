"""The one way from frames to results: find or follow the faces, choose among them, and score them."""

from __future__ import annotations

import math
import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mien.arrays import Array
from mien.errors import InputError
from mien.files import AnyPath
from mien.media.kinds import is_image
from mien.media.picture import Frame, Picture
from mien.models.model import Model
from mien.models.model_set import load_models
from mien.models.storage import DEFAULT
from mien.pipeline.blas import ONE_BLAS_THREAD
from mien.pipeline.finding import FaceFinder
from mien.pipeline.scoring import Scorer
from mien.pipeline.seams import FollowedFrame, Relay, Track, joined, stretch_at
from mien.pipeline.settings import Settings
from mien.results.faces import Faces, FrameResult
from mien.wording import as_text

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = "str | os.PathLike[str] | Array | Image | Picture"

# Taking a file's frames in groups spreads NumPy's cost per call, and keeps each network's weights in the cache.
_FRAMES_AT_ONCE, _PIXELS_AT_ONCE = 32, 16_000_000


class Analyzer:
    """Reads faces frame by frame and gives arrays, with no table and no baseline.

    It holds only the models. No state passes from one input to the next, so one serves any number of inputs and
    threads.

    `model` is a bundled model's name, a model file or a `Model`. The `options` are the settings of `mien.analyze`, such
    as `cropped`. `threads` is for decoding video, where 0 takes every core. Unless it is 1, decoding runs beside the
    analysis.
    """

    def __init__(self, model: AnyPath | Model = DEFAULT, *, threads: int = 0, **options: Any) -> None:
        self.settings = Settings(model, **options)
        self.models = load_models(model)
        self._scorer = Scorer(self.models, self.settings)
        self._finder = FaceFinder(self.models.finder)
        self._threads = threads
        self.schema = self._scorer.schema

    def __call__(self, image: Source) -> Faces:
        """Return the faces of one image, largest first. It is an RGB array, a PIL image or an image file."""
        return next(self.follow([Frame(0, math.nan, _as_picture(image))])).faces

    def stream(self, source: Source, name: str | None = None) -> Generator[FrameResult]:
        """Yield a result for each frame of a video, or one for an image.

        `name` is the results' `source`. A file that is cut short yields its readable frames, and then raises an
        `InputError`.
        """
        if name is None:  # pixels in memory have none
            name = as_text(os.fspath(source)) if isinstance(source, str | os.PathLike) else ""
        if isinstance(source, str | os.PathLike) and not is_image(path := Path(source)):
            # Imported here, so that a run on photos does not wait for the video library to load.
            from mien.media.video import Video

            with Video(path, threads=self._threads) as video, ThreadPoolExecutor(1) as decoding:
                groups = _in_groups(video.frames(*self.settings.span, self.settings.fps))
                if self._threads != 1 and path.is_file():  # a thread that waits on a named pipe cannot be stopped
                    groups = _read_ahead(groups, decoding)
                yield from joined(self._follow_and_score(groups, name), self.settings)
        else:
            yield from self.follow([Frame(0, math.nan, _as_picture(source))], name)

    def follow(self, frames: Iterable[Frame], name: str = "") -> Iterator[FrameResult]:
        """Like `stream`, for frames from anywhere, such as a camera.

        Each result is yielded before the next frame is taken.
        """
        return joined(self._follow_and_score(([frame] for frame in frames), name), self.settings)

    def followed_frames(self, frames: Iterable[Frame], name: str = "") -> Iterator[FollowedFrame]:
        """Score frames that start at any seam of a video, for `seams.joined` to turn into results.

        This is how the stretches of a long video are analysed on different cores.
        """
        return self._follow_and_score(_in_groups(frames), name)

    def _follow_and_score(self, groups: Iterable[list[Frame]], name: str) -> Iterator[FollowedFrame]:
        """Find the faces frame by frame, and score each group of frames as one batch."""
        relay = Relay(lambda: Track(self._finder, self.settings))
        for frames in groups:
            found = []
            for frame in frames:
                handover = relay.see(frame)
                found.append((relay.track.to_score, relay.track.sides, handover))
            sighted = [pair for own, *_ in found for pair in own.items()]
            with ONE_BLAS_THREAD if len(sighted) > 1 else nullcontext():  # one face's products start no threads
                faces, stop = self._scorer(sighted), 0
            for frame, (own, sides, handover) in zip(frames, found, strict=True):
                start, stop = stop, stop + len(own)
                result = FrameResult(name, frame.number, frame.time, faces[start:stop], frame.picture)
                yield FollowedFrame(result, sides, handover)
            del frames, found  # so that the decoder fills the same memory again, which is still in the cache


def _in_groups(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Gather frames into the groups that are scored together. No group spans a seam."""
    group: list[Frame] = []
    stretch = None
    try:
        for frame in frames:
            # A stretch is scored in the same groups, whether or not it is analysed apart.
            is_first, stretch = stretch_at(frame.time) != stretch, stretch_at(frame.time)
            if group and is_first:
                yield group
                group = []
            group.append(frame)
            most = min(_FRAMES_AT_ONCE, _PIXELS_AT_ONCE / (frame.picture.width * frame.picture.height))
            # The stretch before reads on over the seam, and mostly needs only the first frame there.
            if is_first or len(group) >= most:
                yield group
                group = []
    except InputError:  # it comes after the frames that could be read
        yield group
        raise
    yield group


def _read_ahead(groups: Iterator[list[Frame]], thread: Executor) -> Iterator[list[Frame]]:
    """Yield the same groups and errors, but have `thread` decode each group while the one before it is analysed."""
    coming = thread.submit(next, groups, None)
    while (group := coming.result()) is not None:
        coming = thread.submit(next, groups, None)
        yield group


def _as_picture(image: Source) -> Picture:
    # Imported here, so that a run on videos does not wait for the image libraries to load.
    from mien.media.images import picture_from_array, picture_from_pil, read_image

    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    return picture_from_array(image) if isinstance(image, np.ndarray) else picture_from_pil(image)
