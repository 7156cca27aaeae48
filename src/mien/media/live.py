"""Frames as they happen, from a camera or from a file played at its own pace. A slow reader skips to the newest."""

from __future__ import annotations

import itertools
import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import cv2

from mien.errors import InputError
from mien.media.picture import ArrayPicture, Frame
from mien.media.video import Video

T = TypeVar("T")
_CAMERA_SIZE = (1280, 720)
# Some cameras fail their first reads.
_WAKING_SECONDS = 5.0
_WAIT_SECONDS, _RELEASE_SECONDS = 0.1, 1.0


class Newest(Generic[T]):
    """Holds the latest of a series of values for other threads. Older ones are dropped, so no reader falls behind."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._value: T | None = None
        self._count = 0
        self.is_closed = False

    def put(self, value: T) -> None:
        with self._changed:
            self._value, self._count = value, self._count + 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def after(self, count: int, seconds: float) -> tuple[int, T] | None:
        """Wait up to `seconds` for a value later than the `count`th, and return its count and it, or else None."""
        with self._changed:
            self._changed.wait_for(lambda: self._count > count or self.is_closed, seconds)
            return (self._count, self._value) if self._count > count and self._value is not None else None


class LiveFrames:
    """An iterator over the newest frames of a source, which a thread of its own reads.

    The source yields each frame with the moment at which it happened. That and every other moment here is by
    `time.perf_counter()`. An error of the source is raised after its last frame.
    """

    def __init__(self, frames: Iterable[tuple[Frame, float]]) -> None:
        self._frames = frames
        self._newest: Newest[tuple[Frame, float]] = Newest()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._read_source, daemon=True)
        self.happened_at = 0.0  # of the frame last given
        self.heard_at: float | None = None  # when the source last gave a frame

    def __iter__(self) -> Iterator[Frame]:
        self._thread.start()
        count, is_closed = 0, False
        while not is_closed:
            is_closed = self._newest.is_closed
            # In steps, since Ctrl-C cannot interrupt a wait on Windows.
            if newest := self._newest.after(count, _WAIT_SECONDS):
                count, (frame, self.happened_at) = newest
                yield frame
        if self._error is not None:
            raise self._error

    def close(self, seconds: float | None = None) -> bool:
        """Stop reading, and return whether the thread ended within `seconds`."""
        self._newest.close()
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _read_source(self) -> None:
        try:
            for taken in self._frames:
                if self._newest.is_closed:
                    break
                self.heard_at = time.perf_counter()
                self._newest.put(taken)
        except Exception as error:
            self._error = error
        finally:
            self._newest.close()


@contextmanager
def open_camera(number: int) -> Generator[LiveFrames]:
    """Open the camera with this number, and yield its frames. Their times count from the first."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    cv2.utils.logging.setLogLevel(level)
    frames = LiveFrames(_captured(camera, number))
    try:
        if not camera.isOpened():
            remedy = "connect one, allow this program to use it, or give a video file"
            raise InputError(f"camera {number}: not found, or in use; {remedy}")
        # Uncompressed, USB 2 carries only about 10 frames a second of this size.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, _CAMERA_SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _CAMERA_SIZE[1])
        yield frames
    finally:
        # A stalled camera may never finish its read, and releasing it during one can crash its driver.
        if frames.close(_RELEASE_SECONDS):
            camera.release()


@contextmanager
def open_player(path: Path) -> Generator[LiveFrames]:
    """Play a video file at its own pace, and yield its frames, which keep the file's numbers and times."""
    with Video(path, threads=0) as video:
        stop = threading.Event()
        frames = LiveFrames(_paced(video, stop))
        try:
            yield frames
        finally:
            stop.set()
            frames.close()


def _captured(camera: cv2.VideoCapture, camera_number: int) -> Iterator[tuple[Frame, float]]:
    first, awake_by = None, time.perf_counter() + _WAKING_SECONDS
    for number in itertools.count():
        is_read, pixels = camera.read()
        while not is_read and first is None and time.perf_counter() < awake_by:
            time.sleep(_WAIT_SECONDS)
            is_read, pixels = camera.read()
        if not is_read:
            raise InputError(f"camera {camera_number}: gives no picture; is it unplugged, or in use?")
        now = time.perf_counter()
        first = now if first is None else first
        yield Frame(number, now - first, ArrayPicture(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))), now


def _paced(video: Video, stop: threading.Event) -> Iterator[tuple[Frame, float]]:
    """Yield each frame with the moment at which a player would show it, and never before that moment."""
    origin = None

    def due() -> float:
        return -math.inf if origin is None else time.perf_counter() - origin

    for frame in video.frames(due=due):
        origin = time.perf_counter() - frame.time if origin is None else origin
        if stop.wait(frame.time - due()):
            return
        yield frame, origin + frame.time
