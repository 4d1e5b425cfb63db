"""Hold sound back while there is no news: five ticks at once cost less than two apart."""

import math
from collections.abc import Iterable

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SILENCE, SILENCE_DBFS, SPEECH, TYPING
from roomseer_edge.core.chunks import Sound
from roomseer_edge.core.readings import Heard, Seen

BATCH_S = 0.5
"""Less than the lag of the events' decoders, so a sound is noticed before its event could have started."""
HURRY_S = 0.7
"""After news, sound passes at once for this long: until its state and its event have gone out."""
ORDINARY_SOUNDS = (AMBIENT, OTHER, SILENCE, SPEECH, TYPING)


class SoundBatcher:
    """Holds ordinary sound back, which changes when a reading is made but not what it says.

    News ends the wait: a sound that is not ordinary, one more face, or a change of occupancy or of the
    camera's status.
    """

    def __init__(self) -> None:
        self._held: list[Sound] = []
        self._heard_s = self._hurry_until_s = -math.inf
        self._faces = 0
        self._is_occupied = False
        self._camera = "ok"

    def hold(self, sound: Sound) -> None:
        self._held.append(sound)

    def note_seen(self, seen: Seen) -> None:
        faces, is_occupied = len(seen.tracks or []), bool(seen.presence and seen.presence.people)
        if faces > self._faces or (is_occupied, seen.camera) != (self._is_occupied, self._camera):
            self._hurry(seen.time_s)
        self._faces, self._is_occupied, self._camera = faces, is_occupied, seen.camera

    def note_heard(self, readings: Iterable[Heard]) -> None:
        for heard in readings:
            self._heard_s = heard.time_s
            notable = sum(score for label, score in heard.scores.items() if label not in ORDINARY_SOUNDS)
            if notable > 0.5 and heard.peak_dbfs >= SILENCE_DBFS:
                self._hurry(heard.time_s)

    def release(self, time_s: float = math.inf) -> list[Sound]:
        """What is due by this time, as one sound for each unbroken run."""
        if self._hurry_until_s <= self._heard_s and time_s < self._heard_s + BATCH_S - 1e-6:
            return []
        runs: list[list[Sound]] = []
        for sound in self._held:
            if not runs or not _continues(runs[-1][-1], sound):
                runs.append([])
            runs[-1].append(sound)
        self._held = []
        return [_joined(run) for run in runs]

    def _hurry(self, news_s: float) -> None:
        self._hurry_until_s = max(self._hurry_until_s, news_s + HURRY_S)


def _continues(earlier: Sound, later: Sound) -> bool:
    return abs(later.time_s - earlier.end_s) < 1e-6 and (earlier.pair is None) == (later.pair is None)


def _joined(run: list[Sound]) -> Sound:
    pairs = [sound.pair for sound in run if sound.pair is not None]
    samples = np.concatenate([sound.samples for sound in run])
    return Sound(run[0].time_s, samples, np.concatenate(pairs, axis=1) if pairs else None)
