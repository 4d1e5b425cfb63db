"""Fit the book's pixel network, as the last stage behind a short cascade."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.pixels import SIDE, window_pixels
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.tasks.faces.bootstrap import LABELS, mistaken_windows
from roomseer_trainer.tasks.faces.patches import jittered_sheets, whole_patch
from roomseer_trainer.tasks.faces.pictures import Source, Sources
from roomseer_trainer.tasks.faces.scenes import Backdrop, Scenes

PIXEL_NAMES = [f"row {row + 1}, column {column + 1}" for row, column in np.ndindex(SIDE, SIDE)]
_RECALL = 0.97
"""Of single windows. A face has many, so far fewer faces are lost."""
_WINDOWS_PER_SCENE = 40
_MAX_UNLABELLED_PER_LABELLED = 2


@dataclass(frozen=True)
class _Windows:
    pixels: Array
    groups: Array


def draw_samples(
    sources: Sources, unlabelled: Sequence[Source], cascade: Graph, count: int, rng: np.random.Generator
) -> Samples:
    """About `count` windows of each class. A large picture offers those that the cascade lets through."""
    small = [replace(other, grey=whole_patch(other.grey)) for other in sources.small_others]
    per_kind = count // 2 if small and sources.large_others else count
    faces = _jittered(sources.faces, count, rng)
    others = [_jittered(small, per_kind, rng), _mined(sources.large_others, cascade, per_kind, rng)]
    pixels = np.vstack([part.pixels for part in (faces, *others)])
    labels = np.repeat(LABELS, [len(faces.pixels), len(pixels) - len(faces.pixels)])
    groups = np.concatenate([part.groups for part in (faces, *others)])
    ratio = len(unlabelled) / (len(sources.faces) + len(small) + len(sources.large_others))
    spare = _jittered(unlabelled, round(len(pixels) * min(ratio, _MAX_UNLABELLED_PER_LABELLED)), rng)
    return Samples(pixels, labels, spare.pixels, groups, spare.groups)


def min_log_odds(model: Classifier, held_out: Sources, count: int, rng: np.random.Generator) -> float:
    """The stage's threshold, which nearly all the windows of held-out faces pass."""
    log_joint = model.predict_joint_log_proba(_jittered(held_out.faces, count, rng).pixels)
    return float(np.quantile(log_joint[:, 0] - log_joint[:, 1], 1 - _RECALL))


def _jittered(sources: Sequence[Source], count: int, rng: np.random.Generator) -> _Windows:
    chosen = _in_turn(sources, count, rng)
    sheets = jittered_sheets([source.grey for source in chosen], rng)
    return _stacked([window_pixels(*sheet) for sheet in sheets], [source.group for source in chosen])


def _mined(sources: Sequence[Source], cascade: Graph, count: int, rng: np.random.Generator) -> _Windows:
    pixels, groups = [], []
    for source in _in_turn(sources, math.ceil(count / _WINDOWS_PER_SCENE), rng):
        scene = Scenes([Backdrop(source.grey)]).draw(rng)
        for sheet, corners_yx in mistaken_windows(cascade, scene, _WINDOWS_PER_SCENE, rng):
            pixels.append(window_pixels(sheet.grey, corners_yx))
            groups += [source.group] * len(corners_yx)
    return _stacked(pixels, groups)


def _in_turn(sources: Sequence[Source], count: int, rng: np.random.Generator) -> list[Source]:
    """Each about as often as any other, or none if there are none."""
    return [sources[index] for index in islice(cycle(rng.permutation(len(sources)).tolist()), count)]


def _stacked(pixels: list[Array], groups: list[str]) -> _Windows:
    return _Windows(np.vstack([np.empty((0, SIDE**2), np.float32), *pixels]), np.array(groups, str))
