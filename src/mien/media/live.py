"""Frames as they happen, from a camera or from a file played at its own pace. A slow reader skips to the newest."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import cv2

from mien.errors import InputError
from mien.media.picture import ArrayPicture, Frame
from mien.media.video import Video

T = TypeVar("T")
_CAMERA_SIZE = (1280, 720)


class Newest(Generic[T]):
    """Hands the last of a series of values to other threads. Nothing queues, so nothing lags."""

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

    def after(self, count: int) -> tuple[int, T] | None:
        """Wait for a value later than the `count`th, and give its count too. None when no more will come."""
        with self._changed:
            self._changed.wait_for(lambda: self._count > count or self.is_closed)
            return (self._count, self._value) if self._count > count and self._value is not None else None


class LiveFrames:
    """Takes frames in a thread of its own once it is iterated. The source's error comes after its last frame."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames = frames
        self._newest: Newest[tuple[Frame, float]] = Newest()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._take, daemon=True)
        self.arrived_at = 0.0  # when the frame last given came in, by `time.time()`

    def __iter__(self) -> Iterator[Frame]:
        self._thread.start()
        count = 0
        while newest := self._newest.after(count):
            count, (frame, self.arrived_at) = newest
            yield frame
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        self._newest.close()
        if self._thread.is_alive():
            self._thread.join()

    def _take(self) -> None:
        try:
            for frame in self._frames:
                if self._newest.is_closed:
                    break
                self._newest.put((frame, time.time()))
        except Exception as error:
            self._error = error
        finally:
            self._newest.close()


@contextmanager
def open_camera(number: int) -> Generator[LiveFrames]:
    """Frames are timed from the first."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    cv2.utils.logging.setLogLevel(level)
    try:
        if not camera.isOpened():
            remedy = "connect one, allow this program to use it, or give a video file"
            raise InputError(f"camera {number}: not found, or in use; {remedy}")
        # Uncompressed, USB 2 carries only about 10 frames a second of this size.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, _CAMERA_SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _CAMERA_SIZE[1])
        with closing(LiveFrames(_captured(camera, number))) as frames:
            yield frames
    finally:
        camera.release()


@contextmanager
def open_player(path: Path) -> Generator[LiveFrames]:
    """Frames keep the file's numbers and times."""
    with Video(path, threads=0) as video:
        stop = threading.Event()
        with closing(LiveFrames(_paced(video.frames(), stop))) as frames:
            try:
                yield frames
            finally:
                stop.set()


def _captured(camera: cv2.VideoCapture, camera_number: int) -> Iterator[Frame]:
    first = None
    for number in itertools.count():
        is_read, pixels = camera.read()
        if not is_read:
            raise InputError(f"camera {camera_number}: gives no picture; is it unplugged, or in use?")
        now = time.perf_counter()
        first = now if first is None else first
        yield Frame(number, now - first, ArrayPicture(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)))


def _paced(frames: Iterable[Frame], stop: threading.Event) -> Iterator[Frame]:
    origin = None
    for frame in frames:
        origin = time.perf_counter() - frame.time if origin is None else origin
        if stop.wait(origin + frame.time - time.perf_counter()):
            return
        yield frame
