"""From found faces to rows of results: score them, add where they are, and blank what could not be seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.errors import ModelError
from mien.geometry.patches import as_places, face_unit
from mien.models.model_set import ModelSet, load_models
from mien.pipeline.finding import Sighting, aligned_faces, refined_landmarks
from mien.pipeline.mirroring import flipped_landmarks
from mien.pipeline.settings import Settings
from mien.results.faces import Faces
from mien.results.schema import BOX, LANDMARKS, MOUTH_OPENING, POSE, VISIBILITY, Schema


class Scorer:
    """Scores batches of faces. `schema` describes the columns that it gives."""

    def __init__(self, models: ModelSet, settings: Settings) -> None:
        self._models, self._settings = models, settings
        self.schema = table_schema(models, landmarks=settings.landmarks)

    def __call__(self, sighted: Sequence[tuple[int, Sighting]]) -> Faces:
        """Score faces, each given with its id. They may come from several frames."""
        sightings = [face for _, face in sighted]
        faces = aligned_faces(sightings)
        scores = self._models.score(faces)
        landmarks, geometry = self._geometry(sightings, refined_landmarks(self._models.finder, sightings, faces))
        columns = scores.columns | geometry
        values = np.array([columns[name] for name in self.schema.columns], np.float32).T
        if not self._settings.keep_hidden:
            values[self.schema.hidden(columns)] = np.nan
        if not self._settings.cropped:
            values[self.schema.too_small(np.ptp(landmarks, axis=1).mean(axis=1))] = np.nan
        ids = np.array([id_ for id_, _ in sighted], np.int32)
        top = self.schema.top_classes(self.schema.expression, values, keep_hidden=self._settings.keep_hidden)
        return Faces(self.schema, ids, values, top, landmarks, scores.visibility, scores.leps)

    def _geometry(self, sightings: Sequence[Sighting], landmarks: Array) -> tuple[Array, dict[str, Array]]:
        """Return the (n, 68, 2) landmarks in the file's own pixels, and the columns of pose, box and shape."""
        pose = np.array([face.pose for face in sightings], np.float32).reshape(-1, 3)
        columns = dict(zip([angle.name for angle in POSE], pose.T, strict=True))
        columns[MOUTH_OPENING.name] = _mouth_opening(landmarks)
        sizes = np.reshape([(face.picture.width, face.picture.height) for face in sightings], (-1, 2))
        if self._settings.mirrored:
            landmarks = flipped_landmarks(landmarks, sizes[:, 0])
        # The box is from the brows to the chin and from cheek to cheek, as far as that is in the picture.
        low, high = landmarks.min(axis=1).clip(0, sizes), landmarks.max(axis=1).clip(0, sizes)
        columns |= zip(BOX.columns, [*low.T, *(high - low).T], strict=True)
        if self._settings.landmarks:
            columns |= zip(LANDMARKS.columns, landmarks.T.reshape(len(LANDMARKS.columns), -1), strict=True)
        return landmarks, columns


def table_schema(models: ModelSet, *, landmarks: bool) -> Schema:
    """Return the outputs of a results table, in the order of its columns."""
    outputs = {output.name: output for output in models.outputs}
    expression = outputs.pop("expression")
    actions = sorted((one for one in outputs.values() if one.kind == "action"), key=lambda output: output.name)
    others = [one for one in outputs.values() if one.kind != "action"]
    schema = Schema((BOX, *POSE, expression, VISIBILITY, *actions, *others, MOUTH_OPENING, *[LANDMARKS] * landmarks))
    if repeated := [name for name, count in Counter(schema.columns).items() if count > 1]:
        raise ModelError(
            f"the model gives {repeated[0]!r}, which is also one of mien's own columns; "
            "rename that class in the labels, and train the model again"
        )
    return schema


def schema_for(settings: Settings) -> Schema:
    """Return the schema of the table that an analysis with these settings gives."""
    return table_schema(load_models(settings.model), landmarks=settings.landmarks)


def _mouth_opening(landmarks: Array) -> Array:
    """Return the gap between the lips, along the face's own vertical, in units of the face."""
    places = as_places(landmarks)
    return np.asarray(((places[:, 66] - places[:, 62]) / face_unit(places)).imag.clip(0, 1))
