"""Fit the cascade stage by stage, each on the mistakes of those before it, then set its threshold."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.faces.cascade import MIN_FACE_PX, TASK, Cascade, pyramid, surviving_windows
from roomseer_edge.faces.patterns import FEATURES, SITES_PYX, WINDOW, window_codes
from roomseer_export.fitted import FittedTask, Tables
from roomseer_export.tasks.faces import MEAN_FACE, face_graph
from roomseer_trainer.learn.boosting import Stage, TableCascade
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks.faces.patches import jittered_codes, mean_window
from roomseer_trainer.tasks.faces.scenes import SCENE_WH, Scenes

logger = logging.getLogger(__name__)

LABELS = ["face", "other"]
FALSE_ALARMS_PER_MEGAPIXEL = 0.15
_MIN_NEGATIVES = 100
_TAIL = 40
"""The strongest false alarms, to which the tail of their distribution is fitted."""


@dataclass(frozen=True)
class Material:
    faces: Array
    """Aligned patches."""
    scenes: Scenes
    other_patches: Sequence[Array] = ()
    """Face-free pictures that are too small to scan."""


@dataclass(frozen=True)
class Plan:
    stages: Sequence[tuple[Stage, int]]
    """Each with the number of scenes to search for its negatives."""
    windows: int
    """Of each class, for each stage."""
    calibration_scenes: int


def fit_cascade(training: Material, held_out: Material, plan: Plan, seed: int, card: str) -> FittedTask:
    rng = np.random.default_rng(seed)
    cascade, extras = TableCascade(), {MEAN_FACE: mean_window(training.faces)}
    negatives = np.empty((len(SITES_PYX), 0), np.uint8)
    for stage, scene_count in with_progress(plan.stages, "Fitting the cascade"):
        mined = _mine(_graph(cascade.parameters() | extras), training, scene_count, plan.windows, rng)
        negatives = cascade.survivors(np.hstack([mined, negatives]))[:, : 2 * plan.windows]
        logger.info(
            "%d tables: %d new negatives, %d in all", len(cascade.votes), mined.shape[1], negatives.shape[1]
        )
        if negatives.shape[1] < _MIN_NEGATIVES:
            break
        positives = cascade.survivors(jittered_codes(training.faces, plan.windows, rng))
        unseen = cascade.survivors(jittered_codes(held_out.faces, plan.windows // 4, rng))
        cascade = cascade.extended(stage, positives, negatives, unseen, rng)
    tables = cascade.parameters() | extras
    settings = calibrate(_graph(tables), held_out.scenes, plan.calibration_scenes, rng)
    return FittedTask(TASK, TaskEntry(labels=LABELS, features=FEATURES, settings=settings), tables, card)


def calibrate(graph: Graph, scenes: Scenes, count: int, rng: np.random.Generator) -> dict[str, float]:
    """The threshold for `FALSE_ALARMS_PER_MEGAPIXEL`, and the rise in strength that makes them e times rarer.

    So few false alarms are too few to count, so both come from an exponential tail fitted to the strongest.
    """
    cascade = Cascade(graph)
    found = [cascade.candidates(scenes.draw(rng), MIN_FACE_PX).scores for _ in range(count)]
    strengths = np.sort(np.concatenate([*found, [0.0]]))[-_TAIL - 1 :]
    base, tail = float(strengths[0]), strengths[1:]
    spread = max(float((tail - base).sum()) / max(len(tail), 1), 0.5)
    allowed = FALSE_ALARMS_PER_MEGAPIXEL * count * math.prod(SCENE_WH) / 1e6
    return {"threshold": base + spread * math.log(max(len(tail), 1) / allowed), "spread": spread}


def _graph(tables: Tables) -> Graph:
    return Graph(face_graph(tables).model.SerializeToString())


def _mine(graph: Graph, material: Material, scene_count: int, wanted: int, rng: np.random.Generator) -> Array:
    """The codes of face-free windows that pass the cascade so far, and of any small patches."""
    quota = math.ceil(2 * wanted / scene_count)  # no one scene may crowd out the others
    found = [_mine_scene(graph, material.scenes.draw(rng), quota, rng) for _ in range(scene_count)]
    if len(material.other_patches):
        found.insert(0, jittered_codes(np.array(material.other_patches), wanted, rng))
    return np.hstack(found)


def _mine_scene(graph: Graph, scene: Array, quota: int, rng: np.random.Generator) -> Array:
    levels = list(pyramid(scene, rng.uniform(MIN_FACE_PX, WINDOW)))
    passed = [surviving_windows(graph, level, level.grid_yx())[0] for level in levels]
    share = quota / max(sum(map(len, passed)), 1)
    kept = [corners_yx[rng.random(len(corners_yx)) < share] for corners_yx in passed]
    return np.hstack([window_codes(level.planes, yx) for level, yx in zip(levels, kept, strict=True)])
