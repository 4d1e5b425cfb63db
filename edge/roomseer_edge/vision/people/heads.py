"""Which face is whose."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.detections import best_pairs, centres_xy, shares_inside


def face_owners(faces_xywh: Array, people_xywh: Array) -> dict[int, int]:
    """Faces to people, one to one. Of the faces in a box, its own is nearest the middle of its top."""
    crowns_xy = people_xywh[:, :2] + people_xywh[:, 2:] * (0.5, 0)
    distances = np.linalg.norm((centres_xy(faces_xywh)[:, None] - crowns_xy) / people_xywh[:, 2:], axis=2)
    return best_pairs((shares_inside(faces_xywh, people_xywh) > 0.3) / (1 + distances))


def body_below(face_xywh: Array, person_xywh: Array) -> Array:
    """The part of a person's box that lies below their chin."""
    x, top, width, height = person_xywh
    chin = min(face_xywh[1] + face_xywh[3], top + height)
    return np.array([x, chin, width, top + height - chin])
