"""From passages of words to each topic's counts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from roomseer_edge.core.arrays import Array
from roomseer_export.tasks.topics import word_scores
from roomseer_trainer.learn.med.transduction import MedTransductive

MAX_VOCABULARY = 50_000
DIMENSIONS = 40
MAX_TRANSDUCED = 600
"""MED's time grows with the unlabelled passages that it sees. Clustering uses them all."""
CLUSTERING_ROUNDS = 5
CLUSTERING_SHARPNESS = 10.0


def bags_of_words(passages: Sequence[Sequence[str]]) -> tuple[list[str], csr_matrix]:
    """The vocabulary, and counts (passages, words). No passage, nor a word that it repeats, dominates."""
    spread = Counter(word for words in passages for word in dict.fromkeys(words))
    vocabulary = sorted(word for word, _ in spread.most_common(MAX_VOCABULARY))
    counts = CountVectorizer(analyzer=list, vocabulary=vocabulary, dtype=float).transform(passages)
    return vocabulary, normalize(counts.log1p())


def topic_counts(bags: csr_matrix, shares: Array, is_guessed: Array, seed: int) -> Array:
    """(topics, words). `shares` (passages, topics) marks the labels, and is zero where there is none.

    Transductive MED shares out the passages under `is_guessed`, and EM then clusters them from that start.
    """
    shares = shares.astype(float)
    if is_guessed.any():
        points, is_known = _latent_points(bags, seed), shares.any(axis=1)
        sample = np.random.default_rng(seed).permutation(points[is_guessed])[:MAX_TRANSDUCED]
        learner = MedTransductive(seed=seed)
        learner.fit(points[is_known], shares[is_known].argmax(axis=1), unlabelled=sample)
        shares[np.ix_(is_guessed, learner.classes_)] = learner.predict_proba(points[is_guessed])
        for _ in range(CLUSTERING_ROUNDS):
            scores = bags[is_guessed] @ word_scores(shares.T @ bags)
            shares[is_guessed] = softmax(CLUSTERING_SHARPNESS * scores, axis=1)
    return np.asarray(shares.T @ bags)


def _latent_points(bags: csr_matrix, seed: int) -> Array:
    """Passages share too few words to form clusters, but do along the main directions of their TF-IDF."""
    spread = bags.getnnz(axis=0)
    # In 2,000 passages, a word found in a tenth is too common to tell; in 100, one found in a quarter.
    is_telling = (spread > 1) & (spread < bags.shape[0] ** 0.7)
    weighted = TfidfTransformer().fit_transform(bags[:, is_telling] if is_telling.sum() > 2 else bags)
    dimensions = max(min(DIMENSIONS, bags.shape[0] // 10, weighted.shape[1] - 1), 2)
    return np.asarray(normalize(TruncatedSVD(dimensions, random_state=seed).fit_transform(weighted)))
