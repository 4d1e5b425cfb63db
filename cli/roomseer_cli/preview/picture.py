"""A picture as coloured text, which shows over SSH. Each character is two pixels, one above the other."""

import os
from collections.abc import Iterator

import cv2
import numpy as np

from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.device.preview import Preview
from roomseer_edge.vision.masks import Masks

GRID_STEPS = np.linspace(0, 1, 11)
_MARGIN = " " * 4
_REGIONS_BGR = {"zones": (60, 230, 60), "ignore_masks": (0, 190, 255), "privacy_masks": (60, 60, 255)}
_PERSON_BGR = (255, 255, 0)
_PLAIN = "\x1b[0m"


def draw_preview(shown: Preview, config: Config, mistake: str, terminal: os.terminal_size) -> list[str]:
    notes = [f"camera: {shown.camera}", *_legend(config), *filter(None, [mistake])]
    if shown.picture is None:
        return notes
    room_wh = (max(terminal.columns - 2 * len(_MARGIN), 20), 2 * max(terminal.lines - len(notes) - 2, 5))
    picture = _fitted(Masks.of(config).blanked_image(shown.picture), room_wh)
    _draw_grid(picture)
    _draw_regions(picture, shown, config)
    labels = {int(y) // 2: f"{step:.1f} " for step, y in _grid_lines(len(picture))}
    rows = [labels.get(row, _MARGIN) + text for row, text in enumerate(_coloured_rows(picture))]
    return [_ruler(picture.shape[1]), *rows, *notes]


def _fitted(picture: Array, room_wh: tuple[int, int]) -> Array:
    height, width = picture.shape[:2]
    scale = min(room_wh[0] / width, room_wh[1] / height)
    size = (max(int(width * scale), 1), 2 * max(int(height * scale / 2), 1))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _grid_lines(length_px: int) -> Iterator[tuple[float, int]]:
    return ((step, round(step * (length_px - 1))) for step in GRID_STEPS.tolist())


def _draw_grid(picture: Array) -> None:
    """Faint, so that it hides nothing: darker on what is light, and lighter on what is dark."""
    on_line = np.zeros(picture.shape[:2], bool)
    on_line[[y for _, y in _grid_lines(picture.shape[0])]] = True
    on_line[:, [x for _, x in _grid_lines(picture.shape[1])]] = True
    shift = np.where(picture[on_line].mean(axis=1, keepdims=True) > 127, -30, 30)
    picture[on_line] = np.clip(picture[on_line] + shift, 0, 255)


def _draw_regions(picture: Array, shown: Preview, config: Config) -> None:
    extent_xy = np.subtract(picture.shape[1::-1], 1)
    for kind, colour in _REGIONS_BGR.items():
        polygons = getattr(config, kind).values()
        outlines = [np.rint(np.array(polygon) * extent_xy).astype(np.int32) for polygon in polygons]
        cv2.polylines(picture, outlines, True, colour)
    for place_xy in shown.places_xy:
        cv2.drawMarker(
            picture, np.rint(np.array(place_xy) * extent_xy).astype(int).tolist(), _PERSON_BGR, markerSize=4
        )


def _legend(config: Config) -> Iterator[str]:
    for kind, colour in _REGIONS_BGR.items():
        if names := ", ".join(getattr(config, kind)):
            yield f"{_ink(colour)}{kind}:{_PLAIN} {names}"
    yield f"{_ink(_PERSON_BGR)}+{_PLAIN} marks a person. A region is [left, top, right, bottom]. Ctrl-C ends."


def _ruler(width_px: int) -> str:
    ruler = ""
    for step, x in _grid_lines(width_px):
        if len(ruler) < (column := len(_MARGIN) + x - 1):
            ruler = f"{ruler:<{column}}{step:.1f}"
    return ruler


def _coloured_rows(picture: Array) -> Iterator[str]:
    for upper, lower in zip(picture[::2].tolist(), picture[1::2].tolist(), strict=True):
        cells = (f"{_ink(top)}{_ink(bottom, layer=48)}▀" for top, bottom in zip(upper, lower, strict=True))
        yield "".join(cells) + _PLAIN


def _ink(bgr: tuple[int, int, int], layer: int = 38) -> str:
    blue, green, red = bgr
    return f"\x1b[{layer};2;{red};{green};{blue}m"
