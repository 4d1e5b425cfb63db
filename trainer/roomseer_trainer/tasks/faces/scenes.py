"""An endless supply of face-free scenes: a few pictures warped in ever new ways, and generated clutter."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

SCENE_WH = (480, 360)
MAX_PICTURE_PX = 1600
_GENERATED_SHARE = 0.15
_COLLAGE_SIDE = 20
_SHADOW_PX = 14
_LETTERS = list(string.ascii_letters + string.digits + " " * 8)


@dataclass(frozen=True)
class Backdrop:
    """A face-free grey picture to make scenes from."""

    grey: Array
    max_tilt_rad: float = math.pi
    """A picture of people turned upside down is face-free only while it stays nearly so."""


class Scenes:
    """A random source of face-free scenes: warped backdrops, and generated clutter."""

    def __init__(self, backdrops: Sequence[Backdrop]) -> None:
        self._backdrops = backdrops
        # Clutter is where false alarms come from, so a clear sky is seldom drawn.
        clutter = np.array([_clutter(backdrop.grey) for backdrop in backdrops])
        self._shares = clutter / clutter.sum()

    def draw(self, rng: np.random.Generator) -> Array:
        if not self._backdrops or rng.random() < _GENERATED_SHARE:
            backdrop = Backdrop((_dead_leaves, _print, _line_art)[rng.integers(3)](rng))
        else:
            backdrop = self._backdrops[rng.choice(len(self._backdrops), p=self._shares)]
        scene = _warp(backdrop, rng)
        return degrade(255 - scene if rng.random() < 0.2 else scene, rng)


def shrink(grey: Array) -> Array:
    scale = MAX_PICTURE_PX / max(grey.shape)
    size_wh = [math.ceil(side * scale) for side in grey.shape[::-1]]
    return grey if scale >= 1 else cv2.resize(grey, size_wh, interpolation=cv2.INTER_AREA)


def collages(greys: Sequence[Array], max_tilt_rad: float = math.pi) -> list[Backdrop]:
    """Small pictures side by side on square sheets, at the size of the first."""
    tiles = [cv2.resize(grey, greys[0].shape[::-1]) for grey in greys]
    sheets = []
    for start in range(0, len(tiles), _COLLAGE_SIDE**2):
        grid = np.resize(
            tiles[start : start + _COLLAGE_SIDE**2], (_COLLAGE_SIDE, _COLLAGE_SIDE, *tiles[0].shape)
        )
        sheets.append(Backdrop(np.vstack([np.hstack(row) for row in grid]), max_tilt_rad))
    return sheets


def degrade(grey: Array, rng: np.random.Generator) -> Array:
    """As a poor camera might see it in poor light. Faces and scenes suffer alike, so damage is no clue."""
    size_wh = grey.shape[::-1]
    tones = np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.35)) * rng.uniform(0.5, 1.6)
    grey = cv2.LUT(grey, np.minimum(255 * tones, 255).astype(np.uint8))
    if rng.random() < 0.25:
        shadows = np.exp(rng.normal(0, 0.3, np.floor_divide(grey.shape, _SHADOW_PX) + 1)).astype(np.float32)
        grey = cv2.multiply(grey, cv2.resize(shadows, size_wh), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        sharpening = rng.uniform(0.5, 2.5)
        grey = cv2.addWeighted(grey, 1 + sharpening, cv2.blur(grey, (3, 3)), -sharpening, 0)
    if rng.random() < 0.35:
        scale = rng.uniform(0.55, 1.0)
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        noise = rng.standard_normal(grey.shape, np.float32) * np.float32(rng.uniform(1, 6))
        grey = cv2.add(grey, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        _, encoded = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))])
        grey = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return cv2.resize(grey, size_wh)


def _clutter(grey: Array) -> float:
    small = cv2.resize(grey, SCENE_WH, interpolation=cv2.INTER_AREA)
    return float(np.mean(cv2.absdiff(small, cv2.blur(small, (7, 7))) > 4)) + 0.01


def _warp(backdrop: Backdrop, rng: np.random.Generator) -> Array:
    """Any part, at any zoom. Half stay near their axes, as walls and shelves do."""
    grey = backdrop.grey
    widest_step = max(math.sqrt(grey.size / math.prod(SCENE_WH)), 1.0)
    step = math.exp(rng.uniform(math.log(0.6), math.log(widest_step)))
    if step > 1.6:
        grey, step = cv2.pyrDown(grey), step / 2
    tilt_rad = rng.uniform(-1, 1) * backdrop.max_tilt_rad
    if rng.random() < 0.5:
        tilt_rad = round(tilt_rad / (math.pi / 2)) * math.pi / 2 + rng.normal(0, 0.04)
    cos, sin = step * math.cos(tilt_rad), step * math.sin(tilt_rad)
    axes = np.array([[cos, -sin], [sin, cos]]) * [rng.choice([-1, 1]) * math.exp(rng.normal(0, 0.2)), 1]
    centre = rng.uniform(0.2, 0.8, 2) * grey.shape[::-1]
    matrix = np.column_stack([axes, centre - axes @ SCENE_WH / 2])
    # Wrapping, since a reflection would turn inverted people upright again.
    return cv2.warpAffine(
        grey, matrix, SCENE_WH, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_WRAP
    )


def _canvas(rng: np.random.Generator) -> Array:
    return np.full(SCENE_WH[::-1], rng.integers(150, 256), np.uint8)


def _dead_leaves(rng: np.random.Generator) -> Array:
    """Overlapping shapes of all sizes, which have the statistics of natural pictures."""
    canvas, count = _canvas(rng), 1200
    sizes = np.minimum(6 / rng.random((count, 1)) ** 0.7, 200) * rng.uniform(0.5, 2, (count, 2))
    shapes = np.column_stack([rng.random((count, 2)) * SCENE_WH, sizes, rng.uniform(0, 255, (count, 2))])
    for x, y, width, height, degrees, tone in shapes.tolist():
        cv2.ellipse(canvas, ((x, y), (width, height), degrees), (tone,), cv2.FILLED)
    return cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 2))


def _print(rng: np.random.Generator) -> Array:
    canvas, baseline = _canvas(rng), 0
    while baseline < SCENE_WH[1]:
        scale = rng.uniform(0.3, 1.3)
        baseline += round(scale * rng.uniform(22, 36))
        line, font, weight = "".join(rng.choice(_LETTERS, 90)), int(rng.integers(8)), int(rng.integers(1, 3))
        cv2.putText(canvas, line, (0, baseline), font, scale, (rng.uniform(0, 90),), weight, cv2.LINE_AA)
    return canvas


def _line_art(rng: np.random.Generator) -> Array:
    canvas = _canvas(rng)
    for _ in range(150):
        start, end = rng.random(2) * SCENE_WH, rng.normal(0, 25, 2)
        ink, weight = (rng.uniform(0, 160),), int(rng.integers(1, 4))
        if rng.random() < 0.5:
            corners = np.rint([start, start + end]).astype(int).tolist()
            cv2.rectangle(canvas, corners[0], corners[1], ink, weight)
        else:
            stroke = start + np.cumsum(np.cumsum(rng.normal(0, 2.5, (10, 2)), axis=0), axis=0)
            cv2.polylines(canvas, [stroke.astype(np.int32)], False, ink, weight, cv2.LINE_AA)
    return canvas
