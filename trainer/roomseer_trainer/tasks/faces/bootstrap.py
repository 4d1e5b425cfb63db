"""Fit the cascade stage by stage, each on the mistakes of those before it, then set its threshold."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.cascade import FEATURES_WITH_PIXELS, MIN_FACE_PX, TASK, Cascade
from roomseer_edge.tasks.faces.patterns import FEATURES, SITES_PYX, WINDOW, window_codes
from roomseer_edge.tasks.faces.pyramid import Sheet, pyramid
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask, Tables, under
from roomseer_export.tasks.faces import MEAN_FACE, PIXEL_NETWORK, face_graph
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.boosting import Stage, TableCascade
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks.faces.first_stage import relearned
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
    """The faces and face-free scenes that a cascade is trained on."""

    faces: Array
    """Aligned patches."""
    scenes: Scenes
    other_patches: Sequence[Array] = ()
    """Face-free pictures that are too small to scan."""


@dataclass(frozen=True)
class Plan:
    """The stages of a cascade to train, and how much data each gets."""

    stages: Sequence[tuple[Stage, int]]
    """Each with the number of scenes to search for its negatives."""
    windows: int
    """Of each class, for each stage."""
    calibration_scenes: int
    first_stage: Classifier | None = None
    """A linear learner that sets the first stage's votes anew, on the sites that boosting chose."""


def fit_cascade(training: Material, held_out: Material, plan: Plan, seed: int, card: str) -> FittedTask:
    rng = np.random.default_rng(seed)
    return calibrated_task(fit_stages(training, held_out, plan, rng), {}, held_out.scenes, plan, rng, card)


def fit_stages(training: Material, held_out: Material, plan: Plan, rng: np.random.Generator) -> Tables:
    cascade, extras = TableCascade(), {MEAN_FACE: mean_window(training.faces)}
    negatives = np.empty((len(SITES_PYX), 0), np.uint8)
    for stage, scene_count in with_progress(plan.stages, "Fitting the cascade"):
        mined = _mine(cascade_of(cascade.parameters() | extras), training, scene_count, plan.windows, rng)
        negatives = cascade.survivors(np.hstack([mined, negatives]))[:, : 2 * plan.windows]
        logger.debug("%d tables let %d negatives through", len(cascade.votes), negatives.shape[1])
        if negatives.shape[1] < _MIN_NEGATIVES:
            break
        positives = cascade.survivors(jittered_codes(training.faces, plan.windows, rng))
        unseen = cascade.survivors(jittered_codes(held_out.faces, plan.windows // 4, rng))
        cascade = cascade.extended(stage, positives, negatives, unseen, rng)
        if plan.first_stage and len(cascade.stage_ends) == 1:
            cascade = relearned(cascade, plan.first_stage, positives, negatives, unseen, stage.recall)
    return cascade.parameters() | extras


def calibrated_task(
    tables: Tables,
    settings: dict[str, float],
    scenes: Scenes,
    plan: Plan,
    rng: np.random.Generator,
    card: str,
) -> FittedTask:
    """The finished task, with a threshold that is set on held-out scenes by the code that a device runs."""

    def task(calibration: dict[str, float]) -> FittedTask:
        features = FEATURES_WITH_PIXELS if under(PIXEL_NETWORK, tables) else FEATURES
        entry = TaskEntry(labels=LABELS, features=features, settings=settings | calibration)
        return FittedTask(TASK, entry, tables, card)

    raw = Cascade.from_bundle(build_bundle("raw", [task({"threshold": 0.0, "spread": 1.0})], {}))
    return task(calibrate(raw, scenes, plan.calibration_scenes, rng))


def calibrate(raw: Cascade, scenes: Scenes, count: int, rng: np.random.Generator) -> dict[str, float]:
    """The threshold for `FALSE_ALARMS_PER_MEGAPIXEL`, and the rise in strength that makes them e times rarer.

    So few false alarms are too few to count, so both come from an exponential tail fitted to the strongest.
    """
    found = [raw.candidates(scenes.draw(rng), MIN_FACE_PX).scores for _ in range(count)]
    strengths = np.sort(np.concatenate([*found, [0.0]]))[-_TAIL - 1 :]
    base, tail = float(strengths[0]), strengths[1:]
    spread = max(float((tail - base).sum()) / max(len(tail), 1), 0.5)
    allowed = FALSE_ALARMS_PER_MEGAPIXEL * count * math.prod(SCENE_WH) / 1e6
    return {"threshold": base + spread * math.log(max(len(tail), 1) / allowed), "spread": spread}


def cascade_of(tables: Tables) -> Graph:
    return face_graph(tables).loaded()


def _mine(graph: Graph, material: Material, scene_count: int, wanted: int, rng: np.random.Generator) -> Array:
    """The codes of face-free windows that pass the cascade so far, and of any small patches."""
    quota = math.ceil(2 * wanted / scene_count)  # no one scene may crowd out the others
    found = [_mine_scene(graph, material.scenes.draw(rng), quota, rng) for _ in range(scene_count)]
    if len(material.other_patches):
        found.insert(0, jittered_codes(np.array(material.other_patches), wanted, rng))
    return np.hstack(found)


def _mine_scene(graph: Graph, scene: Array, quota: int, rng: np.random.Generator) -> Array:
    return np.hstack(
        [window_codes(sheet.planes, yx) for sheet, yx in mistaken_windows(graph, scene, quota, rng)]
    )


def mistaken_windows(
    graph: Graph, scene: Array, quota: int, rng: np.random.Generator
) -> list[tuple[Sheet, Array]]:
    """By sheet, the corners of at most about `quota` windows of a face-free scene that pass the cascade."""
    sheets = list(pyramid(scene, rng.uniform(MIN_FACE_PX, WINDOW)))
    passed = [sheet.yx(graph(planes=sheet.planes, corners=sheet.grid())[0]) for sheet in sheets]
    share = quota / max(sum(map(len, passed)), 1)
    kept = [corners_yx[rng.random(len(corners_yx)) < share] for corners_yx in passed]
    return list(zip(sheets, kept, strict=True))
