"""Takes -> an embedding and one HMM for each class."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from roomseer_export.tasks.sounds import Model
from roomseer_trainer.learn.embedding import Embedding
from roomseer_trainer.learn.hmm import fit_gaussian_hmm, warn_of_unconverged
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import Report
from roomseer_trainer.tasks.banks import Run, report_on
from roomseer_trainer.tasks.sounds.takes import Take

STATES = 3
MIN_VARIANCE = 0.4
"""In units of the embedding's variance within a kind. It keeps a class of few clips from being too narrow."""
_TICKS_PER_TAKE = 10


def fit_embedding(takes: Sequence[Take], seed: int) -> Embedding:
    # Neighbouring ticks are near copies, and a long sound should not outweigh a short one.
    rng = np.random.default_rng(seed)
    drawn = [rng.permutation(take.vectors)[:_TICKS_PER_TAKE] for take in takes]
    kinds = np.repeat([take.clip.kind for take in takes], [len(vectors) for vectors in drawn])
    return Embedding.fit(
        np.concatenate(drawn), kinds, {take.clip.kind: take.clip.label for take in takes}, seed
    )


def fit_bank(takes: Sequence[Take], embedding: Embedding, seed: int) -> list[Model]:
    labels, calls = sorted({take.clip.label for take in takes}), []
    for label in labels:
        own = [take for take in takes if take.clip.label == label]
        sequences = [embedding.transform(take.vectors).astype(float) for take in own]
        mixture_size = int(np.clip(len({id(take.clip) for take in own}) ** 0.5, 2, 24))
        calls.append((sequences, STATES, mixture_size, MIN_VARIANCE, seed))
    hmms = dict(zip(labels, in_parallel(fit_gaussian_hmm, calls, "Fitting HMMs"), strict=True))
    warn_of_unconverged(label for label, hmm in hmms.items() if not hmm.converged)
    return [(label, hmm.tables()) for label, hmm in hmms.items()]


def report_on_takes(takes: Sequence[Take], embedding: Embedding, seed: int, card: str) -> Report:
    fit = partial(fit_gaussian_hmm, mixture_size=2, min_variance=MIN_VARIANCE, seed=seed)
    runs = [
        Run(take.clip.label, take.clip.group, embedding.transform(take.vectors).astype(float))
        for take in takes
    ]
    return report_on(runs, fit, dict.fromkeys(sorted({run.label for run in runs}), STATES), card)
