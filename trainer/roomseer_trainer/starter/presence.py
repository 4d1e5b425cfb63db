"""The starter's `presence`."""

from pathlib import Path

import numpy as np

from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.presence.classifier import ONE_ACTIVE, ONE_STILL, SEVERAL
from roomseer_export.fitted import FittedTask
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.offices import office_scenes, training_office, with_each_person_detector
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.presence import fit_scenes
from roomseer_trainer.tasks.scenes import Scene, perceive

REAL_CLIPS = {
    ONE_STILL: [
        "gmdcsa24-falls/s2_adl_23.mp4",
        "gmdcsa24-falls/s3_adl_15.mp4",
        "gmdcsa24-falls/s3_adl_20.mp4",
        "grid-talking/s1/bb*.mp4",
    ],
    ONE_ACTIVE: [
        "gmdcsa24-falls/s1_adl_1[06].mp4",
        "gmdcsa24-falls/s3_adl_07.mp4",
        "gmdcsa24-falls/s3_adl_19.mp4",
        "intel-sample-videos/asl-*.mp4",
    ],
    SEVERAL: ["intel-indoor/face-*.mp4", "intel-indoor/head-*.mp4", "intel-indoor/classroom.mp4"],
}

CARD = """
Gaussian HMMs on a head count by tracking and on the densities of motion, foreground, skin and faces. They
were fitted on composed scenes (see `activity`), and on clips of GMDCSA24 (Ekram Alam and colleagues, MIT),
GRID and Intel's samples (CC BY 4.0), whose classes are model-labelled. Each was seen twice: with Megvii's
YOLOX-Nano (Apache-2.0), and by the foreground alone.
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    office, rng, scenes = training_office(data), np.random.default_rng(options.seed), []
    for bundle in with_each_person_detector(options.base):
        scenes += [
            by_presence for _, by_presence in office_scenes(bundle, office, 3, rng, tasks=["presence"])
        ]
        for label, patterns in REAL_CLIPS.items():
            for path in sorted(path for pattern in patterns for path in data.glob(pattern)):
                senses = Senses(bundle, ["faces"], has_video=True, has_sound=False)
                moments = perceive(senses, Recording(path).frames())
                scenes.append(Scene(moments, [Span(label, 0, moments[-1].time_s)], path.name))
    return fit_scenes(scenes, options, CARD, trust_tracker=True)
