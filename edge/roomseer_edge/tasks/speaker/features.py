"""The evidence that one face is the one speaking."""

import math
import operator
from collections import deque
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from roomseer_edge.audio.classes import SPEECH
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import TICKS_PER_S, Heard, Moment
from roomseer_edge.tasks.speaker.mouths import mouths_in

FEATURES = "speaker-1"
INPUTS = {"sounds": [SPEECH]}
NAMES = ("voice", "mouth_motion", "motion_with_voice", "synchrony", "frontal")
_RECENT_TICKS = 3
_UPPER_FACE_SHARE = 0.3
_SYNCHRONY_TICKS = 2 * TICKS_PER_S
_VOICE_RANGE_DB = 25.0


class SpeakerFeatures:
    """Relates each mouth's last two seconds to the voice."""

    def __init__(self) -> None:
        self._histories: dict[int, deque[tuple[float, float]]] = {}

    def push(self, moment: Moment) -> dict[int, Array]:
        """`NAMES` for each track whose mouth is in sight. A track that ends is forgotten."""
        heard, seen, mouths = moment.heard, moment.seen, mouths_in(moment.seen)
        if heard is None or seen is None or mouths is None:
            self._histories = {}
            return {}
        ids = [track.id for track in seen.tracks or []]
        self._histories = {id_: self._histories.get(id_) or deque(maxlen=_SYNCHRONY_TICKS) for id_ in ids}
        features = {}
        for track_id, mouth in mouths.items():
            history = self._histories[track_id]
            history.append((max(mouth.change - _UPPER_FACE_SHARE * mouth.upper_change, 0), heard.level_dbfs))
            features[track_id] = np.array([*_evidence(history, heard), mouth.frontal], np.float32)
        return features


def _evidence(history: Iterable[tuple[float, float]], heard: Heard) -> tuple[float, float, float, float]:
    """On so few numbers, plain Python is quicker than numpy."""
    motion, levels_dbfs = zip(*history, strict=True)
    peak_dbfs = max(heard.peak_dbfs, *levels_dbfs)
    loudness = [max(1 + (level_dbfs - peak_dbfs) / _VOICE_RANGE_DB, 0) for level_dbfs in levels_dbfs]
    voice = math.sqrt(heard.scores[SPEECH]) * max(loudness[-_RECENT_TICKS:])
    recent_motion = math.log10(fmean(motion[-_RECENT_TICKS:]) + 0.01)
    roots = [math.sqrt(value) for value in motion]
    # Unlike synchrony, this needs no pause in the talk.
    with_voice = math.log10((_dot(roots, loudness) / (sum(loudness) + 1e-3)) ** 2 + 0.01)
    return voice, recent_motion, with_voice, _synchrony(roots, loudness)


def _synchrony(motion: list[float], loudness: list[float]) -> float:
    """Whether the mouth moves when the voice sounds: a correlation, shrunk while either hardly varies."""
    spread = (_scatter(motion, motion) + 0.01) * (_scatter(loudness, loudness) + 0.3)
    return _scatter(motion, loudness) / math.sqrt(spread)


def _scatter(first: list[float], second: list[float]) -> float:
    return _dot(first, second) - sum(first) * sum(second) / len(first)


def _dot(first: list[float], second: list[float]) -> float:
    return float(sum(map(operator.mul, first, second)))
