"""How well poses are foreseen, beside the simple ways to do it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.reactions.memory import memories_of
from roomseer_edge.tasks.reactions.predictor import HORIZONS, Predictor
from roomseer_trainer.tasks.reactions.fitting import examples
from roomseer_trainer.tasks.reactions.tracks import read_pairs

MIN_STRETCH_STEPS = HORIZONS[-1] + 2


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """`accuracy` is the share of next steps that it foresees better than constant velocity does."""
    predictor = Predictor.from_bundle(bundle)
    stretches = read_pairs(data, bundle).arranged(predictor.columns, data).unbroken()
    if max(map(len, stretches), default=0) < MIN_STRETCH_STEPS:
        raise InputError(data, f"has no {MIN_STRETCH_STEPS} complete steps in a row", "Give longer tracks")
    errors = squared_errors(predictor, stretches, 1)
    return {
        "accuracy": float(np.mean(errors["cem"] < errors["constant_velocity"])),
        "steps": len(errors["cem"]),
        "rms_error": {f"ahead_{horizon}": rms_errors(predictor, stretches, horizon) for horizon in HORIZONS},
    }


def rms_errors(
    predictor: Predictor, stretches: Sequence[Array], horizon: int, known: Sequence[Array] = ()
) -> dict[str, float]:
    """By method, in the tracks' own units."""
    errors = squared_errors(predictor, stretches, horizon, known)
    return {method: float(np.sqrt(each.mean())) for method, each in errors.items()}


def squared_errors(
    predictor: Predictor, stretches: Sequence[Array], horizon: int, known: Sequence[Array] = ()
) -> dict[str, Array]:
    """By method, for each step. Nearest neighbour needs the `known` tracks, which no bundle holds."""
    histories, later = examples(stretches, horizon)
    now, before = histories[:, 0], histories[:, 1]
    answers = {
        "cem": predictor.predict(histories)[HORIZONS.index(horizon)],
        "constant_velocity": now + horizon * (now - before),
        "standing_still": now,
    }
    if known:
        known_histories, known_later = examples(known, horizon)
        memories = (memories_of(each, predictor.scale) for each in (histories, known_histories))
        answers["nearest_neighbour"] = known_later[pairwise_distances_argmin(*memories)]
    return {method: np.mean((answer - later) ** 2, axis=1) for method, answer in answers.items()}
