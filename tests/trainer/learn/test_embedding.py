import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from roomseer_export.graphs.embedding import embedding_graph
from roomseer_trainer.learn import embedding
from roomseer_trainer.learn.embedding import Embedding, discriminant_axes


def blobs(spreads):
    """Twelve kinds with unit variance, whose centres spread so far in each feature."""
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(12), 100)
    vectors = (rng.normal(size=(12, len(spreads))) * spreads)[kinds] + rng.normal(size=(1200, len(spreads)))
    return vectors.astype(np.float32), kinds.astype(str)


def fitted(vectors, kinds):
    return Embedding.fit(vectors, kinds, {kind: kind for kind in kinds})


def test_the_axes_are_those_of_linear_discriminant_analysis():
    vectors, kinds = blobs([4, 2, 1])
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(vectors, kinds).scalings_
    np.testing.assert_allclose(np.abs(discriminant_axes(vectors, kinds)), np.abs(expected), atol=0.01)


def test_an_axis_on_which_nothing_varies_comes_after_the_weakest_real_one():
    vectors, kinds = blobs([4, 1, 0.5])
    vectors = np.pad(vectors, [(0, 0), (0, 2)])
    assert (vectors @ discriminant_axes(vectors, kinds)[:, :3]).std(axis=0).min() > 0.9


def test_a_constant_feature_gets_no_weight():
    vectors, kinds = blobs([4, 2, 1])
    vectors[:, 1] = 3e-6
    assert not fitted(vectors, kinds).tables["first/weights"][1].any()


def test_units_that_never_fire_are_dropped(monkeypatch):
    fit_network = embedding._fit_network

    def with_dead_units(*arguments):
        network = fit_network(*arguments)
        network.intercepts_[1][:10] = -1e6
        return network

    monkeypatch.setattr(embedding, "_fit_network", with_dead_units)
    vectors, kinds = blobs([4, 2, 1])
    model = fitted(vectors, kinds)
    assert model.tables["second/biases"].min() > -1e6
    assert model.transform(vectors)[:, :11].std(axis=0).min() > 0.1


def test_borrowed_features_tell_apart_what_the_own_cannot_and_the_graph_agrees():
    vectors, kinds = blobs([0, 0, 0, *[3] * 20])
    narrow = fitted(vectors[:, :3], kinds)
    wide = narrow.widened(np.tile(vectors, (20, 1)), np.tile(kinds, 20))
    named = (
        np.unique(kinds)[each[:, -12:].argmax(axis=1)]
        for each in (narrow.transform(vectors[:, :3]), wide.transform(vectors))
    )
    before, after = (np.mean(each == kinds) for each in named)
    assert before < 0.3 < 0.95 < after
    graph = embedding_graph(wide.tables).loaded()
    np.testing.assert_allclose(graph(vectors=vectors)[0], wide.transform(vectors), atol=1e-3)
