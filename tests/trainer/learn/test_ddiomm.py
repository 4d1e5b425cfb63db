from itertools import product

import numpy as np
import pytest

from roomseer_export.graphs.ddiomm import ddiomm_graph
from roomseer_trainer.learn.ddiomm import DDIOMM, viterbi

DURATIONS = 3


def random_case(seed, length):
    rng = np.random.default_rng(seed)
    return rng.dirichlet([1, 1], (3, 2, 2, DURATIONS)), rng.integers([3, 2], size=(length, 2))


def probability(transitions, symbols, path):
    state, duration, total = 0, DURATIONS - 1, 1.0
    for (audio, video), following in zip(symbols, path, strict=True):
        total *= transitions[audio, video, state, duration, following]
        state, duration = following, min(duration + 1, DURATIONS - 1) if following == state else 0
    return total


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_equals_brute_force(seed):
    transitions, symbols = random_case(seed, 9)
    best = max(product((0, 1), repeat=9), key=lambda path: probability(transitions, symbols, path))
    assert tuple(viterbi(transitions, symbols)) == best


def test_counts_follow_the_time_spent_in_a_state():
    path = np.array([0, 1, 1, 1, 1, 0, 0])
    counts = DDIOMM.fit([(np.zeros((7, 2), int), path)], (1, 1), 2, DURATIONS).counts[0, 0]
    assert counts.tolist() == [[[1, 0], [0, 0], [1, 1]], [[0, 1], [0, 1], [1, 1]]]


def test_durations_end_an_event_that_the_input_does_not():
    path = np.tile([0] * 10 + [1] * 4 + [0] * 6, 20)
    symbols = np.column_stack([np.diff(path, prepend=0) == 1, np.zeros_like(path)]).astype(int)
    ddiomm, iomm = (DDIOMM.fit([(symbols, path)], (2, 1), 2, durations) for durations in (6, 1))
    assert (viterbi(ddiomm.transitions(), symbols) == path).all()
    assert (viterbi(iomm.transitions(), symbols) != path).any()


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_holds_the_tail_of_the_trainers_best_path(seed):
    transitions, symbols = random_case(seed, 40)
    step = ddiomm_graph(transitions).loaded()
    scores = np.where(np.arange(2 * DURATIONS) == DURATIONS - 1, 0, -1e30).astype(np.float32)
    paths = np.zeros((2 * DURATIONS, 6), np.int64)
    for tick, pair in enumerate(symbols, 1):
        scores, paths, best = step(symbols=pair, scores=scores, paths=paths)
        assert best[-min(tick, 6) :].tolist() == viterbi(transitions, symbols[:tick])[-6:].tolist()
