"""The parts of `default`'s recipe whose faults would not show in a loss."""

import cv2
import numpy as np
import pytest

from mien.faces.crops import PART_PATCHES, LocatedFaces
from mien.geometry.mesh import MEAN_SHAPE
from mien.media.picture import ArrayPicture

torch = pytest.importorskip("torch")

from mien.geometry.patches import PART_SIZE, as_places  # noqa: E402
from mien.training.conv.layouts import Group, Layout  # noqa: E402
from mien.training.conv.network import PLANES  # noqa: E402
from recipes.default.augmenter import Augmenter, Overlays  # noqa: E402
from recipes.default.blends import blend  # noqa: E402
from recipes.default.gaze import fit_contact  # noqa: E402
from recipes.default.mining import decoded  # noqa: E402
from recipes.default.occluders import OccluderPainter  # noqa: E402
from recipes.default.part_examples import PartExamples  # noqa: E402


def dotted_face(rng):
    """A face of its own shape and place, with a dot on the tip of its nose and on each corner of its mouth."""
    landmarks = np.column_stack([MEAN_SHAPE * rng.uniform(1.1, 1.4, 2) + rng.uniform(10, 30, 2), np.zeros(68)])
    landmarks[48:, 1] += rng.uniform(-6, 6)
    picture = np.zeros((224, 224), np.float32)
    for x, y, _ in np.rint(landmarks[[30, 48, 54]]).astype(int):
        picture[y, x] = 6000
    return cv2.merge([cv2.GaussianBlur(picture, (0, 0), 2).astype(np.uint8)] * 3), landmarks, rng.random() < 0.5


@pytest.mark.parametrize("seed", range(8))
def test_both_faces_of_a_blend_are_brought_to_its_landmarks(seed):
    rng = np.random.default_rng(seed)
    picture, landmarks = blend(dotted_face(rng), dotted_face(rng), rng)
    picture = picture[..., 0]
    y, x = np.nonzero(picture > (int(picture.max()) + int(np.median(picture))) / 2)
    bright, dots = x + 1j * y, as_places(landmarks[[30, 48, 54]])
    nearest = abs(bright[:, None] - dots).argmin(axis=1)
    assert all(abs(bright[nearest == number].mean() - dot) < 1 for number, dot in enumerate(dots))


@pytest.mark.parametrize(("half", "n_planes"), [("upper", 1), ("lower", 2)])
def test_the_twins_of_a_batch_have_the_same_covers_and_are_filmed_differently(half, n_planes):
    rng, layout = np.random.default_rng(0), Layout([Group("visible", 15, "odds", 1)])
    pictures = list(rng.integers(0, 256, (3, 128, 128, 3), np.uint8))
    augmenter = Augmenter(
        pictures, np.tile(as_places(MEAN_SHAPE), (3, 1)), PART_SIZE, Overlays.drawn(OccluderPainter(), 20, rng)
    )
    examples = PartExamples(augmenter, half, layout, np.ones((3, 2, 15), np.float32), np.ones((3, 2)), jitter=0)
    inputs, targets = examples.batch(64, rng)
    assert inputs.shape == (64, n_planes, PART_SIZE, PART_SIZE)
    first, others, _, twins = inputs[:, 0].reshape(4, -1)
    assert abs(np.corrcoef(first, others)[0, 1]) < 0.3 < np.corrcoef(first, twins)[0, 1] < 0.99
    assert np.array_equal(*np.split(targets, 4)[::3]) and targets.min() == 0


def test_the_augmenter_cuts_the_planes_that_analysis_cuts():
    picture = cv2.resize(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8), (128, 128))
    augmenter = Augmenter([picture], as_places(MEAN_SHAPE)[None], PART_SIZE, overlays=None)
    planes = PART_PATCHES.cut(LocatedFaces([ArrayPicture(picture)], MEAN_SHAPE[None], [None]))[0]
    for name, half, patches in zip(PLANES, ("upper", "lower"), np.split(augmenter.parts[0], 2), strict=True):
        np.testing.assert_allclose(augmenter.cut(np.zeros(2, int), patches, half), planes[PLANES[name]], atol=1)


def test_the_fit_of_eye_contact_takes_out_what_the_network_owes_to_a_smile():
    rng = np.random.default_rng(0)
    smile = rng.normal(size=20_000)
    is_contact = rng.logistic(size=20_000) < 1.5 * smile
    eyes = rng.normal(np.where(is_contact, 1, -1), 1.5)
    features = np.column_stack([eyes + 1.5 * smile, smile, rng.random(20_000)])
    factors, bias = fit_contact(features, is_contact)

    def gap(is_called):
        return is_called[~is_contact & (smile > 0)].mean() - is_called[~is_contact & (smile < 0)].mean()

    assert gap(features[:, 0] > 0) > 0.25 and abs(gap(features @ factors + bias > 0)) < 0.06


def test_steadiness_lets_a_point_move_with_its_patch_and_counts_any_other_move():
    groups, targets = [Group("points", 1, "distance", 1)], torch.tensor([[1.0], [0], [0], [3]])
    for last, cost in ((3.5, 0), (4.5, 0.95)):
        outputs = torch.tensor([[1.5], [0], [0], [last]])
        added = Layout(groups, steadiness=1).loss(outputs, targets) - Layout(groups).loss(outputs, targets)
        assert 4 * added.item() == pytest.approx(cost)


def test_a_line_of_codes_gives_sides_as_the_subject_has_them_and_gaze_as_the_picture_does():
    row = decoded("upper", "2b< 4? eoh gld2")
    assert (row["AU02_intensity"], row["upper_one_sided"], row["AU01"]) == (3, "AU02_right", 0) and "AU04" not in row
    assert (row["right_eye"], row["left_eye"], row["gaze"]) == ("open", "lowered", "far left down")
    assert decoded("upper", "eoo gc")["gaze"] == "camera" and "gaze" not in decoded("upper", "ess g?")


def test_steadiness_adds_the_divergence_between_twins_whose_targets_are_known():
    groups, outputs = (
        [Group("a", 2, "odds", 1)],
        torch.logit(torch.tensor([[0.5, 0.1], [0.2, 0.2], [0.3, 0.3], [0.8, 0.9]])),
    )
    targets = torch.tensor([[1, torch.nan]] * 4)
    added = Layout(groups, steadiness=1).loss(outputs, targets) - Layout(groups).loss(outputs, targets)
    one, other = (torch.distributions.Bernoulli(p) for p in (0.5, 0.8))
    divergence = torch.distributions.kl_divergence
    torch.testing.assert_close(4 * added, divergence(one, other) + divergence(other, one))
