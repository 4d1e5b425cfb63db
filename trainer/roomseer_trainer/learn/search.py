"""Stochastic structure search: Metropolis-Hastings over structures, led by their error (Box 7.6)."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.em import BinnedRows, SemiSupervised
from roomseer_trainer.learn.held_out_error import HeldOutError, deal_folds
from roomseer_trainer.learn.moves import Change, Neighbourhood
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import (
    MAX_TABLE_CELLS,
    Parents,
    Structure,
    conditional_mutual_information,
    is_affordable,
    likeliest_neighbours,
    maximum_spanning_tree,
    table_cells,
)
from roomseer_trainer.parallel import in_parallel

VC_ETA = 0.05
TRIES_PER_MOVE = 15
"""Among few features there is little to search, so the iterations are capped by the number of moves."""


@dataclass(frozen=True)
class _State:
    structure: Structure
    scorer: HeldOutError
    terms: list[Array]
    """Each family's share of `log_joint`, so that a move refits only those that it changes."""
    parameters: list[float]
    """Each family's count of those that the VC penalty charges for."""
    log_joint: Array
    error: float
    """With the VC penalty."""


@dataclass(eq=False, repr=False, kw_only=True)
class StochasticStructureSearch(SemiSupervised):
    """A Bayesian network whose structure is found by simulated annealing on held-out error.

    It starts from the better of naive Bayes and TAN, and keeps the best structure that it meets. Unlabelled
    rows count by their expected memberships. Updating those changes every family, so an E step is proposed
    only now and then, and kept if it lowers the error.
    """

    name = "sss"

    chains: int = 1
    """Independent searches from the same start. The first is the same however many there are."""
    iterations: int = 1000
    temperatures: tuple[float, float] = (3e-3, 1e-4)
    """At the first iteration and the last."""
    neighbours: int = 10
    """A feature may be joined to this many others: those that say most about it."""
    vc_weight: float = 0.3
    """The c of equation 7.16."""
    vc_per_parameter: float = 0.01
    """Small, since the error is already a held-out one."""
    e_step_every: int = 50

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        """Refitting keeps what the search found."""
        return self.structure_

    def _fit(self, samples: Samples) -> None:
        rows, rng = self._binned(samples), np.random.default_rng(self.seed)
        folds = deal_folds(len(rows.known), samples.groups, rng)
        information = conditional_mutual_information(rows.labelled_bins, self.sizes_, rows.known)
        scorer = HeldOutError(self, rows.labelled_bins, rows.known, folds)
        starts, tree = [[Parents()] * len(information)], maximum_spanning_tree(information)
        if is_affordable(tree, self.sizes_):
            starts.append(tree)
        state = min((self._state(start, scorer) for start in starts), key=lambda state: state.error)
        if len(rows.repeats):
            state = self._after_e_step(state, rows)
        allowed = likeliest_neighbours(information, self.neighbours)
        rngs = [rng, *(np.random.default_rng([self.seed, chain]) for chain in range(1, self.chains))]
        found = in_parallel(self._anneal, [(state, rows, allowed, own) for own in rngs])
        best = min(found, key=lambda state: state.error)
        self.fit_bins(best.scorer.bins, best.scorer.memberships, best.structure)

    def _anneal(self, state: _State, rows: BinnedRows, allowed: Array, rng: np.random.Generator) -> _State:
        best, moves = state, Neighbourhood.of(state.structure, allowed)
        iterations = min(self.iterations, TRIES_PER_MOVE * len(moves))
        for iteration, temperature in enumerate(np.geomspace(*self.temperatures, iterations), 1):
            if len(rows.repeats) and iteration % self.e_step_every == 0:
                state = min(state, self._after_e_step(state, rows), key=lambda state: state.error)
            change = moves[int(rng.integers(len(moves)))]
            if proposal := self._moved(state, change):
                luck, chance = rng.random(), partial(acceptance, state.error, proposal.error, len(moves))
                # A structure has at least a move for each feature. Most fail even on that count.
                if luck < chance(len(allowed), temperature):
                    new_moves = moves.after(change)
                    is_lucky = luck < chance(len(new_moves), temperature)
                    if is_lucky and self._is_affordable(proposal, state, change):
                        state, moves = proposal, new_moves
            best = min(best, state, key=lambda state: state.error)
        return best

    def _is_affordable(self, proposal: _State, state: _State, change: Change) -> bool:
        """The check is slow, and the class's own edges have no bearing on it."""
        has_same_edges = all(new.features == state.structure[each].features for each, new in change.items())
        return has_same_edges or is_affordable(proposal.structure, self.sizes_)

    def _moved(self, state: _State, change: Change) -> _State | None:
        """None if a table would be too large, or the VC bound void."""
        if max(table_cells(*family, self.sizes_) for family in change.items()) > MAX_TABLE_CELLS:
            return None
        structure, terms, parameters = list(state.structure), list(state.terms), list(state.parameters)
        log_joint = state.log_joint
        for feature, parents in change.items():
            structure[feature], terms[feature] = parents, state.scorer.term(feature, parents)
            parameters[feature] = self._parameters(feature, parents)
            log_joint = log_joint + terms[feature] - state.terms[feature]
        error = self._penalised(sum(parameters), state.scorer, log_joint)
        return (
            _State(structure, state.scorer, terms, parameters, log_joint, error) if error < math.inf else None
        )

    def _after_e_step(self, state: _State, rows: BinnedRows) -> _State:
        model = copy(self)  # chains may share this learner
        model.fit_bins(state.scorer.bins, state.scorer.memberships, state.structure)
        memberships, _ = rows.expect(model)
        return self._state(state.structure, replace(state.scorer, bins=rows.bins, memberships=memberships))

    def _state(self, structure: Structure, scorer: HeldOutError) -> _State:
        terms = [scorer.term(feature, parents) for feature, parents in enumerate(structure)]
        log_joint = sum(terms, scorer.log_prior())
        parameters = [self._parameters(feature, parents) for feature, parents in enumerate(structure)]
        error = self._penalised(sum(parameters), scorer, log_joint)
        return _State(structure, scorer, terms, parameters, log_joint, error)

    def _parameters(self, feature: int, parents: Parents) -> float:
        """The family's free parameters for each class, if it is in the class's Markov blanket."""
        return parents.has_class * table_cells(feature, parents, self.sizes_) * (1 - 1 / self.sizes_[feature])

    def _penalised(self, parameters: float, scorer: HeldOutError, log_joint: Array) -> float:
        """error / (1 - c sqrt((h (log(2n / h) + 1) - log(eta / 4)) / n)), equation 7.16.

        h is in proportion to the `parameters`; past 2n the bound stays flat.
        One mistake is added, or else a structure without any would leave the penalty nothing to multiply.
        """
        n = len(scorer.folds)
        h = min(self.vc_per_parameter * len(self.classes_) * (parameters + 1), 2 * n)
        room = 1 - self.vc_weight * math.sqrt((h * (math.log(2 * n / h) + 1) - math.log(VC_ETA / 4)) / n)
        return (scorer.from_log_joint(log_joint) + 1 / n) / room if room > 0 else math.inf


def acceptance(error: float, new_error: float, moves: int, new_moves: int, temperature: float) -> float:
    """min(1, (error / new error)^(1 / T) N / N_new), where N counts a structure's moves (equation 7.14)."""
    return math.exp(min(0, math.log(error / new_error) / temperature + math.log(moves / new_moves)))
