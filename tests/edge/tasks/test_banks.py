import numpy as np

from roomseer_edge.tasks.banks import TrailingBank


def test_a_sequence_that_repeats_is_not_scored_again():
    scored = []

    def graph(sequences):
        scored.append(len(sequences))
        return [1.0 * sequences[..., 0] @ [[100], [10], [1]], None]

    bank = TrailingBank(graph)
    scores = [bank.log_likelihoods(np.array([[value]])).item() for value in (1, 1, 2, 2, 2, 2, 2, 1)]
    assert scores == [111, 111, 112, 122, 222, 222, 222, 221]
    assert len(scored) == 5
