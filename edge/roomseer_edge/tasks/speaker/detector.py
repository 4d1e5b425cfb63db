"""Filter each face's evidence through an HMM whose first state is `speaking`."""

from bisect import bisect_left
from collections import deque

import numpy as np

from roomseer_edge.audio.classes import SPEECH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array, softmax
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.tasks.speaker.features import FEATURES, SpeakerFeatures

WINDOW_TICKS = TICKS_PER_S
LAG_TICKS = 3
"""A verdict is about this long ago, since a voice takes a syllable to be recognised."""
MIN_SPEECH_SCORE = 0.02
"""With less throughout the window, nobody speaks, however well a chewing mouth keeps time with the sound."""


def to_symbol(features: Array, cuts: list[list[float]]) -> int:
    """One symbol for each combination of the features' levels."""
    symbol = 0
    for value, own in zip(features.tolist(), cuts, strict=True):
        symbol = symbol * (len(own) + 1) + bisect_left(own, value)
    return symbol


def to_symbols(features: Array, cuts: list[list[float]]) -> Array:
    """(ticks, features) -> (ticks,)"""
    return np.array([to_symbol(row, cuts) for row in features], np.int64)


def reweighted(chance: Array, weight: float) -> Array:
    """With its odds multiplied by `weight`."""
    return np.asarray(weight * chance / (1 + (weight - 1) * chance))


class SpeakerDetector:
    """Decides at each tick which track, if any, is speaking."""

    def __init__(self, bundle: Bundle) -> None:
        settings = bundle.task("speaker", FEATURES).settings
        self._cuts, self._speaking_weight = settings["cuts"], settings["speaking_weight"]
        self._hmm = bundle.graph("speaker/hmm")
        self._features = SpeakerFeatures()
        self._windows: dict[int, deque[Array | int]] = {}
        self._speech_scores: deque[float] = deque(maxlen=WINDOW_TICKS)

    def push(self, moment: Moment) -> int | None:
        """The track that is speaking, if any. One voice is heard at a time, and the likeliest has it."""
        features = self._features.push(moment)
        tracks = (moment.seen and moment.seen.tracks) or []
        self._windows = {
            track.id: self._windows.get(track.id) or deque(maxlen=WINDOW_TICKS) for track in tracks
        }
        for track_id, row in features.items():
            self._windows[track_id].append(row if self._cuts is None else to_symbol(row, self._cuts))
        self._speech_scores.append(moment.heard.scores[SPEECH] if moment.heard else 0.0)
        if max(self._speech_scores) < MIN_SPEECH_SCORE:
            return None
        chances: dict[int, float] = {}
        for length in {len(self._windows[track_id]) for track_id in features}:  # one, but for newcomers
            ids = [track_id for track_id in features if len(self._windows[track_id]) == length]
            chances |= zip(ids, self._chances([self._windows[track_id] for track_id in ids]), strict=True)
        return max((id_ for id_ in chances if chances[id_] > 0.5), key=chances.__getitem__, default=None)

    def _chances(self, windows: list[deque[Array | int]]) -> list[float]:
        _, last_states = self._hmm(sequences=np.array(windows))
        return list(reweighted(softmax(last_states[:, 0])[:, 0], self._speaking_weight).tolist())
