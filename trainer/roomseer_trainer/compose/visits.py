"""Drawn figures that walk into a picture of a real room, stay a while and walk out."""

from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.compose.rooms import Rng
from roomseer_trainer.spans import Span

WALK_S = 2.5
_OFF_STAGE = 0.12


@dataclass(frozen=True)
class Visit:
    """One drawn figure's walk into a room, its stay and its walk out."""

    enter_s: float
    leave_s: float
    """When the figure is out of view again."""
    path_x: tuple[float, float, float]
    """Where it enters, stands and leaves, as shares of the width."""
    height_share: float
    colours: Array
    """BGR of head, top and legs."""

    @classmethod
    def at_random(cls, enter_s: float, stay_s: float, rng: Rng) -> "Visit":
        door_x, exit_x = rng.choice([-_OFF_STAGE, 1 + _OFF_STAGE], 2)
        colours = np.array([[90, 120, 170] * np.array(rng.uniform(0.3, 1.2)), *rng.uniform(0, 160, (2, 3))])
        path_x = (door_x, rng.uniform(0.3, 0.7), exit_x)
        return cls(enter_s, enter_s + 2 * WALK_S + stay_s, path_x, rng.uniform(0.45, 0.85), colours)

    @property
    def spans(self) -> list[Span]:
        return [
            Span("arrival", self.enter_s + 0.3, self.enter_s + 1.5),
            Span("departure", self.leave_s - 0.5, self.leave_s + 1),
        ]

    def draw(self, image: Array, time_s: float) -> None:
        if not self.enter_s < time_s < self.leave_s:
            return
        door_x, stand_x, exit_x = self.path_x
        times_s = [self.enter_s, self.enter_s + WALK_S, self.leave_s - WALK_S, self.leave_s]
        x = np.interp(time_s, times_s, [door_x, stand_x, stand_x, exit_x]) * image.shape[1]
        stride = 0.0 if times_s[1] < time_s < times_s[2] else 0.15 * np.sin(6 * time_s)
        height = self.height_share * image.shape[0]

        def point(across: float, up: float) -> tuple[int, int]:
            return round(x + across * height), round(0.95 * image.shape[0] - up * height)

        head, top, legs = self.colours.tolist()
        for side in (-1, 1):
            cv2.line(
                image, point(0.04 * side, 0.45), point((0.04 + stride) * side, 0), legs, round(0.09 * height)
            )
        cv2.line(image, point(0, 0.72), point(0, 0.5), top, round(0.24 * height))
        cv2.circle(image, point(0, 0.92), round(0.075 * height), head, cv2.FILLED)
