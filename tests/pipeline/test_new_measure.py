"""A made-up measure, declared once in a model, reaches everything that is made from results."""

import json
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest
from media_files import head, scene, write_video
from pytest import approx
from typer.testing import CliRunner

import mien
from mien.cli import app
from mien.faces.crops import PART_PATCHES
from mien.models import storage
from mien.results.schema import Output, action_unit

GLOW = Output("glow", "level", seen_by=("confidence_nose",), smoothing_seconds=0.1, baseline="difference")


@dataclass(frozen=True)
class Light:
    """`glow` is the eyes' brightness. AU45, which OpenFace has a column for, is "present" in the dark."""

    outputs: ClassVar = (GLOW, action_unit("AU45"))

    def measure(self, faces, visibility):
        glow = faces.cut(PART_PATCHES)[:, :2].mean(axis=(1, 2, 3)) / 255
        return {"glow": glow, "AU45": np.where(glow < 0.4, 0.95, 0.05), "AU45_confidence": visibility.mean(axis=1)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A second of light, one of dusk, and one of light."""
    folder, light = tmp_path_factory.mktemp("study"), scene((head(0), 20, 10), size=(260, 240))
    write_video(folder / "clip.mp4", [light] * 10 + [light // 2] * 10 + [light] * 10, rate=10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(storage.STAGES, "Light", __name__)
        patch.setattr(
            storage, "resolve_name", lambda name, usual=storage.resolve_name: Light if "Light" in name else usual(name)
        )
        storage.save_model(replace(mien.load_model(), measures=(Light(),)), folder / "light.mien")
        for name, *options in (("plain",), ("rest", "--baseline", "1:2"), ("openface", "--format", "openface")):
            arguments = ["analyze", folder / "clip.mp4", "--model", folder / "light.mien", "-o", folder / f"{name}.csv"]
            assert CliRunner().invoke(app, [*map(str, arguments), *options]).exit_code == 0
    return folder


def test_it_is_in_the_table_and_its_record(study):
    table, record = mien.read_table(study / "plain.csv"), json.loads((study / "plain.csv.json").read_text())
    assert table.glow[15] == approx(table.glow[5] / 2, abs=0.03)
    assert (table.AU45 > 0.5).tolist() == [False] * 10 + [True] * 10 + [False] * 10
    assert {"name": "glow", "baseline": "difference"}.items() <= next(
        o for o in record["schema"] if o["name"] == "glow"
    ).items()


def test_it_is_smoothed_and_set_against_a_baseline(study):
    table = mien.read_table(study / "plain.csv")
    assert table.glow[10] + 0.03 < mien.smooth(table).glow[10] < table.glow[9] - 0.03
    assert mien.read_table(study / "rest.csv").glow.tolist() == approx(
        table.glow - table.glow[10:20].median(), abs=1e-3
    )


def test_it_has_events_and_a_summary(study):
    table = mien.read_table(study / "plain.csv")
    (event,) = mien.find_events(table).query("name == 'AU45'").itertuples()
    assert (event.onset, event.offset) == approx((1, 2))
    summary = mien.summarize(table).squeeze()
    assert (summary.glow_mean, summary.AU45_share, summary.AU45_count) == approx(
        (table.glow.mean(), 1 / 3, 1), abs=1e-3
    )


def test_it_is_exported_and_in_the_report(study):
    assert (
        np.genfromtxt(study / "openface.csv", delimiter=",", names=True)["AU45_c"].tolist()
        == [0] * 10 + [1] * 10 + [0] * 10
    )
    mien.report([study / "plain.csv"], study / "report.html")
    page = (study / "report.html").read_text("utf-8")
    assert "glow" in page and "AU45" in page
