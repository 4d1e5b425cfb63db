"""Judging pictures with the detector that a device runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from roomseer_edge.bundle.networks import BLAZEFACE
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.faces.cascade import TASK
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.examples import Example
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.learn.active import most_worth_labelling
from roomseer_trainer.report import Doubt, HeldOut
from roomseer_trainer.report.classifiers import DOUBTS
from roomseer_trainer.tasks.faces.bootstrap import LABELS
from roomseer_trainer.tasks.faces.patches import TIGHT_CROP_PX
from roomseer_trainer.tasks.faces.pictures import Album

_MAX_REPORTED = 500
"""Of the pictures of each kind, so that a report takes seconds."""
_LEAST_DOUBT = 1e-12
_ONE_WINDOW_EVIDENCE = 5.0
"""A device's threshold suits a scan of whole frames. A patch has about e^5 times fewer places for a false
alarm, and at that threshold a good classifier of patches would seem to find hardly any face."""


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """BlazeFace makes up for much, so the part that training changes is also measured alone."""
    album = Album.read(data)
    figures = _figures(bundle, album)
    if bundle.has_graph(BLAZEFACE):
        figures["without_blazeface"] = _figures(unaided_bundle(FittedTask.from_bundle(bundle, TASK)), album)
    return figures | {"faces": len(album.faces), "others": len(album.others)}


def unaided_bundle(task: FittedTask) -> Bundle:
    return build_bundle("unaided", [task], networks={})


def _figures(bundle: Bundle, album: Album) -> dict[str, Any]:
    """A picture is right if the detector finds a face in it exactly when it is labelled as one."""
    counts = _for_each(_count, bundle, [*album.faces, *album.others])
    found, alarms = np.split(counts, [len(album.faces)])
    return {
        "accuracy": float(np.mean([*(found > 0), *(alarms == 0)])),
        "recall": float(np.mean(found > 0)) if album.faces else None,
        "false_alarms": int(alarms.sum()),
    }


def judge_held_out(bundle: Bundle, album: Album) -> HeldOut:
    faces, others = _spread(album.faces), _spread(album.others)
    method = (
        "Pictures of held-out subjects, each judged by its likeliest face, without BlazeFace. "
        "They trained no table, but they did set the thresholds."
    )
    truths = np.repeat(LABELS, [len(faces), len(others)]).tolist()
    scores = _log_scores(_for_each(_best_score, bundle, [*faces, *others]))
    return HeldOut(LABELS, truths, scores, method, [example.group for example in (*faces, *others)])


def worth_labelling(bundle: Bundle, unlabelled: Sequence[Example]) -> list[Doubt]:
    examples = _spread(unlabelled)
    if not examples:
        return []
    scores = _for_each(_best_score, bundle, examples)
    groups = np.array([example.group for example in examples])
    doubts = []
    for row in most_worth_labelling(_log_scores(scores), DOUBTS, groups):
        likeliest, runner_up = LABELS if scores[row] >= 0.5 else LABELS[::-1]
        doubts.append(Doubt(examples[row].origin, likeliest, max(scores[row], 1 - scores[row]), runner_up))
    return doubts


def _spread(examples: Sequence[Example]) -> Sequence[Example]:
    return examples[:: (len(examples) - 1) // _MAX_REPORTED + 1] if examples else []


def _for_each(measure: Callable[[Path, Models], Any], bundle: Bundle, examples: Sequence[Example]) -> Array:
    models = Models.of(bundle, [TASK, NETWORKS])
    return np.array(
        extract(measure, [(example.path.absolute(), models) for example in examples], "Detecting")
    )


def _count(path: Path, models: Models) -> int:
    return int(np.count_nonzero(_scores(path, models) >= 0.5))


def _best_score(path: Path, models: Models) -> Any:
    return _scores(path, models).max(initial=0)


def _scores(path: Path, models: Models) -> Array:
    image = read_picture(path)
    scores = models.shared(face_detector).detect(image, min_score=0).scores
    is_one_window = max(image.shape[:2]) < TIGHT_CROP_PX
    return np.asarray(expit(logit(scores) + _ONE_WINDOW_EVIDENCE)) if is_one_window else scores


def _log_scores(scores: Array) -> Array:
    """(pictures, 2), in the order of `LABELS`."""
    return np.column_stack([logit(scores.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)), np.zeros(len(scores))])
