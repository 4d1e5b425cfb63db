"""Baum-Welch against hmmlearn's, and memory over a day of ticks.

python -m benchmarks.hmm
"""

import time

import numpy as np
import psutil
from hmmlearn.hmm import GMMHMM, CategoricalHMM

from benchmarks.common import (
    command_line,
    report,
)
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.readings import TICKS_PER_S, Heard, Moment
from roomseer_edge.tasks.banks import TrailingBank, posteriors
from roomseer_edge.tasks.events.detector import EventDetector
from roomseer_trainer.learn.emissions import Categorical, GaussianMixtures
from roomseer_trainer.learn.hmm import HMM

ITERATIONS, STATES = 10, 4
RNG = np.random.default_rng(0)


def race(count: int, length: int, is_discrete: bool) -> str:
    """Both start from the same parameters."""
    start, *transitions = RNG.dirichlet(np.ones(STATES), STATES + 1)
    options = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": ""}
    if is_discrete:
        observations = RNG.integers(20, size=(count, length))
        emissions = Categorical(RNG.dirichlet(np.ones(20), STATES))
        peer = CategoricalHMM(STATES, **options)
        peer.emissionprob_ = emissions.probabilities
    else:
        observations, shape = RNG.normal(size=(count, length, 32)), (STATES, 4, 32)
        emissions = GaussianMixtures(np.ones(shape[:2]), RNG.normal(0, 0.3, shape), np.ones(shape))
        peer = GMMHMM(STATES, n_mix=4, **options)
        peer.weights_, peer.means_, peer.covars_ = emissions.counts / 4, emissions.means, emissions.variances
    peer.startprob_, peer.transmat_ = start, np.array(transitions)
    began_s = time.process_time()
    HMM(start, np.array(transitions), emissions).fit(
        list(observations), iterations=ITERATIONS, tolerance=-np.inf
    )
    ours_s = time.process_time() - began_s
    peer.fit(observations.reshape(count * length, -1), [length] * count)
    return f"{ours_s:.2f} s against hmmlearn's {time.process_time() - began_s - ours_s:.2f} s"


def day() -> str:
    """Simulated embeddings, drawn round the bank's own means, through the bank and every event's decoder."""
    bundle = Bundle.read(STARTER_PATH)
    bank, detector = TrailingBank(bundle.graph("sounds/bank")), EventDetector(bundle)
    classes, tables = bundle.task("sounds").settings["models"], bundle.tables("sounds")
    resident_mb, events = [], 0
    for block in range(24 * 360):
        mean = tables[f"bank/{RNG.integers(len(classes))}/means"][0, 0]
        vectors = RNG.normal(mean, 0.5, (10 * TICKS_PER_S, len(mean))).astype(np.float32)
        for tick, scores in enumerate(posteriors(bank.log_likelihoods(vectors)).tolist()):
            time_s = 10 * block + tick / TICKS_PER_S
            heard = Heard(time_s, dict(zip(classes, scores, strict=True)), -20, -20, vectors[tick], 0)
            events += len(detector.push(Moment(time_s, heard, None)))
        if block % 360 == 359:
            resident_mb.append(psutil.Process().memory_info().rss / 1e6)
    return f"{resident_mb[0]:.1f} MB after 1 hour, {resident_mb[-1]:.1f} MB after 24; {events // 2} events"


def main() -> None:
    command_line(__doc__).parse_args()
    report("A simulated day", day())
    for is_discrete, kind in ((False, "Gaussian mixtures"), (True, "Discrete")):
        for count, length in ((500, 40), (10, 2000)):
            report(f"{kind}, {count} sequences of {length}", race(count, length, is_discrete))


if __name__ == "__main__":
    main()
