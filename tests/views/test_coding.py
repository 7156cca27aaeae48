"""`mien code`: the sample, the page's pictures, and a coder at work in a browser."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browsers import TABLET, is_in_view, resize, texts, wait_for
from commands import mien
from labelled_faces import own_cache, save, write  # noqa: F401
from media_files import head, scene, write_video
from numbered_frames import numbered_video
from PIL import Image
from results_tables import at_rest, during
from selenium.webdriver import ActionChains, Keys
from sklearn.metrics import cohen_kappa_score

from mien import analyze
from mien.datasets import load_faces
from mien.models.storage import load_model
from mien.pages.coding import code
from mien.pages.coding_sample import pick_frames, score_bands


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


def pixels_in(data, number):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data["pictures"][number].split(",")[1]))), float)


def made_up_study():
    """A long recording, a short one and a passer-by, in which a unit is active in one frame of a hundred."""
    people = np.repeat([0, 1, 2], [9000, 997, 3])
    return people, np.where(np.arange(len(people)) % 500 < 5, 0.9, 0.05)


def test_the_sample_is_spread_over_people_and_scores():
    people, scores = made_up_study()
    picked, weights = pick_frames(people, [score_bands(scores)], 100, np.random.default_rng(0))
    assert len(set(picked)) == 100 and weights.sum() == pytest.approx(10_000)
    assert (scores[picked] > 0.5).sum() >= 20 and (people[picked] == 1).sum() >= 25 and (people[picked] == 2).sum() < 4


def test_the_weights_undo_the_picking_also_for_a_coder_who_stops_early():
    people, scores = made_up_study()
    samples = [pick_frames(people, [score_bands(scores)], 100, np.random.default_rng(seed)) for seed in range(100)]
    for fact in (scores > 0.5, people == 1):
        for done in (100, 50):
            estimates = [np.average(fact[picked[:done]], weights=weights[:done]) for picked, weights in samples]
            assert np.mean(estimates) == pytest.approx(fact.mean(), rel=0.1)


@pytest.mark.parametrize("seed", range(20))
def test_any_study_gives_as_many_different_frames_as_were_asked_for_or_all(seed):
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(4), rng.integers(1, 12, 4))
    scores = np.where(rng.random((2, len(people))) < rng.random(), np.nan, rng.random((2, len(people))))
    picked, weights = pick_frames(people, list(score_bands(scores)), size := int(rng.integers(1, 40)), rng)
    assert len(set(picked)) == len(picked) == min(size, len(people))
    assert weights.sum() == pytest.approx(len(people)) and (size < len(people) or np.allclose(weights, 1))


def test_each_picture_is_of_its_own_frame_and_no_score_is_in_the_page(tmp_path):
    frames = [np.full((120, 160, 3), 8 * number, np.uint8) for number in range(30)]
    table = at_rest(3, 10, source=str(write_video(tmp_path / "clip.mp4", frames, rate=10)))
    table = during(table.assign(box_x=60, box_y=40, box_width=40, box_height=40, AU12=0.8765), 1.2, 1.3, AU12=0.0)
    assert code(table, tmp_path / "page.html", frames=6, units=["au12", "38"]) == []
    data = data_of(tmp_path / "page.html")

    def frame_in(number):
        return round(pixels_in(data, number).mean() / 8)

    assert [unit["name"] for unit in data["units"]] == ["AU12", "AU38"] and "0.876" not in json.dumps(data)
    for frame in data["frames"]:
        own = frame["cells"]["frame"]
        assert (frame_in(frame["picture"]), frame_in(frame["rest"])) == (own, 12)
        around = [own + step for step in (-6, -2, 2, 6) if 0 < own + step < 29]
        assert set(around) <= {frame_in(number) for _, number in frame["moments"]} <= {0, 29, *around}


@pytest.mark.parametrize(
    "cover",
    [{"AU12_left": np.nan}, {"confidence_mouth": 0.6}, {"confidence_nose": 0.2}, {"AU12_confidence": 0.3}],
    ids=["one side", "doubtful", "nose", "kept hidden"],
)
def test_the_face_at_rest_is_wholly_in_view(tmp_path, cover):
    frames = [np.full((120, 160, 3), 8 * number, np.uint8) for number in range(30)]
    table = at_rest(3, 10, source=str(write_video(tmp_path / "clip.mp4", frames, rate=10)))
    table = table.assign(box_x=60, box_y=40, box_width=40, box_height=40, AU04=0.9, AU12=0.9)
    during(table, 0.5, 0.6, AU04=0.0, AU12=0.0, **cover)
    code(during(table, 2, 2.1, AU04=0.7, AU12=0.7), tmp_path / "page.html", frames=1)
    data = data_of(tmp_path / "page.html")
    assert round(pixels_in(data, data["frames"][0]["rest"]).mean() / 8) == 20


@pytest.mark.parametrize(("quarter_turns", "options"), [(1, []), (3, []), (2, []), (1, ["--mirrored"])])
def test_a_sideways_video_is_shown_upright(tmp_path, quarter_turns, options):
    def portrait(turns):
        video = write_video(tmp_path / f"{turns}.mp4", [np.rot90(scene((head(1), 200, 60)), turns)] * 3)
        assert mien("analyze", video, *options, "--jobs", 1, "-o", tmp_path / f"{turns}.csv")[0] == 0
        assert code(tmp_path / f"{turns}.csv", tmp_path / f"{turns}.html", frames=1) == []
        data = data_of(tmp_path / f"{turns}.html")
        return pixels_in(data, data["frames"][0]["picture"])

    upright, shown = portrait(0).ravel(), portrait(quarter_turns)
    likeness = [np.corrcoef(upright, np.rot90(shown, turns).ravel())[0, 1] for turns in range(4)]
    assert likeness[0] > 0.8 > max(likeness[1:])


def test_a_video_that_was_replaced_after_its_analysis_is_left_out(tmp_path):
    videos = [write_video(tmp_path / f"{person}.mp4", [scene((head(person), 200, 60))] * 3) for person in (0, 1)]
    assert mien("analyze", *videos, "--jobs", 1, "-o", tmp_path / "all.csv")[0] == 0
    numbered_video(videos[1], 3)
    status, _, errors = mien("code", tmp_path / "all.csv", "-o", tmp_path / "page.html")
    assert status == 1 and "1.mp4: has been replaced since it was analysed" in errors
    assert {frame["cells"]["path"] for frame in data_of(tmp_path / "page.html")["frames"]} == {str(videos[0])}


def test_the_next_camera_card_is_not_shown_under_the_first_ones_table(tmp_path):
    for person in (0, 1):
        video = write_video(tmp_path / "card.mp4", [scene((head(person), 20 + 340 * person, 60))] * 3)
        assert mien("analyze", video, "--jobs", 1, "-o", tmp_path / f"{person}.csv")[0] == 0
    status, _, errors = mien("code", tmp_path / "0.csv", tmp_path / "1.csv", "-o", page := tmp_path / "page.html")
    assert status == 1 and "card.mp4: has been replaced" in errors
    assert [frame["cells"]["box_x"] > 300 for frame in data_of(page)["frames"]] == [True] * 3


def test_photos_are_coded_too_and_a_missing_file_is_named(tmp_path):
    photos = [save(head(person), tmp_path / f"{person}.png") for person in (0, 1)]
    assert mien("analyze", *photos, "--jobs", 1, "-o", tmp_path / "photos.csv")[0] == 0
    photos[1].unlink()
    status, _, errors = mien("code", tmp_path / "photos.csv", "-o", tmp_path / "page.html")
    assert status == 1 and "1.png: was not found" in errors and "holds faces" in errors
    (frame,) = data_of(tmp_path / "page.html")["frames"]
    assert (frame["cells"]["path"], frame["moments"], frame["rest"]) == (str(photos[0]), [], None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frames", 5000], "from 1 to 1,000"),
        (["--units", "AU12,smile"], "--units takes action units"),
        (["-o", "page.csv"], "must end in .html"),
        (["-o", "own.html"], "--force"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "own.html", "my page")
    at_rest(1).to_csv("results.csv", index=False)
    status, _, errors = mien("code", "results.csv", "-o", "page.html", *options)
    assert status == 2 and message in errors


@pytest.fixture(scope="module")
def made_page(tmp_path_factory):
    """Four frames of a video of two people, whose name is hard on HTML and on CSV."""
    folder = tmp_path_factory.mktemp("coding")
    frames = [scene((head(0), 20 + 2 * number, 60), (head(1), 340, 60)) for number in range(14)]
    video = write_video(folder / "얼굴, 'a' &amp; b.mp4", frames, rate=10)
    code(analyze(video, jobs=1), folder / "page.html", frames=4, units="AU04,AU12")
    return folder / "page.html"


class Coder:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def sign_in(self, name):
        self.find("#name").send_keys(name, Keys.ENTER)

    def stop_the_clock(self):
        """From now on, time passes in the page only through `look`."""
        self.browser.execute_script("window.clock = performance.now(); performance.now = () => window.clock")

    def look(self, seconds=2):
        self.stop_the_clock()
        self.browser.execute_script("window.clock += 1000 * arguments[0]", seconds)

    def is_asked_for_a_name(self):
        return self.find("#name").is_displayed() and not self.find("#work").is_displayed()

    def sees(self):
        pressed = self.browser.find_elements("css selector", "#units [aria-pressed=true]")
        return self.find("#place").text, [button.text for button in pressed]

    def save(self, path):
        """The file that the page offers, which is taken before the browser can put it among the user's downloads."""
        self.browser.execute_script("""
            URL.createObjectURL = (file) => { file.text().then((text) => { window.offered = text; }); return "#"; };
            HTMLAnchorElement.prototype.click = () => {};
            window.offered = null;""")
        self.find("#save").click()
        text = wait_for(self.browser, "window.offered")
        return write(path, text)


@pytest.fixture
def coder(browser, made_page, tmp_path):
    browser.get(shutil.copyfile(made_page, tmp_path / "page.html").as_uri())
    yield Coder(browser)
    browser.execute_script("localStorage.clear()")


@pytest.mark.browser
def test_keys_code_and_the_work_survives_a_reload_and_stays_the_coders_own(coder):
    assert "holds participants' faces" in coder.find("#privacy").text
    coder.sign_in("Ann")
    coder.press("c", "x", "e")  # one key too many
    assert coder.sees() == ("Frame 1 of 4", ["C", "cannot tell"])
    coder.press(Keys.ENTER, "4", Keys.BACKSPACE, Keys.ARROW_DOWN, "2")
    coder.browser.refresh()
    assert coder.sees() == ("Frame 2 of 4", ["B"]) and coder.find("#progress").text.startswith("1 finished")
    coder.look()
    coder.press(Keys.ENTER, Keys.ARROW_LEFT)
    assert coder.sees() == ("Frame 2 of 4", ["absent", "B"])
    coder.find("#coder").click()
    coder.sign_in("<b>Bo</b>")
    assert coder.sees() == ("Frame 1 of 4", []) and coder.find("#coder").text == "Coder: <b>Bo</b>"
    coder.find("#next").click()
    coder.look()
    coder.press(Keys.ENTER)  # it is the frame's, and not the button's
    assert coder.find("#progress").text.startswith("1 finished")


@pytest.mark.browser
def test_each_fresh_tab_asks_who_is_coding_and_a_reload_keeps_its_coder(coder, browser):
    address, first_tab = browser.current_url, browser.current_window_handle
    coder.sign_in("Ann")
    coder.press("c")
    browser.switch_to.new_window("tab")
    try:
        browser.get(address)
        assert coder.is_asked_for_a_name()
        coder.sign_in("Bo")
        assert coder.sees() == ("Frame 1 of 4", [])
        coder.press("e")
    finally:
        browser.close()
        browser.switch_to.window(first_tab)
    browser.refresh()
    coder.press("a")
    assert coder.find("#coder").text == "Coder: Ann" and coder.sees() == ("Frame 1 of 4", ["C", "A"])
    browser.get("about:blank")
    browser.get(address)
    assert coder.is_asked_for_a_name()
    browser.refresh()
    assert coder.is_asked_for_a_name()
    coder.sign_in("Bo")
    assert coder.sees() == ("Frame 1 of 4", ["E"])


@pytest.mark.browser
def test_a_second_enter_or_click_codes_nothing_unseen(coder):
    coder.stop_the_clock()
    coder.sign_in("Ann")
    coder.press(Keys.ENTER)
    assert coder.sees() == ("Frame 1 of 4", [])
    coder.press("c", Keys.ENTER)
    for _ in range(4):
        coder.look(0.4)
        coder.press(Keys.ENTER)
    assert coder.sees() == ("Frame 2 of 4", []) and is_in_view(coder.browser, "#too-soon")
    coder.look()
    ActionChains(coder.browser).double_click(coder.find("#finish")).perform()
    assert coder.sees() == ("Frame 3 of 4", []) and coder.find("#progress").text.startswith("2 finished")
    coder.press(Keys.ARROW_LEFT)
    assert coder.sees() == ("Frame 2 of 4", ["absent", "absent"]) and not coder.find("#too-soon").is_displayed()


@pytest.mark.browser
def test_coding_goes_on_after_saving_by_keyboard(coder):
    coder.sign_in("Ann")
    coder.press("c")
    coder.stop_the_clock()
    coder.browser.execute_script("window.downloads = 0; HTMLAnchorElement.prototype.click = () => window.downloads++")
    coder.find("#save").send_keys(Keys.ENTER)
    coder.press(Keys.ENTER)
    assert coder.sees() == ("Frame 1 of 4", ["C"])
    coder.press("b", Keys.ENTER, "d")
    assert coder.sees() == ("Frame 2 of 4", ["D"]) and coder.browser.execute_script("return window.downloads") == 1


@pytest.mark.browser
@pytest.mark.parametrize("size", [TABLET, (900, 650), (1024, 768)], ids=str)
def test_the_units_names_and_answers_can_be_read_in_a_narrow_window(coder, size):
    resize(coder.browser, size)
    coder.sign_in("Ann")
    assert texts(coder.browser, ".unit-name") == ["AU04 brow lowerer", "AU12 lip corner puller"]
    for selector in (".unit-name", ".choices button:last-child", "#large", "footer"):
        assert is_in_view(coder.browser, selector), selector
    is_whole = "return [...document.querySelectorAll('#units, .unit-name')].every(e => e.scrollWidth <= e.clientWidth)"
    assert coder.browser.execute_script(is_whole) and coder.find("#large").size["width"] > 300


@pytest.mark.browser
def test_the_face_is_large_and_rest_shows_only_while_its_key_is_held(coder, made_page):
    data = data_of(made_page)
    own, rest = (data["pictures"][data["frames"][0][name]] for name in ("picture", "rest"))
    coder.sign_in("Ann")
    assert coder.find("#large").get_attribute("src") == own and coder.find("#large").size["width"] > 300
    ActionChains(coder.browser).key_down("r").perform()
    assert coder.find("#large").get_attribute("src") == rest and "At rest" in coder.find("#shown").text
    ActionChains(coder.browser).key_up("r").perform()
    assert coder.find("#large").get_attribute("src") == own


@pytest.mark.browser
def test_a_browser_that_keeps_nothing_says_so_and_still_saves(coder, tmp_path):
    coder.browser.execute_script("Storage.prototype.setItem = () => { throw new Error('full'); };")
    coder.sign_in("=Ann")
    coder.press("b")
    assert coder.find("#not-kept").is_displayed()
    table = pd.read_csv(coder.save(tmp_path / "codes.csv"))
    assert table[["coder", "AU04_intensity"]].to_numpy().tolist() == [["'=Ann", 2]] and table.AU12.isna().all()


@pytest.mark.browser
def test_the_saved_tables_are_evaluated_and_trained_on_as_they_are(coder, made_page, tmp_path):
    smiles = [frame["cells"]["box_x"] < 300 for frame in data_of(made_page)["frames"]]
    tables = []
    for name, grade in (("Ann", "d"), ("Bo", "c")):
        coder.sign_in(name)
        for is_smiling in smiles:
            coder.press("x", grade if is_smiling else "0", Keys.ENTER)
        assert coder.find("#progress").text == "All finished; not yet saved as a table"
        tables.append(coder.save(tmp_path / f"{name}.csv"))
        coder.find("#coder").click()
    faces = load_faces(tables)
    assert (faces.picture_landmarks[:, 30, 0] < 300).tolist() == smiles == (faces.table.AU12 == 1).tolist()
    assert faces.table.AU04.isna().all() and faces.table.weight.sum() == pytest.approx(28, abs=0.05)
    status, output, _ = mien("evaluate", *tables, "--json")
    # The second portrait has a hint of a smile, which a model may put on either side of 0.5.
    found = load_model().read(faces.faces).columns()["AU12"] >= 0.5
    kappa = cohen_kappa_score(smiles, found, sample_weight=faces.table.weight)
    assert status == 0 and found[smiles].all()
    assert json.loads(output)["agreement"]["with_model"]["kappa"]["value"] == pytest.approx(kappa, abs=1e-3)
    assert mien("train", "action-units", *tables, "--method", "region-vote", "-o", tmp_path / "lab.mien")[0] == 0
