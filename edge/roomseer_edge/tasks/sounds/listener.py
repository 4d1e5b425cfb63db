"""Score a stream of sound with a bundle's HMM bank."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SILENCE, SILENCE_DBFS
from roomseer_edge.audio.descriptors import TICK_SAMPLES, WINDOW_SAMPLES, Descriptors, DescriptorStream
from roomseer_edge.audio.extractors import fitted_features, open_stream
from roomseer_edge.audio.room_tone import room_tone
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import Heard
from roomseer_edge.tasks.banks import TrailingBank
from roomseer_edge.tasks.parts import Sampler
from roomseer_edge.tasks.sounds.generations import generations_of, model_scores

INAUDIBLE_DBFS = -75.0
"""Whatever its shape, a sound below this level is `silence`."""
STEADY_DB = 6.0
"""An unknown sound that swells less than this is the noise of the room."""
MAX_GAP_S = 0.2
TAIL_SAMPLES = 6 * TICK_SAMPLES


class _Stretch:
    """An unbroken stretch of sound, padded with room tone where windows reach beyond either end."""

    def __init__(self, start_s: float, descriptors: DescriptorStream) -> None:
        self.end_s = self._start_s = start_s
        self.tick_times_s = (self._start_s + tick * TICK_SAMPLES / SAMPLE_RATE_HZ for tick in count())
        self._descriptors = descriptors
        self._latest_second: Array = np.empty(0, np.float32)

    def push(self, sound: Sound) -> Iterator[Descriptors]:
        """Nothing comes until there is a second of sound for the padding to imitate."""
        # Gaps too small to end a stretch still add up, as they do when a file is played round and round.
        self._start_s += round(sound.time_s - self.end_s, 9)
        had_started = self._has_started
        recent = np.concatenate([self._latest_second, sound.samples])
        self.end_s, self._latest_second = sound.end_s, recent[-SAMPLE_RATE_HZ:]
        if had_started:
            yield from self._descriptors.push(sound.samples)
        elif self._has_started:
            yield from self._start(recent)

    def finish(self) -> Iterator[Descriptors]:
        if not len(self._latest_second):
            return
        if not self._has_started:
            yield from self._start(self._latest_second)
        yield from self._descriptors.push(room_tone(self._latest_second, TAIL_SAMPLES))

    @property
    def _has_started(self) -> bool:
        return len(self._latest_second) == SAMPLE_RATE_HZ

    def _start(self, samples: Array) -> Iterator[Descriptors]:
        lead = room_tone(samples[:SAMPLE_RATE_HZ], WINDOW_SAMPLES)
        return self._descriptors.push(np.concatenate([lead, samples]))


class Listener:
    """Scores each tick of a stream of sound. The readings do not depend on how it is cut into blocks."""

    def __init__(self, bundle: Bundle) -> None:
        entry = bundle.task("sounds")
        self._open_stream = partial(open_stream, fitted_features(bundle), bundle)
        self._labels = entry.labels
        self._classes, self._generations = entry.settings["models"], generations_of(entry)
        self._label_of_model = np.array(self._classes)[:, None] == np.array(entry.labels)
        self._first_models = np.flatnonzero([label not in self._generations for label in self._classes])
        self._embed = bundle.graph("sounds/embedding")
        self._bank = TrailingBank(bundle.graph("sounds/bank"))
        self._stretch = _Stretch(0.0, self._open_stream())

    def push(self, sound: Sound) -> list[Heard]:
        readings = []
        if abs(sound.time_s - self._stretch.end_s) > MAX_GAP_S:
            readings = [heard for heard in self.finish() if heard.time_s < sound.time_s]
            self._stretch = _Stretch(sound.time_s, self._open_stream())
            self._bank.forget()
        return readings + list(self._score(self._stretch.push(sound)))

    def finish(self) -> list[Heard]:
        """Let the last sound pass through the window."""
        return list(self._score(self._stretch.finish()))

    def _score(self, batches: Iterator[Descriptors]) -> Iterator[Heard]:
        for descriptors in batches:
            (embeddings,) = self._embed(vectors=descriptors.vectors)
            log_likelihoods = self._bank.log_likelihoods(embeddings)
            by_model = model_scores(log_likelihoods, self._classes, self._generations)
            for embedding, probabilities, best, peak_dbfs, level_dbfs, swell_db in zip(
                embeddings,
                (by_model @ self._label_of_model).tolist(),
                log_likelihoods[:, self._first_models].max(axis=1).tolist(),
                descriptors.peak_dbfs.tolist(),
                descriptors.level_dbfs.tolist(),
                descriptors.swell_db.tolist(),
                strict=True,
            ):
                scores = self._class_scores(probabilities, peak_dbfs, swell_db < STEADY_DB)
                yield Heard(next(self._stretch.tick_times_s), scores, peak_dbfs, level_dbfs, embedding, best)

    def _class_scores(
        self, probabilities: list[float], peak_dbfs: float, is_steady: bool
    ) -> dict[str, float]:
        scores = dict(zip(self._labels, probabilities, strict=True))
        if peak_dbfs < INAUDIBLE_DBFS:
            return {label: float(label == SILENCE) for label in scores}
        if is_steady and {AMBIENT, OTHER} <= scores.keys():
            scores[AMBIENT], scores[OTHER] = scores[AMBIENT] + scores[OTHER], 0.0
        if peak_dbfs < SILENCE_DBFS and AMBIENT in scores:
            scores[SILENCE], scores[AMBIENT] = scores[SILENCE] + scores[AMBIENT], 0.0
        return scores


def sampler(bundle: Bundle) -> Sampler:
    return lambda moment: (moment.heard.features, moment.heard.scores) if moment.heard else None
