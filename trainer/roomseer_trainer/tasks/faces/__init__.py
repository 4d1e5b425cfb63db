"""`faces`: crops of faces and face-free pictures in, a cascade out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.faces.detector import FaceDetector
from roomseer_edge.sources.pictures import read_picture
from roomseer_export.fitted import FittedTask
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.learn.boosting import Stage
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.faces.bootstrap import FALSE_ALARMS_PER_MEGAPIXEL, Material, Plan, fit_cascade
from roomseer_trainer.tasks.faces.patches import TIGHT_CROP_PX, Aligner, whole_patch
from roomseer_trainer.tasks.faces.scenes import Backdrop, Scenes, collages, shrink

FACE_CLASSES = ("face", "faces")
MIN_FACES, MIN_OTHERS = 20, 2
PLANS = {
    "boosted": Plan(
        stages=[
            (Stage(8, candidates=400, recall=0.99, learning_rate=1.0), 20),
            (Stage(20, candidates=200, recall=0.99, learning_rate=0.8), 40),
            (Stage(50, candidates=60, recall=0.99), 200),
            (Stage(100, recall=0.99), 500),
            (Stage(200, recall=0.98), 800),
        ],
        windows=20_000,
        calibration_scenes=200,
    )
}
"""By the name that `--model` takes; the first is the default."""
_HELD_OUT_SHARE = 0.2
_LAYOUT = "Put faces in the class `face`, and face-free pictures in any other"


def train(data: Path, options: TrainOptions) -> FittedTask:
    plan = PLANS.get(options.model or next(iter(PLANS)))
    if plan is None:
        raise InputError(
            f"--model {options.model}", "is no model for `faces`", f"Choose {' or '.join(PLANS)}"
        )
    faces, others = _by_class(data)
    _check_enough(data, faces, MIN_FACES, "faces")
    _check_enough(data, others, MIN_OTHERS, "face-free pictures")
    for example in with_progress([*faces, *others], "Checking pictures"):
        read_picture(example.path)
    aligner = Aligner(options.base)
    parts = zip(_split(faces, options.seed), _split(others, options.seed), strict=True)
    training, held_out = (_material(aligner, *part) for part in parts)
    card = (
        f"A cascade of boosted tables, trained on {len(faces)} faces and {len(others)} face-free pictures "
        f"from `{data.resolve().name}`, with generated clutter. Its threshold allows "
        f"{FALSE_ALARMS_PER_MEGAPIXEL} false alarms per megapixel on held-out pictures."
    )
    return fit_cascade(training, held_out, plan, options.seed, card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """A picture is right if the detector finds a face in it exactly when it is labelled as one."""
    faces, others = _by_class(data)
    detector = FaceDetector(bundle)
    counts = [
        len(detector.detect(read_picture(each.path)))
        for each in with_progress([*faces, *others], "Detecting")
    ]
    found, alarms = np.split(np.array(counts), [len(faces)])
    return {
        "accuracy": float(np.mean([*(found > 0), *(alarms == 0)])),
        "recall": float(np.mean(found > 0)) if faces else None,
        "false_alarms": int(alarms.sum()),
        "faces": len(faces),
        "others": len(others),
    }


def _by_class(data: Path) -> tuple[list[Example], list[Example]]:
    examples = [example for example in read_examples(data) if example.label]
    for example in examples:
        if not example.is_picture:
            raise InputError(
                example.origin, "is not a picture", "`faces` takes still pictures, such as JPEG or PNG"
            )
    faces = [example for example in examples if example.label in FACE_CLASSES]
    return faces, [example for example in examples if example.label not in FACE_CLASSES]


def _check_enough(data: Path, examples: Sequence[Example], minimum: int, kind: str) -> None:
    if not examples:
        raise InputError(data, f"holds no {kind}", _LAYOUT)
    if len(examples) < minimum:
        raise InputError(data, f"holds too few {kind} ({len(examples)})", f"Give at least {minimum}")
    if len({example.group for example in examples}) < 2:
        raise InputError(
            data, f"all its {kind} are of one subject", "Add another, so that one can be held out"
        )


def _split(examples: Sequence[Example], seed: int) -> list[list[Example]]:
    splitter = GroupShuffleSplit(1, test_size=_HELD_OUT_SHARE, random_state=seed)
    parts = next(splitter.split(examples, groups=[example.group for example in examples]))
    return [[examples[index] for index in part] for part in parts]


def _material(aligner: Aligner, faces: Sequence[Example], others: Sequence[Example]) -> Material:
    patches = [aligner.patch(read_picture(face.path)) for face in with_progress(faces, "Aligning faces")]
    greys = [shrink(cv2.cvtColor(read_picture(other.path), cv2.COLOR_BGR2GRAY)) for other in others]
    small = [grey for grey in greys if min(grey.shape) < TIGHT_CROP_PX]
    backdrops = [Backdrop(grey) for grey in greys if min(grey.shape) >= TIGHT_CROP_PX]
    return Material(
        np.array(patches), Scenes(backdrops + collages(small)), [whole_patch(grey) for grey in small]
    )
