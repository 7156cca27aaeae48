"""From sighted faces to results: the chosen model, with `default` for what it was not trained for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces, cut_together
from mien.geometry.landmarks import MIRROR
from mien.geometry.patches import as_places, face_unit
from mien.models.model import Model
from mien.models.storage import BUNDLED, load_model
from mien.pipeline.finding import Sighting, locator
from mien.pipeline.settings import Settings
from mien.results.faces import Faces
from mien.results.schema import BOX, LANDMARKS, MOUTH_OPENING, POSE, VISIBILITY, Output, Schema

_MIRRORED_POSE = np.array([-1, 1, -1], np.float32)


class Scorer:
    def __init__(self, settings: Settings) -> None:
        self._settings, chosen = settings, load_model(settings.model)
        self._models: list[Model] = []
        outputs: dict[str, Output] = {}
        for model in [chosen] if settings.model in BUNDLED else [chosen, load_model()]:
            if added := {output.name: output for output in model.outputs if output.name not in outputs}:
                self._models.append(model)
                outputs |= added
        self.needs_mesh = chosen.needs_mesh
        expression = outputs.pop("expression")
        actions = sorted((one for one in outputs.values() if one.kind == "action"), key=lambda output: output.name)
        others = [one for one in outputs.values() if one.kind != "action"]
        last = [MOUTH_OPENING, *[LANDMARKS] * settings.landmarks]
        self.schema = Schema((BOX, *POSE, expression, VISIBILITY, *actions, *others, *last))

    def __call__(self, sighted: Sequence[tuple[int, Sighting]]) -> Faces:
        """`sighted` gives each face with its id. They may be of several frames."""
        seen = [face for _, face in sighted]
        landmarks = np.array([face.landmarks for face in seen], float).reshape(-1, 68, 2)
        pose = np.array([face.pose for face in seen], np.float32).reshape(-1, 3)
        if self.needs_mesh:
            faces = AlignedFaces.concatenate([face.faces for face in seen])
        else:
            faces = cut_together([face.picture for face in seen], landmarks, pose[:, 0])
            landmarks = locator().refined(faces, landmarks, load_model().visibility(faces))
        if self._settings.mirrored:
            faces, landmarks, pose = faces.mirrored(), landmarks[:, MIRROR], pose * _MIRRORED_POSE
        # The chosen model says what is seen, for the outputs that it borrows too.
        visibility = self._models[0].visibility(faces)
        readings = [model.read(faces, visibility) for model in self._models]
        columns = self._geometry(landmarks, pose, [(face.picture.width, face.picture.height) for face in seen])
        for reading in reversed(readings):
            columns |= reading.columns()
        values = np.array([columns[name] for name in self.schema.columns], np.float32).T
        if not self._settings.keep_hidden:
            values[self.schema.hidden(columns)] = np.nan
        if not self._settings.cropped:
            values[self.schema.too_small(np.ptp(landmarks, axis=1).max(axis=1))] = np.nan
        ids = np.array([id_ for id_, _ in sighted], np.int32)
        leps = next(reading.expression.leps for reading in readings if reading.expression)
        return Faces(
            self.schema, ids, values, self._top_classes(values), landmarks.astype(np.float32), visibility, leps
        )

    def _top_classes(self, values: Array) -> Array:
        expression, at = self.schema.expression, self.schema.places
        probabilities, parts = (values[:, [at[name] for name in one.members]] for one in (expression, VISIBILITY))
        return expression.top_class(probabilities, parts, keep_hidden=self._settings.keep_hidden)

    def _geometry(self, landmarks: Array, pose: Array, picture_sizes: list[tuple[int, int]]) -> dict[str, Array]:
        # The box is from the brows to the chin and from cheek to cheek, as far as that is in the picture.
        sizes = np.reshape(picture_sizes, (-1, 2))
        low, high = landmarks.min(axis=1).clip(0, sizes), landmarks.max(axis=1).clip(0, sizes)
        names = [*BOX.columns, *(angle.name for angle in POSE), MOUTH_OPENING.name]
        columns = dict(zip(names, [*low.T, *(high - low).T, *pose.T, _mouth_opening(landmarks)], strict=True))
        if self._settings.landmarks:
            columns |= zip(LANDMARKS.columns, landmarks.T.reshape(136, -1), strict=True)
        return columns


def schema_for(settings: Settings) -> Schema:
    return Scorer(settings).schema


def _mouth_opening(landmarks: Array) -> Array:
    places = as_places(landmarks)
    return np.asarray(((places[:, 66] - places[:, 62]) / face_unit(places)).imag.clip(0, 1))
