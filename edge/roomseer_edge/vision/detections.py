"""Detections, and the geometry of their boxes.

A face's coordinates are pixels from the picture's top left corner, so the first pixel's centre is at
(0.5, 0.5). A person's are shares of the picture's width and height.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array

WHOLE_XYWH = np.array([0.0, 0, 1, 1])
"""The picture itself, in shares."""


@dataclass(frozen=True)
class Detections:
    """What a detector found in one picture: a box, a score and a tilt for each."""

    boxes_xywh: Array
    """(n, 4). They may cross the picture's edge. A face's is a square from about the eyebrows to the chin."""
    scores: Array
    """(n,)"""
    rolls_rad: Array
    """(n,) The clockwise tilt of the line through the eyes, or 0 where it is not known."""

    @classmethod
    def upright(cls, boxes_xywh: Array, scores: Array) -> "Detections":
        return cls(boxes_xywh, scores, np.zeros(len(scores)))

    @classmethod
    def empty(cls) -> "Detections":
        return cls.upright(np.empty((0, 4)), np.empty(0))

    @classmethod
    def join(cls, parts: Iterable["Detections"]) -> "Detections":
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else cls.empty()
        columns = [(part.boxes_xywh, part.scores, part.rolls_rad) for part in parts]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array | slice | list[int]) -> "Detections":
        return Detections(self.boxes_xywh[chosen], self.scores[chosen], self.rolls_rad[chosen])

    def best_first(self) -> "Detections":
        return self[np.argsort(-self.scores, kind="stable")]


def sigmoid(evidence: Array | float) -> Array:
    """Scores from 0 to 1. Written with tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(evidence / 2))


def log_odds(score: float) -> float:
    """The inverse of `sigmoid`, held finite."""
    score = min(max(score, 0.001), 0.999)
    return math.log(score / (1 - score))


def centres_xy(boxes_xywh: Array) -> Array:
    return np.asarray(boxes_xywh[..., :2] + boxes_xywh[..., 2:] / 2)


def squares_xywh(centres: Array, sides: Array | float) -> Array:
    sizes = np.zeros_like(centres, float) + np.asarray(sides)[..., None]
    return np.concatenate([centres - sizes / 2, sizes], axis=-1)


def scale_xywh(picture: Array) -> Array:
    """What a box in shares of a picture or a mask is multiplied by, to be in its pixels."""
    return np.tile(picture.shape[1::-1], 2)


def stacked_xywh(boxes_xywh: Iterable[Array]) -> Array:
    """(n, 4), even of none."""
    return np.reshape(list(boxes_xywh), (-1, 4))


def grown_xywh(boxes_xywh: Array, factors: Array | float) -> Array:
    sizes = boxes_xywh[..., 2:] * np.asarray(factors)[..., None]
    return np.concatenate([centres_xy(boxes_xywh) - sizes / 2, sizes], axis=-1)


def within(picture: Array, box_xywh: Array) -> Array:
    """A view of the part of a picture or a mask that a box in shares covers. It has at least one pixel."""
    height, width = picture.shape[:2]
    x, y, across, down = box_xywh.tolist()
    left, top = min(max(round(x * width), 0), width - 1), min(max(round(y * height), 0), height - 1)
    return picture[
        top : max(round((y + down) * height), top + 1), left : max(round((x + across) * width), left + 1)
    ]


def intersections(first_xywh: Array, second_xywh: Array) -> Array:
    """The area that each pair of boxes shares, (first, second)."""
    first, second = first_xywh[:, None], second_xywh[None]
    ends = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    return _areas(np.maximum(ends - np.maximum(first[..., :2], second[..., :2]), 0))


def overlaps(first_xywh: Array, second_xywh: Array) -> Array:
    """Intersection over union, (first, second)."""
    shared = intersections(first_xywh, second_xywh)
    return np.asarray(shared / (_areas(first_xywh)[:, None] + _areas(second_xywh) - shared))


def shares_inside(first_xywh: Array, second_xywh: Array) -> Array:
    """How much of each first box lies in each second one, (first, second)."""
    return np.asarray(intersections(first_xywh, second_xywh) / _areas(first_xywh)[:, None])


def best_pairs(affinities: Array) -> dict[int, int]:
    """Rows to columns, one to one and from the best down. A pair needs an affinity above 0."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(affinities > 0)
    for at in np.argsort(-affinities[rows, columns], kind="stable"):
        if rows[at] not in pairs and columns[at] not in pairs.values():
            pairs[int(rows[at])] = int(columns[at])
    return pairs


def clusters(detections: Detections, min_overlap: float) -> list[Detections]:
    """The best detection with those that overlap it, then likewise for the rest. Each is best first."""
    found = []
    rest = detections.best_first()
    while len(rest):
        near = overlaps(rest.boxes_xywh[:1], rest.boxes_xywh)[0] >= min_overlap
        found.append(rest[near])
        rest = rest[~near]
    return found


def best_of_clusters(detections: Detections, min_overlap: float) -> Detections:
    """Non-maximum suppression."""
    return Detections.join(cluster[:1] for cluster in clusters(detections, min_overlap))


def blend(cluster: Detections, weights: Array, score: float) -> Detections:
    """One detection at a cluster's weighted mean, which is steadier than its best member."""
    shares = weights[None] / weights.sum()
    return Detections(shares @ cluster.boxes_xywh, np.array([score]), shares @ cluster.rolls_rad)


def coincide(first_xywh: Array, second_xywh: Array, share: float = 0.5) -> Array:
    """(first, second): whether two boxes claim one thing, as this share of the smaller is in the larger."""
    smaller = np.minimum.outer(_areas(first_xywh), _areas(second_xywh))
    return np.asarray(intersections(first_xywh, second_xywh) > share * smaller)


def distinct(detections: Detections, share: float = 0.5) -> Detections:
    """Best first, without those that coincide with a better one."""
    if len(detections) < 2:
        return detections
    detections = detections.best_first()
    same = coincide(detections.boxes_xywh, detections.boxes_xywh, share)
    kept: list[int] = []
    for index in range(len(detections)):
        if not same[index, kept].any():
            kept.append(index)
    return detections[kept]


def _areas(ending_in_wh: Array) -> Array:
    return np.asarray(ending_in_wh[..., -2] * ending_in_wh[..., -1])
