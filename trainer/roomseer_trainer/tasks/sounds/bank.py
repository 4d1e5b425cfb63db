"""Takes -> an embedding and one HMM for each class."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.learn.embedding import Embedding
from roomseer_trainer.learn.hmm import fit_gaussian_hmm, warn_of_unconverged
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import Report
from roomseer_trainer.tasks.banks import Run, report_on
from roomseer_trainer.tasks.sounds.takes import Take

STATES = 3
MIXTURE_SIZES = (6, 24)
"""The fewest and the most Gaussians in a state. In between, it is the root of the number of clips."""
MIN_VARIANCE = 0.4
"""More than the embedding's within a kind. It keeps a class of few clips from being too narrow."""
_TICKS_PER_TAKE, _HOPS_PER_TAKE = 10, 3


def fit_embedding(takes: Sequence[Take], seed: int) -> Embedding:
    rng, class_of_kind = np.random.default_rng(seed), {take.clip.kind: take.clip.label for take in takes}

    def drawn(vectors_of: Callable[[Take], Array], count: int) -> tuple[Array, Array]:
        """Neighbouring ticks are near copies, and a long sound should not outweigh a short one."""
        parts = [rng.permutation(vectors_of(take))[:count] for take in takes]
        return np.concatenate(parts), np.repeat([take.clip.kind for take in takes], list(map(len, parts)))

    embedding = Embedding.fit(*drawn(lambda take: take.own, _TICKS_PER_TAKE), class_of_kind, seed)
    if not takes[0].borrowed.size:
        return embedding
    return embedding.widened(*drawn(lambda take: take.fresh_vectors, _HOPS_PER_TAKE), seed)


def convincing(takes: Sequence[Take], embedding: Embedding) -> list[Take]:
    """The ticks at which an embedding that was fitted on these takes believes in their class.

    An HMM that also learned the ticks at which talk drowned its sound would claim a share of all talk.
    """
    labels, kept = sorted({take.clip.label for take in takes}), []
    for take in takes:
        is_believed = embedding.beliefs(take.vectors)[:, labels.index(take.clip.label)] > 0.5
        if is_believed.any():
            kept.append(replace(take, ticks=take.ticks[is_believed], own=take.own[is_believed]))
    never_believed = {*labels} - {take.clip.label for take in kept}
    return kept + [take for take in takes if take.clip.label in never_believed]


def fit_bank(takes: Sequence[Take], embedding: Embedding, seed: int) -> list[Model]:
    labels, calls = sorted({take.clip.label for take in takes}), []
    for label in labels:
        own = [take for take in takes if take.clip.label == label]
        sequences = [embedding.transform(take.vectors).astype(float) for take in own]
        mixture_size = int(np.clip(len({id(take.clip) for take in own}) ** 0.5, *MIXTURE_SIZES))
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
