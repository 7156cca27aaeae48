import threading
import time
from contextlib import closing

import numpy as np
import pytest
from media_files import write_video

from mien.errors import InputError
from mien.media import live
from mien.media.picture import Frame


def test_a_slow_reader_gets_the_newest_frame_and_then_the_error():
    taken, rushed = threading.Event(), threading.Event()

    def source():
        yield Frame(0, 0, None), 0
        taken.wait(10)
        yield from ((Frame(number, number, None), number) for number in range(1, 100))
        rushed.set()
        raise InputError("unplugged")

    numbers = []
    with closing(live.LiveFrames(source())) as frames, pytest.raises(InputError, match="unplugged"):
        for frame in frames:
            numbers.append(frame.number)
            taken.set()
            rushed.wait(10)
    assert numbers == [0, 99]


def test_a_file_is_never_played_early(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.zeros((32, 32, 3), np.uint8)] * 3, times=[0, 0.1, 0.4])
    began = time.perf_counter()
    with live.open_player(path) as frames:
        seen = [(frame.time, time.perf_counter() - began) for frame in frames]
    assert seen[-1][0] == pytest.approx(0.4)
    assert all(wall >= due for due, wall in seen)


class Camera:
    """Gives one blue picture, and is then unplugged."""

    def __init__(self, *, is_there=True):
        self.is_there, self.is_released = is_there, False
        self.pictures = [np.full((4, 6, 3), (255, 0, 0), np.uint8)]

    def isOpened(self):
        return self.is_there

    def set(self, *_):
        return True

    def read(self):
        return (True, self.pictures.pop()) if self.pictures else (False, None)

    def release(self):
        self.is_released = True


def test_a_camera_gives_rgb_and_is_released_when_it_fails(monkeypatch):
    camera, seen = Camera(), []
    monkeypatch.setattr(live.cv2, "VideoCapture", lambda _: camera)
    with pytest.raises(InputError, match="camera 2: gives no picture"), live.open_camera(2) as frames:
        seen.extend(frames)
    assert seen[0].time == 0 and seen[0].picture.rgb()[0, 0].tolist() == [0, 0, 255]
    assert camera.is_released


def test_a_camera_may_fail_its_first_reads(monkeypatch):
    camera, failures = Camera(), [(False, None)] * 2
    camera.read = lambda: failures.pop() if failures else Camera.read(camera)
    monkeypatch.setattr(live.cv2, "VideoCapture", lambda _: camera)
    with live.open_camera(0) as frames:
        assert next(iter(frames)).number == 0


def test_a_stalled_camera_does_not_hold_up_the_end(monkeypatch):
    camera, woken = Camera(), threading.Event()
    camera.read = lambda: Camera.read(camera) if camera.pictures else (not woken.wait(30), None)
    monkeypatch.setattr(live.cv2, "VideoCapture", lambda _: camera)
    monkeypatch.setattr(live, "_RELEASE_SECONDS", 0.05)
    with live.open_camera(0) as frames:
        next(iter(frames))
    assert not frames.close(0) and not camera.is_released
    woken.set()


def test_a_missing_camera_is_named(monkeypatch):
    monkeypatch.setattr(live.cv2, "VideoCapture", lambda _: Camera(is_there=False))
    with pytest.raises(InputError, match="camera 0: not found"), live.open_camera(0):
        pass
