"""Samples whose pools are made up from the starter's own class models, and retraining on them."""

import numpy as np

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.samples.sample import Pool, Sample, Statistics, feature_space
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.retrain import retrain
from roomseer_trainer.retrain.memory import Memory

BASE = Bundle.read(STARTER_PATH)
SOUNDS = Memory.of(FittedTask.from_bundle(BASE, "sounds")).original
RATTLE = SOUNDS.centre("glass_break") + 2.5 * (np.arange(43) % 12 == 1) * (np.arange(43) > 23)
"""Nearer to glass than to any other class, but off to one side."""


def samples_round(centres, task="sounds", first=0, spread=0.3 * SOUNDS.spread, **fields):
    rng, samples = np.random.default_rng(first), []
    for number, centre in enumerate(centres, first):
        means = centre + rng.normal(0, spread, len(centre))
        pool = Pool(start_s=20 * number, count=10, means=means.tolist(), variances=[spread**2] * len(means))
        statistics = {task: Statistics(features=feature_space(BASE, task), pools=[pool])}
        origin = {
            "id": f"s-{number}",
            "device": "a",
            "time": "2020-01-01T12:00:00.000Z",
            "t": 20 * number + 1,
        }
        fields = {"reason": "taught", "bundle": BASE.version, **fields}
        samples.append(Sample(task=task, statistics=statistics, **origin | fields))
    return samples


def glass_alerts(centres, verdict, first=0, **fields):
    about = {"reason": "alert", "event": "glass_break", "thought": "glass_break"}
    return samples_round(centres, first=first, verdict=verdict, **about | fields)


def adapted(result, base=BASE, memory_folder=None):
    assert result.refusal is None
    for name, content in result.memories.items() if memory_folder else ():
        (memory_folder / name).write_bytes(content)
    return rebuild_bundle("new", base, result.tasks, replace=True)


def retrained(base, samples, folder):
    return adapted(retrain(base, samples, memory_folder=folder), base, folder)
