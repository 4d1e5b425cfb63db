"""Which face is whose."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.detections import best_pairs, centres_xy, grown_xywh, shares_inside

_BODY_WIDTH_FACES = 4.0


def face_owners(faces_xywh: Array, people_xywh: Array) -> dict[int, int]:
    """Faces to people, one to one. Of the faces in a box, its own is nearest the middle of its top."""
    crowns_xy = people_xywh[:, :2] + people_xywh[:, 2:] * (0.5, 0)
    distances = np.linalg.norm((centres_xy(faces_xywh)[:, None] - crowns_xy) / people_xywh[:, 2:], axis=2)
    return best_pairs((shares_inside(faces_xywh, people_xywh) > 0.3) / (1 + distances))


class Bodies:
    """People, sorted into those with a face and those without."""

    def __init__(self, faces_xywh: Array, people_xywh: Array) -> None:
        owners = face_owners(faces_xywh, people_xywh)
        self.faceless_xywh = np.delete(people_xywh, list(owners.values()), axis=0)
        faces_xywh, people_xywh = faces_xywh[list(owners)], people_xywh[list(owners.values())]
        reach_xywh = grown_xywh(faces_xywh, _BODY_WIDTH_FACES)
        lefts = np.maximum(people_xywh[:, 0], reach_xywh[:, 0])
        rights = np.minimum(people_xywh[:, 0] + people_xywh[:, 2], reach_xywh[:, 0] + reach_xywh[:, 2])
        self.boxes_xywh = np.column_stack([lefts, people_xywh[:, 1], rights - lefts, people_xywh[:, 3]])
        """Of those with a face, and no wider than a body: the rest of a box may be a neighbour."""
        self._chins = faces_xywh[:, 1] + faces_xywh[:, 3]

    def hold(self, box_xywh: Array) -> bool:
        """Whether a box lies on somebody who has a face."""
        return bool(self._are_around(box_xywh).any())

    def bear(self, box_xywh: Array) -> bool:
        """Whether it also lies below that face."""
        return bool((self._are_around(box_xywh) & (centres_xy(box_xywh)[1] > self._chins)).any())

    def _are_around(self, box_xywh: Array) -> Array:
        return np.asarray(shares_inside(box_xywh[None], self.boxes_xywh)[0] > 0.5)
