"""Workers of a cluster that differ from the machine that sent the work."""

import json
from pathlib import Path

import cv2
import pytest
from commands import mien
from media_files import head
from PIL import Image

from mien import MienError
from mien.batch.inputs import find_inputs
from mien.batch.parts import Assignment, Part
from mien.tables.records import Job, Outcome, describe, processor, record_of


def test_a_worker_with_another_opencv_is_refused(tmp_path, monkeypatch):
    Image.fromarray(head(0)).save(tmp_path / "a.png")
    assignment, part = Assignment(Job(), describe(Job()), tmp_path), Part(0, find_inputs([tmp_path / "a.png"]))
    assert assignment.perform(part).outcomes[0].frames_with_a_face == 1
    monkeypatch.setattr(cv2, "__version__", "4.10.0")
    with pytest.raises(MienError, match="another version of mien, OpenCV"):
        assignment.perform(part)


def test_the_record_says_what_ran(tmp_path):
    Image.fromarray(head(0)).save(tmp_path / "a.png")
    assert mien("analyze", tmp_path / "a.png", "-o", tmp_path / "out.csv")[0] == 0
    record = json.loads(Path(tmp_path / "out.csv.json").read_text())
    assert (record["opencv"], record["processors"]) == (cv2.__version__, [processor()])
    outcomes = [Outcome("a", processors={"aarch64 NEON"}), Outcome("b", processors={"x86_64 AVX2", "aarch64 NEON"})]
    assert record_of({}, outcomes)["processors"] == ["aarch64 NEON", "x86_64 AVX2"]
