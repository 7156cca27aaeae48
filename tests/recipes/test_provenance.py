"""Nothing that a recipe made is reused once its inputs have changed."""

import numpy as np
import pytest

from recipes import provenance
from recipes.provenance import Recipe, Step, checkpoint_path, code_digest, digest


def test_a_checkpoint_is_named_after_the_contents_of_its_inputs(tmp_path):
    labels, copy, outputs = tmp_path / "labels.csv", tmp_path / "copy.csv", np.zeros((2, 3), np.float32)
    labels.write_text("1"), copy.write_text("1")
    first = checkpoint_path(tmp_path, "eye", labels, outputs, {"steps": 5, "rate": 0.1})
    assert first == checkpoint_path(tmp_path, "eye", copy, np.asfortranarray(outputs), {"rate": 0.1, "steps": 5})
    copy.write_text("2")
    others = [
        checkpoint_path(tmp_path, "eye", copy, outputs, {"steps": 5, "rate": 0.1}),
        checkpoint_path(tmp_path, "eye", labels, outputs + 1, {"steps": 5, "rate": 0.1}),
        checkpoint_path(tmp_path, "eye", labels, outputs.reshape(3, 2), {"steps": 5, "rate": 0.1}),
        checkpoint_path(tmp_path, "eye", labels, outputs, {"steps": 6, "rate": 0.1}),
    ]
    assert len({first, *others}) == 5


@pytest.mark.parametrize("value", [object(), np.array(["a", None])])
def test_what_would_be_hashed_by_its_address_is_refused(value):
    with pytest.raises(TypeError, match="has no digest"):
        digest(value)


def test_a_constant_in_an_imported_module_counts_and_a_comment_does_not(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(provenance, "_TRAINING_CODE", ("toy_recipe.",))
    (package := tmp_path / "toy_recipe").mkdir()
    (package / "__init__.py").touch()
    (package / "train.py").write_text("from toy_recipe import augment")
    digests = []
    for source in ("BLUR = 1", '"""Augment."""\nBLUR = 1  # pixels', "BLUR = 2"):
        (package / "augment.py").write_text(source)
        digests.append(code_digest("toy_recipe.train"))
    assert digests[0] == digests[1] != digests[2]


def test_only_the_steps_that_a_change_reaches_run_again(tmp_path):
    settings = {"teacher": "a", "student": (1, 2)}

    def steps_run():
        ran = {}

        def step(name, *needs):
            def run(inputs_digest):
                ran[name] = inputs_digest
                (tmp_path / name).write_text(str(settings[name]).lower())

            return Step(run, [name], needs, lambda: {"setting": settings[name]})

        Recipe({"teacher": step("teacher"), "student": step("student", "teacher")}, tmp_path).make("student")
        return ran

    first = steps_run()
    assert list(first) == ["teacher", "student"] and steps_run() == {}
    settings["teacher"] = "A"  # which gives the same output
    assert list(steps_run()) == ["teacher"]
    settings["teacher"] = "b"
    assert steps_run()["student"] != first["student"]
    settings["student"] = (1, 3)
    assert list(steps_run()) == ["student"]
    (tmp_path / "teacher").write_text("cut short")
    assert list(steps_run()) == ["teacher"]
    (tmp_path / "student").unlink()
    assert list(steps_run()) == ["student"]
