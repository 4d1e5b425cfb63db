"""Small computations that several learners share."""

import numpy as np

from roomseer_edge.core.arrays import Array


def quiet_log(probabilities: Array) -> Array:
    """Minus infinity for zero, without a warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities))


def log_sum_exp(terms: Array, axis: int) -> Array:
    """Several times faster than SciPy's on the small arrays of a recursion."""
    if terms.size < 500:  # here the cost is the number of calls
        return np.logaddexp.reduce(terms, axis=axis)  # type: ignore[no-any-return]
    peak = np.maximum(terms.max(axis=axis, keepdims=True), np.finfo(terms.dtype).min)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(terms - peak).sum(axis=axis)) + peak.squeeze(axis))


def normalised(counts: Array) -> Array:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def clusters(observations: Array, count: int, seed: int) -> tuple[Array, Array]:
    """The centres of k-means, repeated if there are too few distinct observations, and each one's cluster."""
    from sklearn.cluster import KMeans  # slow to import

    distinct = len(np.unique(observations, axis=0))
    found = KMeans(min(count, distinct), n_init=1, random_state=seed).fit(observations)
    return np.resize(found.cluster_centers_, (count, observations.shape[1])), found.labels_
