"""Renders and the report's copies keep the table's clock, and their sound, whatever the container."""

import numpy as np
import pytest
from media_files import beep_times, count_in, write_talkie

import mien
from mien.media.video import Video
from mien.pages.excerpts import small_copy


@pytest.fixture(scope="module")
def broadcast(tmp_path_factory):
    """As camcorders write: timestamps that start late, and MP2 sound at 44.1 kHz. Frame 25 has a beep."""
    path = tmp_path_factory.mktemp("broadcast") / "talk.ts"
    return write_talkie(path, sound="mp2", sound_rate=44100, starts=(1.48, 1.48))


def test_a_render_is_cut_by_the_time_that_a_player_shows(tmp_path, broadcast):
    mien.render(broadcast, tmp_path / "out.mp4", start=0.4, end=1.6, legend=False)
    with Video(tmp_path / "out.mp4") as video:
        shown = [(frame.time, count_in(frame.picture)) for frame in video.frames()]
    # Two conversions of colour darken a frame enough to tip an odd count.
    assert np.median([count - place for place, (_, count) in enumerate(shown)]) == 10
    assert [time for time, _ in shown] == pytest.approx([number / 25 for number in range(30)], abs=1e-3)
    assert beep_times(tmp_path / "out.mp4") == pytest.approx([0.6], abs=0.04)


def test_an_embedded_copy_has_the_tables_times_and_its_sound(tmp_path, broadcast):
    table = mien.analyze(broadcast, jobs=1)
    assert mien.report(table, tmp_path / "report.html", embed_video=True) == []
    (tmp_path / "copy.mp4").write_bytes(small_copy(broadcast, 2)[1])
    with Video(tmp_path / "copy.mp4") as video:
        assert [frame.time for frame in video.frames()] == pytest.approx(table.time.tolist(), abs=1e-3)
    assert table.time[0] == 0 and beep_times(tmp_path / "copy.mp4") == pytest.approx([1], abs=0.04)
