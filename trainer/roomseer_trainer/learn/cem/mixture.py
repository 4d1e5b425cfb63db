"""A mixture for each class, fitted by EM and then by conditional EM. Classes are 0..C-1."""

from dataclasses import replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.mixtures import ClassMixtures, log_sum_and_shares
from roomseer_trainer.learn.cem.ascent import EM_TOLERANCE, Fit, has_settled
from roomseer_trainer.learn.cem.bound import ANNEALING, ConditionalLikelihood
from roomseer_trainer.learn.cem.family import Family
from roomseer_trainer.learn.numerics import clusters

MAX_ITERATIONS = 1500
_WARM_ITERATIONS = 15


def mixtures_by_em(
    family: Family, inputs: Array, classes: Array, components: int, seed: int = 0
) -> Fit[ClassMixtures]:
    """Maximum joint likelihood, from k-means within each class."""
    basis, shape = family.basis, (int(classes.max()) + 1, components)
    first = classes * components
    for own in (classes == each for each in np.unique(classes) if components > 1):
        first[own] += clusters(basis.linear_terms(inputs[own]), components, seed)[1]
    statistics, evidence = basis.statistics(inputs), _evidence(classes, *shape)
    shares, objectives = np.eye(evidence.shape[1])[first], []
    for _ in range(MAX_ITERATIONS):
        parameters = family.likeliest(statistics, shares)
        log_likelihoods, shares = log_sum_and_shares(statistics @ parameters + evidence)
        objectives.append(float(log_likelihoods.sum()))
        if converged := components == 1 or has_settled(objectives, EM_TOLERANCE * len(inputs)):
            break
    return Fit(ClassMixtures(**vars(basis), parameters=parameters.reshape(-1, *shape)), objectives, converged)


def mixtures_by_cem(
    start: ClassMixtures,
    inputs: Array,
    classes: Array,
    *,
    penalty: float,
    anneal: bool = True,
    over_relax: bool = True,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit[ClassMixtures]:
    """Maximum conditional likelihood. Only the differences between the classes' scores keep a meaning."""
    size, class_count, components = start.parameters.shape
    likelihood = ConditionalLikelihood(start.statistics(inputs), penalty, over_relax)
    evidence, parameters = _evidence(classes, class_count, components), start.parameters.reshape(size, -1)
    for temperature in ANNEALING if anneal and components > 1 else ():
        parameters = likelihood.maximise(parameters, evidence, _WARM_ITERATIONS, temperature).model
    fit = likelihood.maximise(parameters, evidence, max_iterations)
    return fit.of(replace(start, parameters=fit.model.reshape(start.parameters.shape)))


def _evidence(classes: Array, class_count: int, components: int) -> Array:
    return np.where(classes[:, None] == np.repeat(np.arange(class_count), components), 0.0, -np.inf)
