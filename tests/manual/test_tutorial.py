import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from media_files import head, scene, write_video


@pytest.mark.filterwarnings("ignore:.*reaches outside the video")
def test_the_tutorial_runs_and_finds_who_smiles(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    Path("videos").mkdir()
    for name, frame in {
        "smiling": scene((head(0), 90, 60)),
        "stern": scene((head(1), 90, 60)),
        "empty": scene(),
    }.items():
        write_video(f"videos/{name}.mp4", [frame] * 10)
    write_video("interview.mp4", [scene((head(1), 0, 0), (head(0), 220, 0), size=(440, 220))] * 50, rate=10)
    Path("trials.csv").write_text("source,start,end,condition\nsmiling,0.2,0.4,joke\nstern,0.2,0.4,control\n")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    plt.close("all")
    assert [Path(source).stem for source in names["people"]["source"]] == ["stern", "smiling"]
    assert Path("smiles.png").stat().st_size and Path("report.html").stat().st_size
    assert set(names["courses"]["condition"]) == {"joke", "control"}
    assert list(names["both"]["AU12_share"]) == [0, 1]
    assert Path("responses.png").stat().st_size and Path("interview.png").stat().st_size
