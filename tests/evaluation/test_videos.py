"""`mien evaluate` checks the scores that an analysis of the video gives."""

import json

import commands
import cv2
import numpy as np
import pandas as pd
import pytest
from labelled_faces import save, write
from media_files import head, scene, write_video
from numpy.testing import assert_allclose
from scipy.special import logit

import mien
from mien.errors import UsageError
from mien.evaluation.evaluate import evaluate_model
from mien.occlusion.covers import Occluder
from mien.pipeline.following import Follower

FRAMES, BOX = [3, 12, 25], ["box_x", "box_y", "box_width", "box_height"]
SCORES = ["AU01", "AU06", "AU12", "AU25", "AU12_intensity", "happiness", "neutral"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Two people for three seconds. The smiling one, on the left, is the larger."""
    smaller = cv2.resize(head(1), None, fx=0.7, fy=0.7)
    frames = [scene((head(0), n, 10), (smaller, 280, 40 + n), size=(440, 240)) for n in range(30)]
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, rate=10)


@pytest.fixture(scope="module")
def analysed(clip):
    """The rows of the labelled frames, as users get them."""
    return mien.analyze(clip, keep_hidden=True, jobs=1).query("frame in @FRAMES").reset_index(drop=True)


def labels_of(clip, rows, folder, columns=("frame", *BOX)):
    smiles = (rows.box_x < 200).astype(int)
    table = rows[list(columns)].assign(path=clip, AU12=smiles, expression=np.where(smiles, "happiness", "neutral"))
    return write(folder / "labels.csv", table.to_csv(index=False))


def test_each_box_gets_the_row_of_the_analysis(clip, analysed, tmp_path):
    labels = labels_of(clip, analysed, tmp_path)
    report, own = evaluate_model(labels), evaluate_model(labels, baseline="none")
    assert_allclose(report.faces[SCORES], analysed[SCORES], atol=1e-3)
    assert (report.figures["baseline"], own.figures["baseline"]) == ("auto", None)
    assert np.abs(own.faces[SCORES] - report.faces[SCORES]).max(axis=None) > 0.1


def test_with_no_box_the_largest_face_is_scored_and_a_photo_keeps_its_own_scores(clip, analysed, tmp_path):
    largest, photo = analysed[analysed.box_x < 200], save(head(1), tmp_path / "photo.png")
    labels = labels_of(clip, largest, tmp_path, ["frame"])
    table = pd.concat([pd.read_csv(labels), pd.DataFrame({"path": [photo], "AU12": 0, "expression": "neutral"})])
    faces = evaluate_model(write(labels, table.to_csv(index=False))).faces
    assert_allclose(faces[SCORES][:-1], largest[SCORES], atol=1e-3)
    assert_allclose(faces[SCORES][-1:], mien.analyze(photo, keep_hidden=True)[SCORES], atol=1e-3)


def test_a_frame_that_the_follower_misses_is_scored_alone_against_its_persons_rest(
    clip, analysed, tmp_path, monkeypatch
):
    def update(follower, picture, time, real=Follower.update):
        faces = real(follower, picture, time)
        return {} if round(time * 10) == FRAMES[1] else faces

    def shifts(against_rest, own, frame):
        """Each person's shift in log odds, of two units that are far enough from 0 and 1 to survive rounding."""
        after, before = (table[table.frame == frame][["AU01", "AU06"]].to_numpy(float) for table in (against_rest, own))
        return logit(after) - logit(before)

    expected = shifts(analysed, mien.analyze(clip, keep_hidden=True, baseline=None, jobs=1), FRAMES[1])
    assert np.abs(expected[0] - expected[1]).max() > 0.06  # twice the limit below, so the wrong rest would show
    labels = labels_of(clip, analysed, tmp_path)
    monkeypatch.setattr(Follower, "update", update)
    found = shifts(evaluate_model(labels).faces, evaluate_model(labels, baseline=None).faces, FRAMES[1])
    assert_allclose(found, expected, atol=0.03)


def test_a_face_too_small_for_an_analysis_is_still_scored(tmp_path):
    tiny = cv2.resize(head(0), None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    clip = write_video(tmp_path / "tiny.mp4", [scene((tiny, 40, 30), size=(160, 120))] * 5)
    table = mien.analyze(clip, keep_hidden=True, jobs=1)
    assert table.box_x.notna().all() and table.AU12.isna().all()
    assert evaluate_model(labels_of(clip, table, tmp_path)).faces.AU12.notna().all()


def test_covered_frames_keep_their_own_scores_and_other_baselines_are_refused(clip, analysed, tmp_path):
    labels, cover = labels_of(clip, analysed, tmp_path), Occluder.named("eyes")
    report = evaluate_model(labels, occluder=cover)
    assert report.figures["baseline"] is None
    pd.testing.assert_frame_equal(report.faces, evaluate_model(labels, occluder=cover, baseline=None).faces)
    with pytest.raises(UsageError, match="auto or none"):
        evaluate_model(labels, baseline=(0, 1))


@pytest.mark.parametrize(("options", "words"), [([], "face at rest"), (["--baseline", "none"], "with no baseline")])
def test_the_command_saves_those_scores_and_says_which_they_are(clip, analysed, tmp_path, options, words):
    labels = labels_of(clip, analysed.assign(coder="Ann"), tmp_path, ["frame", "coder", *BOX])
    status, output, errors = commands.mien("evaluate", labels, "-o", tmp_path / "out", *options)
    assert status == 0, errors
    assert words in output and words in json.loads((tmp_path / "out/report.json").read_text())["methods"]
    saved = pd.read_csv(tmp_path / "out/faces.csv")
    assert np.allclose(saved[SCORES], analysed[SCORES], atol=1e-3) == (not options)
