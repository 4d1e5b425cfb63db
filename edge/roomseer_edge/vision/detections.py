"""Detections, and the geometry of their boxes.

Coordinates are pixels from the picture's top left corner, so the first pixel's centre is at (0.5, 0.5).
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array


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


def intersections(first_xywh: Array, second_xywh: Array) -> Array:
    """The area that each pair of boxes shares, (first, second)."""
    first, second = first_xywh[:, None], second_xywh[None]
    ends = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    return _areas(np.maximum(ends - np.maximum(first[..., :2], second[..., :2]), 0))


def overlaps(first_xywh: Array, second_xywh: Array) -> Array:
    """Intersection over union, (first, second)."""
    shared = intersections(first_xywh, second_xywh)
    return np.asarray(shared / (_areas(first_xywh)[:, None] + _areas(second_xywh) - shared))


def clusters(detections: Detections, min_overlap: float) -> list[Detections]:
    """The best detection with those that overlap it, then likewise for the rest. Each is best first."""
    found = []
    rest = detections.best_first()
    while len(rest):
        near = overlaps(rest.boxes_xywh[:1], rest.boxes_xywh)[0] >= min_overlap
        found.append(rest[near])
        rest = rest[~near]
    return found


def blend(cluster: Detections, weights: Array, score: float) -> Detections:
    """One detection at a cluster's weighted mean, which is steadier than its best member."""
    shares = weights[None] / weights.sum()
    return Detections(shares @ cluster.boxes_xywh, np.array([score]), shares @ cluster.rolls_rad)


def coincide(first_xywh: Array, second_xywh: Array) -> Array:
    """(first, second): whether two boxes claim one face, because most of the smaller lies in the larger."""
    smaller = np.minimum.outer(_areas(first_xywh), _areas(second_xywh))
    return np.asarray(intersections(first_xywh, second_xywh) > 0.5 * smaller)


def distinct(detections: Detections) -> Detections:
    """Best first, without those that coincide with a better one."""
    if len(detections) < 2:
        return detections
    detections = detections.best_first()
    same = coincide(detections.boxes_xywh, detections.boxes_xywh)
    kept: list[int] = []
    for index in range(len(detections)):
        if not same[index, kept].any():
            kept.append(index)
    return detections[kept]


def _areas(ending_in_wh: Array) -> Array:
    return np.asarray(ending_in_wh[..., -2] * ending_in_wh[..., -1])
