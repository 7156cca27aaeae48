"""Finding the faces in one picture, whatever their size."""

from collections.abc import Iterator, Sequence

from mien.faces.detector import Detection, Square, far_detector, near_detector, tiles, whole
from mien.faces.fitter import Fit, Fitter
from mien.media.picture import Picture

# A picture no larger than this is searched for a close-up only.
_CLOSE_UP_PIXELS = 128
# Tiles shrink until a face is this many pixels wide in the smallest, or this share of the picture's longer side.
_SMALLEST_FACE_PIXELS = 32
_SMALLEST_FACE_SHARE = 1 / 40
_FACES_ACROSS_A_TILE = 16


class FaceFinder:
    """Holds the detectors and the landmark network. An instance serves one thread at a time."""

    def __init__(self) -> None:
        self.fitter = Fitter()
        self._near, self._far = near_detector(), far_detector()

    def fit_crop(self, picture: Picture) -> Fit:
        """The landmarks of a picture that is one face crop."""
        fit = self.fitter.settle(picture, whole(picture))
        if fit.presence > 0:
            return fit
        # A loose, tilted or covered crop: the detector may know better where to start.
        detections = self._near(picture, whole(picture, margin=1.5))[:1]
        retried = [self.fitter.settle(picture, detection.square) for detection in detections]
        return max([fit, *retried], key=lambda candidate: candidate.presence)

    def find(self, picture: Picture) -> list[Fit]:
        """Every face, largest first."""
        # Close-ups first: the far detector takes the eye or the mouth of a very large face for a face.
        fits = self.confirm(picture, self._near(picture, whole(picture, margin=1.5)))
        detections = [found for window in self.windows(picture) for found in self._far(picture, window)]
        fits += self.confirm(picture, detections, [fit.square for fit in fits])
        return sorted(fits, key=lambda fit: -fit.square.side)

    def main_face(self, picture: Picture, *, cropped: bool = False) -> Fit | None:
        """The face that a labelled picture is about: the crop itself, or the largest."""
        return self.fit_crop(picture) if cropped else next(iter(self.find(picture)), None)

    def confirm(self, picture: Picture, detections: Sequence[Detection], known: Sequence[Square] = ()) -> list[Fit]:
        fits: list[Fit] = []
        tried = list(known)
        for square, score in sorted(detections, key=lambda detection: -detection.score):
            if not any(square.same_face_as(other) for other in tried):
                fit = self.fitter.settle(picture, square)
                tried.append(square)
                if fit.presence > 0 or score > 0.75:
                    fits.append(fit)
        return fits

    @staticmethod
    def windows(picture: Picture) -> Iterator[Square]:
        side = whole(picture).side
        if side > _CLOSE_UP_PIXELS:
            yield whole(picture)
            smallest = _FACES_ACROSS_A_TILE * max(_SMALLEST_FACE_PIXELS, side * _SMALLEST_FACE_SHARE)
            if side > 1.1 * smallest:
                yield from tiles(picture, smallest)
