"""Which frames are analysed. Most show the same people in the same places, and tell nothing new."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision import stir
from roomseer_edge.vision.masks import Masks

SETTLED_EVERY_S, SETTLES_IN_S = 0.95, 1.0
"""The wait between analysed frames, once nothing has drawn attention for so long."""
NEWS_FRAMES_PER_S, SAVED_S = 0.5, 20.0
"""The budget for analysing news at once."""
HABIT_S = 5.0
"""A stir is no news where there was one this lately, as from a gesture, a shadow or a screen."""

_NEARBY = np.ones((7, 7), np.uint8)
_MIN_NEWS_CELLS = 24


@dataclass(frozen=True)
class Attention:
    """How closely a room is watched."""

    check_every_s: float
    """Whether anything stirs."""
    analyse_every_s: float
    """Until it has settled."""
    minds_habits: bool
    """Whether a stir that is no news keeps it from settling."""


WARY = Attention(0.0, 0.0, minds_habits=True)
"""Whatever stirs in an empty room may be an arrival."""
CLOSE = Attention(0.0, 0.29, minds_habits=True)
"""For somebody who is alone, and may leave the room empty or fall, and for somebody who wanders."""
RELAXED = Attention(0.19, 0.39, minds_habits=False)
"""For a meeting."""


class FrameSchedule:
    """Takes a frame once a second, and more often after news: something stirs in a place that was still."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._budget = Budget(NEWS_FRAMES_PER_S, SAVED_S)
        self._taken: Array = np.empty(0)
        self._taken_s = self._checked_s = self._stirred_s = self._news_s = -math.inf
        self._habits_s: Array = np.empty(0)
        """When something last stirred near each cell, in a frame that was taken."""
        self.unchanged_s = -math.inf
        """The time of the latest skipped frame that was like the last one taken."""

    def takes(self, frame: Frame, attention: Attention, is_awaited: bool) -> bool:
        """Whether to analyse a frame. `is_awaited` says that the last analysis left a question for it."""
        time_s = frame.time_s
        if not is_awaited and time_s - self._checked_s < attention.check_every_s:
            return False
        thumbnail = stir.thumbnail(frame.image if frame.overview is None else frame.overview)
        stirred = self._check(time_s, thumbnail)
        is_settled = time_s - (self._stirred_s if attention.minds_habits else self._news_s) >= SETTLES_IN_S
        wait_s = SETTLED_EVERY_S if is_settled else attention.analyse_every_s
        if not is_awaited and time_s - self._taken_s < wait_s:
            if self._news_s < time_s or not self._budget.allows(time_s):
                if not stirred.any():
                    self.unchanged_s = time_s
                return False
            self._budget.spend(time_s)
        self._taken, self._taken_s = thumbnail, time_s
        self._habits_s[cv2.dilate(stirred.view(np.uint8), _NEARBY) > 0] = time_s
        return True

    def _check(self, time_s: float, thumbnail: Array) -> Array:
        """Returns what has stirred since the last frame that was taken, and notes whether that is news."""
        self._checked_s = time_s
        if thumbnail.shape != self._taken.shape:
            self._taken, self._habits_s = thumbnail, np.full(thumbnail.shape, -math.inf)
            self._taken_s, self._stirred_s, self._news_s = -math.inf, time_s, time_s
        stirred = stir.stirred(self._taken, thumbnail, self._masks.watched(thumbnail.shape))
        if not stirred.any():
            return stirred
        self._stirred_s = time_s
        if np.count_nonzero(self._habits_s[stirred] < time_s - HABIT_S) >= _MIN_NEWS_CELLS:
            self._news_s = time_s
        return stirred
