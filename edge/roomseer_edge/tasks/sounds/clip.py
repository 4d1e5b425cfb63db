"""Name the sound of a whole clip."""

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Sound
from roomseer_edge.tasks.sounds.generations import generations_of, namings
from roomseer_edge.tasks.sounds.listener import Listener


def score_clip(bundle: Bundle, samples: Array) -> dict[str, float]:
    """How well each class describes a whole clip. Loud moments count most, and its first instant least."""
    listener, entry = Listener(bundle), bundle.task("sounds")
    readings = listener.push(Sound(0.0, samples)) + listener.finish()
    readings = readings[min(5, len(readings) - 1) :]
    weights = 10 ** (np.array([heard.peak_dbfs for heard in readings]) / 10)
    shares = [namings(heard.scores, generations_of(entry))[0] for heard in readings]
    scores = np.average([[each[label] for label in entry.labels] for each in shares], axis=0, weights=weights)
    return dict(zip(entry.labels, scores.tolist(), strict=True))
