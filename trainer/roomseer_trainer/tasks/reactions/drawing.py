"""Steps as pictures: the video if there is one, and a panel for each person."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.reactions.blobs import BLOB_FIELDS, PARTS, REACH_XYWH, spread_matrices
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PEOPLE
from roomseer_edge.tasks.reactions.predictor import Predictor
from roomseer_trainer.tasks.reactions.modes import Step

HEIGHT_PX, PANEL_PX, MARGIN_PX = 480, 344, 36
_MEASURED, _IMAGINED = (90, 220, 90), (60, 190, 255)
_CIRCLE = np.column_stack([wave(np.linspace(0, 2 * np.pi, 32)) for wave in (np.cos, np.sin)])

Colour = tuple[int, int, int]
Sketch = Callable[[Array, Array, Colour], None]
"""Draws one person's part of a pose on a panel."""


class Illustrator:
    """A renderer of steps as pictures.

    Blobs are ellipses, columns that end in _x and _y are dots, and any others are bars.
    """

    def __init__(self, predictor: Predictor | None) -> None:
        columns = predictor.columns if predictor else PAIR_COLUMNS
        self._owned = [np.char.startswith(columns, person) for person in PEOPLE]
        self._sketches = [
            _table_sketch(predictor, own) if predictor and columns != PAIR_COLUMNS else _sketch_blobs
            for own in self._owned
        ]

    def __call__(self, step: Step) -> Array:
        panels = [] if step.image is None else [self._picture(step.image, step)]
        for person, own, sketch, imagined in zip(
            PEOPLE, self._owned, self._sketches, step.imagined, strict=True
        ):
            panels.append(panel := np.full((HEIGHT_PX, PANEL_PX, 3), 30, np.uint8))
            if np.isfinite(step.pose[own]).all():
                colour = _IMAGINED if imagined else _MEASURED
                sketch(panel, step.pose[own], colour)
                _write(panel, f"{person} {'imagined' if imagined else 'measured'}", 20, colour)
        return np.hstack(panels)

    def _picture(self, image: Array, step: Step) -> Array:
        zoom = HEIGHT_PX / len(image)
        picture = cv2.resize(image, (2 * round(image.shape[1] * zoom / 2), HEIGHT_PX))
        for own, (origin_xy, face_px) in zip(self._owned, step.places, strict=False):
            _draw_blobs(picture, step.pose[own], origin_xy * zoom, face_px * zoom, _MEASURED)
        return picture


def _sketch_blobs(panel: Array, blobs: Array, colour: Colour) -> None:
    face_px = HEIGHT_PX / REACH_XYWH[3]
    _draw_blobs(panel, blobs, -REACH_XYWH[:2] * face_px, face_px, colour)


def _draw_blobs(image: Array, blobs: Array, origin_xy: Array, face_px: float, colour: Colour) -> None:
    for blob in blobs.reshape(len(PARTS), len(BLOB_FIELDS)):
        outline_xy = origin_xy + face_px * (blob[:2] + 2 * _CIRCLE @ spread_matrices(blob))
        cv2.polylines(image, [np.rint(outline_xy).astype(np.int32)], True, colour, 2, cv2.LINE_AA)


def _table_sketch(predictor: Predictor, own: Array) -> Sketch:
    names = np.array(predictor.columns)[own].tolist()
    lowest, highest, rest = predictor.lowest[own], predictor.highest[own], predictor.rest[own]
    points = [name[:-1] for name in names if name.endswith("_x") and f"{name[:-1]}y" in names]
    if not points:
        return _bars(names, lowest, highest)
    axes = "xyz" if all(f"{point}z" in names for point in points) else "xy"
    places = np.array([[names.index(point + axis) for axis in axes] for point in points])
    if len(axes) == 2:
        return _dots(places, lowest, highest, np.array([1, 1]))
    _, across, up = np.argsort(np.ptp(rest[places], axis=0))  # a body is taller than wide, and flat
    return _dots(places[:, [across, up]], lowest, highest, np.array([1, -1]))


def _dots(places: Array, lowest: Array, highest: Array, signs_xy: Array) -> Sketch:
    low_xy, high_xy = lowest[places].min(axis=0), highest[places].max(axis=0)
    size_wh = np.array([PANEL_PX, HEIGHT_PX])
    zoom = np.min((size_wh - MARGIN_PX) / np.maximum(high_xy - low_xy, 1e-9))

    def sketch(panel: Array, values: Array, colour: Colour) -> None:
        points_xy = size_wh / 2 + (values[places] - (low_xy + high_xy) / 2) * zoom * signs_xy
        for point_xy in np.clip(points_xy, 0, size_wh).astype(int):
            cv2.circle(panel, point_xy.tolist(), 6, colour, cv2.FILLED, cv2.LINE_AA)

    return sketch


def _bars(names: Sequence[str], lowest: Array, highest: Array) -> Sketch:
    pitch_px = min((HEIGHT_PX - MARGIN_PX) // len(names), 36)

    def sketch(panel: Array, values: Array, colour: Colour) -> None:
        shares = np.clip((values - lowest) / np.maximum(highest - lowest, 1e-9), 0, 1)
        for row, (name, share) in enumerate(zip(names, shares, strict=True), 1):
            y = MARGIN_PX + row * pitch_px - 4
            cv2.line(panel, (10, y), (10 + round(share * (PANEL_PX - 20)), y), colour, 3)
            if pitch_px >= 20:
                _write(panel, name.partition("_")[2], y - 6, colour)

    return sketch


def _write(panel: Array, text: str, y: int, colour: Colour) -> None:
    cv2.putText(panel, text, (10, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
