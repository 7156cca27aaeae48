import re
import tempfile

import pytest
from PIL import Image


def test_the_demo_sees_that_the_mouth_is_covered(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    status, printed, errors = command("demo")
    clear, covered = printed.split("mouth covered")
    assert (status, errors) == (0, [])
    assert re.search("hidden +nothing", clear) and re.search("hidden .*mouth", covered) and "not scored" in covered
    with Image.open(tmp_path / "mien-demo.png") as picture:
        assert picture.width > 2 * picture.height


@pytest.mark.parametrize("has_a_temporary_folder", [True, False])
def test_the_demo_succeeds_where_it_cannot_write(tmp_path, monkeypatch, command, has_a_temporary_folder):
    # Permissions do not stop root, so a folder stands in the picture's way.
    (tmp_path / "mien-demo.png").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_a_temporary_folder else tmp_path / "missing"))
    status, printed, errors = command("demo")
    assert status == 0 and "expression" in printed
    if has_a_temporary_folder:
        assert str(next(tmp_path.glob("mien-*/mien-demo.png"))) in printed
    else:
        assert len(errors) == 1 and "cannot be written" in errors[0]
