"""Which frames are analysed. Most show the same people in the same places, and tell nothing new."""

import math

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision import stir
from roomseer_edge.vision.masks import Masks

ASTIR_EVERY_S, CALM_EVERY_S = 0.39, 0.95
"""The longest wait while anything stirs, and once nothing has for `SETTLES_IN_S`."""
SETTLES_IN_S = 2.0
NEWS_FRAMES_PER_S, SAVED_S = 0.5, 30.0
"""The budget for frames that cannot wait."""
HABIT_S = 5.0
"""A stir is no news where there was one this lately, as from a gesture, a shadow or a screen."""
_NEARBY = np.ones((7, 7), np.uint8)
_MIN_NEWS_CELLS = 8


class FrameSchedule:
    """Takes a frame now and then, and at once when it has news: something stirs in a place that was still."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._budget = Budget(NEWS_FRAMES_PER_S, SAVED_S)
        self._taken: Array = np.empty(0)
        self._taken_s = self._stirred_s = -math.inf
        self._habits_s: Array = np.empty(0)
        """When something last stirred near each cell, of the frames that were taken."""
        self.unchanged_s = -math.inf
        """The time of the latest frame that is known to be like the last one taken."""

    def takes(self, frame: Frame, is_awaited: bool, takes_every_stir: bool) -> bool:
        """`is_awaited` says that the last analysis left a question that this frame would answer."""
        time_s, astir_every_s = frame.time_s, 0.0 if takes_every_stir else ASTIR_EVERY_S
        waited_s, can_afford = time_s - self._taken_s, self._budget.allows(time_s)
        if not (is_awaited or can_afford or waited_s >= astir_every_s or self._is_calm(time_s)):
            return False
        thumbnail = stir.thumbnail(frame.image if frame.overview is None else frame.overview)
        if thumbnail.shape != self._taken.shape:
            self._taken, self._habits_s = thumbnail, np.full(thumbnail.shape, -math.inf)
            waited_s, self._stirred_s = math.inf, time_s
        stirred = stir.stirred(self._taken, thumbnail) & self._masks.watched(thumbnail.shape)
        if stirred.any():
            self._stirred_s = time_s
        else:
            self.unchanged_s = time_s
        if not is_awaited and waited_s < (CALM_EVERY_S if self._is_calm(time_s) else astir_every_s):
            if not (can_afford and self._is_news(time_s, stirred)):
                return False
            self._budget.spend(time_s)
        self._taken, self._taken_s = thumbnail, time_s
        self._habits_s[cv2.dilate(stirred.view(np.uint8), _NEARBY) > 0] = time_s
        return True

    def _is_calm(self, time_s: float) -> bool:
        return time_s - self._stirred_s >= SETTLES_IN_S

    def _is_news(self, time_s: float, stirred: Array) -> bool:
        return np.count_nonzero(self._habits_s[stirred] < time_s - HABIT_S) >= _MIN_NEWS_CELLS
