import shutil

import av
import numpy as np
import pytest
from media_files import head, scene, write_video
from PIL import Image

import mien
from mien.media.video import Video


def test_a_photo_is_drawn_upright_with_the_mesh_on_its_face(tmp_path, command):
    upright, exif = scene((head(0), 40, 60)), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "얼굴 1.png", exif=exif)
    assert command("render", tmp_path / "얼굴 1.png", "-o", tmp_path / "données" / "out.png", "--draw", "mesh")[0] == 0
    changed = (np.asarray(Image.open(tmp_path / "données" / "out.png")) != upright).any(axis=2)
    x, y = mien.Analyzer()(upright).points[0].mean(axis=0).astype(int)
    assert changed[y - 5 : y + 5, x - 5 : x + 5].all() and not changed[:50].any()


def test_a_turned_video_keeps_its_uneven_times(tmp_path):
    times, frame = [0, 0.04, 0.2, 0.23, 0.7], np.rot90(scene((head(0), 40, 60)), -1)
    source = write_video(tmp_path / "in.mp4", [frame] * 5, times=times, prepare=lambda s: s.set_display_rotation(90))
    mien.render(source, tmp_path / "out.mp4")
    with Video(tmp_path / "out.mp4") as video:
        frames = list(video.frames())
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
    assert (frames[0].picture.width, frames[0].picture.height) == (640, 360)


def test_a_video_cut_short_is_written_as_far_as_it_goes(tmp_path, command):
    frames = list(np.random.default_rng(0).integers(0, 255, (40, 32, 32, 3), np.uint8))
    source = write_video(tmp_path / "cut.mkv", frames)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    status, _, (line,) = command("render", source, "-o", tmp_path / "out.mp4")
    assert status == 1 and "cut.mkv: cut short" in line
    with av.open(str(tmp_path / "out.mp4")) as written:
        assert 10 < written.streams.video[0].frames < 30


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("clip.mp4 -o clip.mp4", 2, "is also an input"),
        ("clip.mp4 -o out.avi", 2, "must end in .png, .jpg or .mp4"),
        ("text.jpg -o out.mp4", 2, "is a photo"),
        (". -o out.mp4", 2, "is a folder"),
        ("clip.mp4 -o out.mp4 --start 1:00", 2, "has no frame between"),
        ("clip.mp4 -o out.png --start 1:00", 2, "has no frame between"),
        ("text.jpg -o out.png", 1, "text.jpg: not an image"),
        ("gone.mp4 -o out.mp4", 1, "gone.mp4: No such file"),
        ("clip.mp4 -o text.jpg/out.mp4", 1, "cannot be written"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, clip, command, arguments, status, words):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, tmp_path)
    (tmp_path / "text.jpg").write_text("text")
    code, _, (line,) = command("render", *arguments.split())
    assert code == status and words in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.mp4", "text.jpg"]
    assert (tmp_path / "clip.mp4").read_bytes() == clip.read_bytes()
