"""The starter's `expressions`: `neutral` and `smile`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.features import UNIT_COUNT, describe_face
from roomseer_edge.tasks.expressions.reader import NEUTRAL
from roomseer_export.fitted import FittedTask
from roomseer_trainer.examples import Example, by_file
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.discriminants import Discriminants
from roomseer_trainer.progress import with_progress
from roomseer_trainer.starter.portraits import degraded
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions.fitting import Sample, fit_expressions
from roomseer_trainer.tasks.expressions.inputs import WHOLE_FACE
from roomseer_trainer.tasks.expressions.sightings import FaceFinder, Footage

LONDON, GRID, FAIRFACE = "london-neutral-smiling/images", "grid-talking/s1", "fairface-40x40/faces.npz"

SMILE = "smile"
COPIES_PER_PORTRAIT = 32
TALKING_FPS = 10.0
SHRINKAGE = 1.5
"""More than usual, because the training faces are unlike those that a device will see."""
SELF_TRAINING_ROUNDS = 2
SURE_SCORE = 0.3
"""How far from the boundary, towards a target of 1, a face must score to join the next round."""
NEUTRAL_PERCENTILE = 99
"""An everyday face is a smile only if it scores above so many of the sitters' neutral ones."""

CARD = """\
Tells `smile` from `neutral`, which stands for any face that is not smiling, a talking one included.
It reports what is visible and infers no emotion. A face under about 25 pixels wide, or turned more
than 40 degrees, gets no expression. Faint smiles are often missed, and bared teeth can pass for a
smile. Accuracy has not been measured by age, gender or ethnic group.

Fitted on a part of FairFace (Karkkainen and Joo, "FairFace: Face Attribute Dataset for Balanced Race,
Gender, and Age", WACV 2021; CC BY 4.0), whose licence does not speak for the consent of the people
pictured. Its faces were model-labelled, by a rule that was chosen on GENKI-4K, and by a classifier
that was trained on:

- Three quarters of the sitters in a part of the Face Research Lab London Set (DeBruine and Jones,
  2017, doi:10.6084/m9.figshare.5047666; CC BY 4.0), as they are and synthetically turned, relit,
  shrunk and blurred. The sitters consented to use in studies and to illustrate research.
- Clips of talker s1 in the GRID corpus (Cooke, Barker, Cunningham and Shao, 2006), as `neutral`.
  Its licence, CC BY 4.0, is known only second-hand.

The landmarks come from Google's MediaPipe face mesh (Apache-2.0).
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    for name in (LONDON, GRID, FAIRFACE):
        if not (data / name).exists():
            raise InputError(data, f"holds no {name}", "Give the folder of public data sets")
    learner = make_classifier(options.model or "tan", seed=options.seed)
    finder, rng = FaceFinder(options.base), np.random.default_rng(options.seed)
    sitters = list(_roughened(finder, london_portraits(data, held_out=False), COPIES_PER_PORTRAIT, rng))
    talker = list(_roughened(finder, grid_clips(data, held_out=False), 1, rng))
    everyday, roughened = _fairface(finder, data, rng)
    teacher = _self_trained(sitters + talker, everyday)
    at_rest = np.stack([sample.features for sample in sitters if sample.label == NEUTRAL])
    smiles = _scores(teacher, everyday) > np.percentile(_scores(teacher, at_rest), NEUTRAL_PERCENTILE)
    samples = [
        Sample(features, SMILE if smiles[row] else NEUTRAL, f"fairface/{row}")
        for row, views in enumerate(zip(everyday, roughened, strict=True))
        for features in views
        if features is not None
    ]
    fitted = fit_expressions(samples, learner, [replace(WHOLE_FACE, shrinkage=SHRINKAGE)])
    # Smiles differ in breadth, so only a face at rest may teach a track its baseline.
    return replace(fitted, typical={NEUTRAL: fitted.typical[NEUTRAL]}).task(CARD)


def london_portraits(data: Path, held_out: bool) -> list[Example]:
    """Every fourth sitter is held out."""
    folder = data / LONDON
    subjects = sorted(path.name.removesuffix("_neutral.jpg") for path in folder.glob("*_neutral.jpg"))
    return [
        Example(folder / f"{subject}_{pose}.jpg", label, subject=subject)
        for number, subject in enumerate(subjects)
        if (number % 4 == 3) == held_out
        for pose, label in (("neutral", NEUTRAL), ("smiling", SMILE))
    ]


def grid_clips(data: Path, held_out: bool) -> list[Example]:
    """Talker s1's clips, of which every fourth is held out. The other talkers are never trained on."""
    paths = sorted((data / GRID).glob("*.mp4"))
    return [Example(path, NEUTRAL, subject="s1") for n, path in enumerate(paths) if (n % 4 == 3) == held_out]


def _roughened(
    finder: FaceFinder, examples: list[Example], copies: int, rng: np.random.Generator
) -> Iterator[Sample]:
    """Degraded copies of every face, and each portrait as it is."""
    sightings = (
        (own[sighting.span], sighting)
        for own in with_progress(by_file(examples), "Reading faces")
        for sighting in finder.sightings(Footage.of(own), TALKING_FPS)
    )
    for example, sighting in sightings:
        image, face = sighting.frame.image, sighting.face
        if face is None:
            continue
        views = [degraded(image, face.landmarks, rng) for _ in range(copies)]
        if example.is_picture:
            views.append((image, face.box_xywh))
        for features in _described(finder, views):
            yield Sample(features, str(example.label), example.group)


def _fairface(finder: FaceFinder, data: Path, rng: np.random.Generator) -> tuple[Array, list[Array | None]]:
    """The features of everyday faces, and of a degraded copy of each if that can still be read."""
    crops = np.load(data / FAIRFACE)["images"]
    whole_xywh = np.array([0, 0, *crops.shape[1:]])
    everyday, roughened = [], []
    for crop in with_progress(crops, "Reading FairFace"):
        image = cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR)
        face = finder.at(image, whole_xywh)
        if face and (features := describe_face(image, face.landmarks)) is not None:
            everyday.append(features)
            roughened.append(next(_described(finder, [degraded(image, face.landmarks, rng)]), None))
    return np.stack(everyday), roughened


def _described(finder: FaceFinder, views: Iterable[tuple[Array, Array]]) -> Iterator[Array]:
    for image, box_xywh in views:
        face = finder.at(image, box_xywh)
        if face and (features := describe_face(image, face.landmarks)) is not None:
            yield features


def _self_trained(labelled: list[Sample], unlabelled: Array) -> Discriminants:
    """A discriminant of smiles, which carries what the studio faces teach over to everyday ones."""
    features = np.stack([sample.features for sample in labelled])
    smiles = np.array([sample.label == SMILE for sample in labelled])
    teacher = Discriminants.fit(features[:, UNIT_COUNT:], smiles, SHRINKAGE)
    for _ in range(SELF_TRAINING_ROUNDS):
        scores = _scores(teacher, unlabelled)
        sure = np.abs(scores) >= SURE_SCORE
        known = np.concatenate([features, unlabelled[sure]])
        teacher = Discriminants.fit(known[:, UNIT_COUNT:], np.append(smiles, scores[sure] > 0), SHRINKAGE)
    return teacher


def _scores(teacher: Discriminants, features: Array) -> Array:
    return teacher(features[:, UNIT_COUNT:]).ravel()
