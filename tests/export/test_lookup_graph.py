import itertools

import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_export.graphs.classifier import classifier_graph
from roomseer_export.graphs.lookup import LookupNetwork
from support.bayes_nets import LEARNERS, correlated_table


@pytest.fixture(params=LEARNERS, scope="module")
def model(request):
    return LEARNERS[request.param]().fit(*correlated_table(800, missing=0.05))


def assert_graph_agrees(model, features):
    graph = classifier_graph(model.to_tables(), features.shape[1]).loaded()
    np.testing.assert_allclose(
        graph(features=features)[0], model.predict_joint_log_proba(features), atol=1e-4
    )


@pytest.mark.parametrize("missing", [0, 0.3, 1])
@pytest.mark.parametrize("samples", [1, 200])
def test_graph_agrees_with_the_trainer(model, samples, missing):
    assert_graph_agrees(model, correlated_table(samples, seed=1, missing=missing)[0])


def test_values_on_and_beside_cuts_fall_in_the_same_bins(model):
    on_cuts = np.column_stack([np.resize(cuts, 8) for cuts in model.cuts_])
    beside = [np.nextafter(on_cuts, np.float32(limit)) for limit in (-np.inf, np.inf)]
    assert_graph_agrees(model, np.concatenate([on_cuts, *beside]))


def test_a_structure_too_dense_to_marginalise_is_refused():
    parents = [()] * 8 + list(itertools.combinations(range(8), 2))
    tables = [np.full((2, *[8] * len(own), 8), -np.log(8)) for own in parents]
    network = LookupNetwork([np.arange(7.0)] * len(parents), parents, np.log([0.5, 0.5]), tables)
    with pytest.raises(InputError, match="fewer parents"):
        classifier_graph(network.to_tables(), len(parents))
