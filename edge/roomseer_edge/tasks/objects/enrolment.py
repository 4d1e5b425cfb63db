"""From pictures of an object before a plain backdrop to its views. A face is refused."""

import logging
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.faces.detector import FaceDetector
from roomseer_edge.tasks.objects.measurements import BINS, WINDOW_PX, histogram, measure, window
from roomseer_edge.tasks.objects.pictures import Picture
from roomseer_edge.tasks.objects.views import EXPOSURES, Views

logger = logging.getLogger(__name__)

MIN_OBJECT_PX = 48

_DOUBTFUL_FACE, _CERTAIN_FACE = 0.5, 0.9999
_FACE_MARGIN_PX = 32
_GAINS = (0.95, 1.05)
_MARGINS = (1.0, 1.15)
"""A histogram pools these, since neither the light nor a search's window will be just as they were."""
_BACKDROP_TOLERANCE = 26
_MIN_PLAIN_SHARE = 0.6
_MIN_WINDOW_SHARE = 0.05
_KERNEL = np.ones((3, 3), np.uint8)
_SHOW_IT = "Show the whole object, close up, before a plain backdrop of another colour"


def without_faces(pictures: Sequence[Picture], faces: FaceDetector) -> list[Picture]:
    """One object's pictures. Print can look faintly like a face, so a few doubtful ones are only left out."""
    scores = np.array([_face_score(picture.image_bgr, faces) for picture in pictures])
    is_doubtful = scores >= _DOUBTFUL_FACE
    if scores.max() >= _CERTAIN_FACE or is_doubtful.mean() >= 0.5:
        raise _refusal(pictures[int(scores.argmax())])
    # A histogram is the same however its picture is turned, so a face on its side would be known upright.
    for picture, quarter_turns in product(pictures, (1, 2, 3)):
        if _face_score(np.rot90(picture.image_bgr, quarter_turns), faces) >= _CERTAIN_FACE:
            raise _refusal(picture)
    for at in np.flatnonzero(is_doubtful).tolist():
        logger.warning("%s may show a face, and is left out.", pictures[at].origin)
    return [pictures[at] for at in np.flatnonzero(~is_doubtful).tolist()]


def view_of(picture: Picture) -> Views:
    picture_bgr, origin = picture.image_bgr, picture.origin
    if (outline := _outline(picture_bgr)) is None:
        raise InputError(origin, "has no plain backdrop round its border", _SHOW_IT)
    centre_xy, side_px = _square_round(outline)
    if side_px < MIN_OBJECT_PX:
        raise InputError(origin, "nothing large enough stands out from the backdrop", _SHOW_IT)
    histograms = np.zeros((len(EXPOSURES), BINS))
    for margin in _MARGINS:
        # At the rim, the filters would measure the backdrop.
        inside = cv2.erode(window(outline, centre_xy, side_px * margin), _KERNEL) > 127
        if inside.sum() < _MIN_WINDOW_SHARE * WINDOW_PX**2:
            raise InputError(origin, "what stands out from the backdrop is too thin", _SHOW_IT)
        square = window(picture_bgr, centre_xy, side_px * margin)
        for (row, exposure), gain in product(enumerate(EXPOSURES), _GAINS):
            histograms[row] += histogram(measure(cv2.convertScaleAbs(square, alpha=exposure * gain))[inside])
    return Views.of_histograms(histograms / (len(_MARGINS) * len(_GAINS)))


def close_up(picture_bgr: Array) -> Array:
    """The square round what stands out from a plain backdrop, or else the whole picture."""
    outline = _outline(picture_bgr)
    if outline is None or _square_round(outline)[1] < MIN_OBJECT_PX:
        return picture_bgr
    return window(picture_bgr, *_square_round(outline))


def _refusal(picture: Picture) -> InputError:
    cause = "shows a face, and roomseer enrols no faces"
    return InputError(picture.origin, cause, "Show the object with nobody in the picture")


def _face_score(picture_bgr: Array, faces: FaceDetector) -> float:
    # The margin gives a face that fills its picture the surroundings that the detector expects.
    framed = np.pad(picture_bgr, [(_FACE_MARGIN_PX,) * 2] * 2 + [(0, 0)], mode="edge")
    return float(faces.detect(framed).scores.max(initial=0))


def _square_round(outline: Array) -> tuple[Array, float]:
    left, top, width, height = cv2.boundingRect(outline)
    return np.array([left + width / 2, top + height / 2]), max(width, height)


def _outline(picture_bgr: Array) -> Array | None:
    """255 on the largest thing that differs from the border's colour. None if it has no one colour."""
    smooth = cv2.medianBlur(picture_bgr, 3)
    border = np.concatenate([smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]])
    backdrop = np.median(border, axis=0)
    if np.mean(np.abs(border - backdrop).max(axis=1) <= _BACKDROP_TOLERANCE) < _MIN_PLAIN_SHARE:
        return None
    differs = (np.abs(smooth - backdrop).max(axis=2) > _BACKDROP_TOLERANCE).astype(np.uint8)
    closed = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, _KERNEL, iterations=2)
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(closed)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    return np.where(parts == 1 + (areas.argmax() if areas.size else 0), 255, 0).astype(np.uint8)
