import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from media_files import head
from numpy.testing import assert_array_equal

from mien.errors import ModelError
from mien.media.picture import ArrayPicture
from mien.models import storage
from mien.models.storage import BUNDLED, load_model, save_model
from mien.pipeline.finding import FaceFinder


def write_description(path, description, **arrays):
    with path.open("wb") as file:
        np.savez(file, description=np.frombuffer(json.dumps(description).encode(), np.uint8), **arrays)
    return path


def test_a_model_comes_back_whole_with_its_shared_stages_shared(tmp_path):
    model = replace(load_model(), made={"note": "é", "sizes": [1, 2]})
    save_model(model, tmp_path / "copy")
    copy = load_model(tmp_path / "copy")
    assert copy.made == model.made
    assert copy.confidence.layers.embedder is copy.expression.expert.layers.embedder is copy.measures[0].embedder
    assert copy.outputs == model.outputs
    assert_array_equal(copy.locator.graph.tflite, model.locator.graph.tflite)


def test_the_network_is_a_standard_graph_with_named_outputs():
    graph = Interpreter(model_content=load_model().confidence.layers.embedder.graph.tflite.tobytes())
    assert sorted(graph.get_signature_list()["serving_default"]["outputs"]) == ["eyes", "mouth_halves"]


def test_a_model_of_format_1_is_saved_in_todays_format_and_reads_the_same(tmp_path):
    old = load_model(Path(__file__).parents[1] / "stored/conv.mien")
    save_model(old, tmp_path / "new.mien")
    assert json.loads(np.load(tmp_path / "new.mien")["description"].tobytes())["format"] == storage.FORMAT
    faces = FaceFinder(load_model()).main_face(ArrayPicture(head(0))).faces
    assert_array_equal(load_model(tmp_path / "new.mien").read(faces).expression.leps, old.read(faces).expression.leps)


def test_the_bundled_models_fit_in_30_megabytes_and_large_adds_at_most_30_more():
    sizes = {name: path.stat().st_size for name, path in BUNDLED.items()}
    assert sizes.pop("large") <= 30e6
    assert sum(sizes.values()) <= 30e6


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b"text", lambda b: b[: len(b) // 2], lambda b: b[:9000] + bytes(50) + b[9050:]]
)
def test_a_damaged_file_gets_one_line_with_a_remedy(tmp_path, damage):
    (tmp_path / "m.mien").write_bytes(damage(BUNDLED["default"].read_bytes()))
    with pytest.raises(ModelError, match=r"^\S*m\.mien: damaged.*train it again$"):
        load_model(tmp_path / "m.mien")


@pytest.mark.parametrize(
    "description",
    [{"format": storage.FORMAT + 1, "stages": []}, {"format": 1, "stages": [{"kind": "Popen", "fields": {}}]}],
)
def test_a_newer_format_or_an_unknown_stage_asks_for_an_upgrade(tmp_path, description):
    with pytest.raises(ModelError, match="upgrade mien"):
        load_model(write_description(tmp_path / "m.mien", description))


def test_a_pickled_array_is_never_unpickled(tmp_path):
    description = {"format": 1, "stages": [{"kind": "Model", "fields": {"confidence": {"array": "objects"}}}]}
    with pytest.raises(ModelError, match="damaged"):
        load_model(write_description(tmp_path / "m.mien", description, objects=np.array([{}])))


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "m.mien", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("description.npy", bytes(2000))
    with pytest.raises(ModelError, match="over the limit"):
        load_model(tmp_path / "m.mien")
