"""Score the last few seconds with one HMM for each activity."""

from collections import deque

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.activity.observations import FEATURES, ActivityObserver

WINDOW_S = 16
MIN_WINDOW_S = 3
RULED_OUT = {
    True: {"nobody", "distant_conversation"},
    False: {"phone_call", "face_to_face", "presentation", "working"},
}
"""By whether the room is occupied now. The window alone would contradict that for seconds after a change."""


class ActivityRecogniser:
    """Names the activity whose HMM best explains the last `WINDOW_S` seconds."""

    def __init__(self, bundle: Bundle) -> None:
        entry = bundle.task("activity", FEATURES)
        self._labels = entry.labels
        self._observer = ActivityObserver(entry.settings["model"])
        self._bank = bundle.graph("activity/bank")
        self._window: deque[Array] = deque(maxlen=WINDOW_S)
        self._ranking: list[str] = []

    def push(self, moment: Moment) -> str | None:
        """None unless the room is both seen and heard: with one sense, most activities look alike."""
        if moment.heard is None or moment.presence is None:
            self._window.clear()
            self._ranking = []
            return None
        if (observation := self._observer.push(moment)) is not None:
            self._window.append(observation)
            if len(self._window) >= MIN_WINDOW_S:
                log_likelihoods, _ = self._bank(sequences=np.array(self._window)[None])
                self._ranking = [self._labels[index] for index in np.argsort(-log_likelihoods[0])]
        ruled_out = RULED_OUT[moment.presence.people > 0]
        return next((label for label in self._ranking if label not in ruled_out), None)
