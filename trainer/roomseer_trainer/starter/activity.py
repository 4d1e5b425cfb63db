"""The starter's `activity`."""

from pathlib import Path

import numpy as np

from roomseer_export.fitted import FittedTask
from roomseer_trainer.starter.offices import office_scenes, training_office, with_each_person_detector
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.activity import fit_scenes
from roomseer_trainer.tasks.scenes import Scene

TAKES = 8
"""Of each activity, with each person detector."""

CARD = """
The upper layer of a layered HMM, fitted on composed scenes only, since no open recording is labelled with
these activities. People cut from GRID (Martin Cooke and colleagues; CC BY 4.0, known only second-hand) walk
into an empty frame of Intel's sample video (CC BY 4.0), while voices and sounds from the sets above follow
a script. It has learned that script: for instance, that a presenter moves about and hardly pauses, and that
a caller does neither.
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    return fit_scenes(training_scenes(data, options), options, CARD)


def training_scenes(data: Path, options: TrainOptions) -> list[Scene]:
    office, rng = training_office(data), np.random.default_rng(options.seed)
    return [
        by_activity
        for bundle in with_each_person_detector(options.base)
        for by_activity, _ in office_scenes(bundle, office, TAKES, rng)
    ]
