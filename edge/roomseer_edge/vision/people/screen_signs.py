"""What gives a screen away in the small picture: its cuts, and its outline."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import grown_xywh, scale_xywh, within

_MIN_AREA_SHARE, _MAX_AREA_SHARE = 0.005, 0.5
_CUT_SHARE, _SUDDENNESS = 0.35, 2.0
"""A cut moves this much of its box, and so many times more than the frames before and after it do."""
_MAX_LIKENESS = 0.6
"""The correlation of the detail before and after. Light leaves the detail as it was."""
_RECTANGLE_SHARE = 0.85
_EDGE_LEVELS, _EDGE_REACH_CELLS = 6, 3
_GAPS = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Region:
    """A connected part of a mask, of a size that a screen could have."""

    box_xywh: Array
    is_screen_shaped: bool
    """A rectangle that is wider than it is tall."""


def regions(mask: Array) -> Iterator[Region]:
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _GAPS)
    for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if _MIN_AREA_SHARE <= width * height / mask.size <= _MAX_AREA_SHARE:
            is_rectangle = cv2.contourArea(outline) >= _RECTANGLE_SHARE * (width - 1) * (height - 1)
            box_xywh = np.array([x, y, width, height]) / scale_xywh(mask)
            yield Region(box_xywh, is_rectangle and width > height)


def cuts(before: Changes, cut: Changes, after: Changes) -> Iterator[Region]:
    """Where the middle one of three frames was cut: the picture changed at once, and not just its light."""
    changed = cut.motion & (before.foreground | cut.foreground)
    if not cv2.erode((changed & ~after.motion).view(np.uint8), _GAPS[:3, :3]).any():  # as in most frames
        return
    for region in regions(changed):
        earlier, moved, later = (within(each.motion, region.box_xywh).mean() for each in (before, cut, after))
        is_sudden = moved >= max(_CUT_SHARE, _SUDDENNESS * earlier, _SUDDENNESS * later)
        if is_sudden and _likeness(before.picture, cut.picture, region.box_xywh) < _MAX_LIKENESS:
            yield region


def is_framed(picture_bgr: Array, box_xywh: Array) -> bool:
    """Whether an edge runs along each side of a box. People behind a counter have none above them."""
    margin_xy = _EDGE_REACH_CELLS / np.array(picture_bgr.shape[1::-1])
    around_xywh = box_xywh + np.concatenate([-margin_xy, 2 * margin_xy])
    if around_xywh.min() < 0 or (around_xywh[:2] + around_xywh[2:]).max() > 1:
        return False
    around = within(picture_bgr, around_xywh).astype(np.int16)
    sides = (np.rot90(around, turns)[: 2 * _EDGE_REACH_CELLS + 1] for turns in range(4))
    return all(
        np.median(np.abs(np.diff(side, axis=0)).max(axis=2), axis=1).max() >= _EDGE_LEVELS for side in sides
    )


def _likeness(first_bgr: Array, second_bgr: Array, box_xywh: Array) -> float:
    inner_xywh = grown_xywh(box_xywh, 0.8)
    first, second = (
        cv2.Laplacian(within(each, inner_xywh), cv2.CV_32F).ravel() for each in (first_bgr, second_bgr)
    )
    plain = len(first) * _EDGE_LEVELS**2  # a bare wall is like itself in any light
    return float((first @ second + plain) / (np.linalg.norm(first) * np.linalg.norm(second) + plain))
