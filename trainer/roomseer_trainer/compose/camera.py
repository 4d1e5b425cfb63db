"""Film figures in a still picture of a room."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS, Frame


class Figure(Protocol):
    """Anything that can draw itself into a picture of a room, as it is at a given time."""

    def draw(self, image: Array, time_s: float) -> None: ...


def film(room: Array, cast: Sequence[Figure], duration_s: float, rng: np.random.Generator) -> Iterator[Frame]:
    """Frames of the `cast` in the `room`, with a camera's grain."""
    grain = rng.normal(0, 3, (8, *room.shape)).astype(np.int16)
    for index in range(round(duration_s * ANALYSED_FPS)):
        image = room.copy()
        for figure in cast:
            figure.draw(image, index / ANALYSED_FPS)
        yield Frame(index / ANALYSED_FPS, cv2.add(image, grain[index % len(grain)], dtype=cv2.CV_8U))
