"""The evidence that one face is the one speaking."""

from collections import deque

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.senses import TICKS_PER_S, Moment
from roomseer_edge.sounds.classes import SPEECH

FEATURES = "speaker-1"
INPUTS = {"sounds": [SPEECH]}
NAMES = ("voice", "mouth_motion", "motion_with_voice", "synchrony", "frontal")
_RECENT_TICKS = 3
_UPPER_FACE_SHARE = 0.3
_SYNCHRONY_TICKS = 2 * TICKS_PER_S
_VOICE_RANGE_DB = 25.0


class SpeakerFeatures:
    def __init__(self) -> None:
        self._histories: dict[int, deque[tuple[float, float]]] = {}

    def push(self, moment: Moment) -> dict[int, Array]:
        """`NAMES` for each track whose mouth is in sight. A track that ends is forgotten."""
        heard, seen = moment.heard, moment.seen
        if heard is None or seen is None or seen.mouths is None:
            self._histories = {}
            return {}
        ids = [track.id for track in seen.tracks or []]
        self._histories = {id_: self._histories.get(id_) or deque(maxlen=_SYNCHRONY_TICKS) for id_ in ids}
        features = {}
        for track_id, mouth in seen.mouths.items():
            history = self._histories[track_id]
            history.append((max(mouth.change - _UPPER_FACE_SHARE * mouth.upper_change, 0), heard.level_dbfs))
            motion, levels_dbfs = np.transpose(history)
            loudness = np.clip(
                1 + (levels_dbfs - max(heard.peak_dbfs, levels_dbfs.max())) / _VOICE_RANGE_DB, 0, 1
            )
            voice = heard.scores[SPEECH] ** 0.5 * loudness[-_RECENT_TICKS:].max()
            recent_motion = np.log10(motion[-_RECENT_TICKS:].mean() + 0.01)
            # Unlike synchrony, this needs no pause in the talk.
            with_voice = np.log10((np.sqrt(motion) @ loudness / (loudness.sum() + 1e-3)) ** 2 + 0.01)
            features[track_id] = np.array(
                [voice, recent_motion, with_voice, _synchrony(motion, loudness), mouth.frontal], np.float32
            )
        return features


def _synchrony(motion: Array, loudness: Array) -> float:
    """Whether the mouth moves when the voice sounds: a correlation, shrunk while either hardly varies."""
    motion, loudness = np.sqrt(motion) - np.sqrt(motion).mean(), loudness - loudness.mean()
    return float(motion @ loudness / np.sqrt((motion @ motion + 0.01) * (loudness @ loudness + 0.3)))
