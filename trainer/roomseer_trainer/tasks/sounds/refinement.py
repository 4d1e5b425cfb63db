"""Move the bank's Gaussians so that they tell the classes apart, by conditional EM."""

import logging
from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import SEQUENCE_TICKS, TEMPERATURE
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.learn.cem.bank import refine_means
from roomseer_trainer.learn.embedding import Embedding
from roomseer_trainer.progress import working_on
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.tasks.sounds.takes import Take

logger = logging.getLogger(__name__)

STIFFNESS = 3.0
_TICKS_PER_CLASS = 2000


def refined(
    models: Sequence[Model], rivals: Sequence[Model], takes: Sequence[Take], embedding: Embedding, seed: int
) -> list[Model]:
    """`rivals` are the base's models that will stay beside these. They do not move.

    Their clips are not at hand, so readings drawn from them stand in. Without those, nothing would stop a
    new class from growing over its rivals.
    """
    rng, bank = np.random.default_rng(seed), Bank(rivals)
    drawn = [(label, embedding.transform(_ticks(takes, label, rng))) for label, _ in models]
    drawn += [(label, bank.draw(label, _TICKS_PER_CLASS, rng)) for label in bank.labels]
    truths = np.repeat([label for label, _ in drawn], _TICKS_PER_CLASS)
    with working_on("Refining by conditional EM"):
        fit = refine_means(
            [tables for _, tables in models],
            [tables for _, tables in rivals],
            np.vstack([readings for _, readings in drawn]).astype(float),
            truths[:, None] == [label for label, _ in (*models, *rivals)],
            temperature=TEMPERATURE / SEQUENCE_TICKS,
            stiffness=STIFFNESS,
        )
    if not fit.converged:
        logger.warning("cem stopped before it converged, so the model may be worse than it could be.")
    return [(label, tables) for (label, _), tables in zip(models, fit.model, strict=True)]


def _ticks(takes: Sequence[Take], label: str, rng: np.random.Generator) -> Array:
    """As many for every class, since a device takes the classes to be equally likely; and for every take."""
    own = [take.vectors for take in takes if take.clip.label == label]
    turns = np.resize(rng.permutation(len(own)), _TICKS_PER_CLASS)
    return np.array([rng.choice(own[index]) for index in turns])
