"""The six activities on composed scenes, a move to a new room, and one real conversation.

python -m benchmarks.activity DATA [--bundle FILE]
"""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.activity.recogniser import ActivityRecogniser
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.office import Office
from roomseer_trainer.starter.activity import training_scenes
from roomseer_trainer.starter.offices import held_out_office, office_scenes
from roomseer_trainer.tasks import TrainOptions, activity, presence
from roomseer_trainer.tasks.scenes import Scene, perceive


@dataclass(frozen=True)
class Screen:
    """A screen that plays video all day, whose movement the foreground takes for a person."""

    def draw(self, image: Array, time_s: float) -> None:
        pixels = np.random.default_rng(round(10 * time_s)).integers(0, 256, (4, 3, 3), np.uint8)
        image[2:40, 145:175] = cv2.resize(pixels, (30, 38))


def accuracy(bundle: Bundle, scenes: list[Scene]) -> str:
    figures = activity.score_scenes(bundle, scenes)
    worst = min(figures["recall"], key=figures["recall"].get)
    minutes, recall = figures["examples"] / 600, figures["recall"][worst]
    return f"{figures['accuracy']:.1%} of {minutes:.0f} minutes (worst: {worst}, {recall:.0%})"


def conversation(data: Path, bundle: Bundle) -> str:
    senses = Senses(bundle, ["faces", "presence", "sounds"], True, True)
    recogniser = ActivityRecogniser(bundle)
    answers = [
        recogniser.push(moment) for moment in perceive(senses, Recording(data / "avdiar-clip/seq21.mp4"))
    ]
    return f"{answers.count('face_to_face') / len(answers):.1%} of the clip"


def labelled(bundle: Bundle, office: Office, takes: int, seed: int, by_presence: bool = False) -> list[Scene]:
    return [pair[by_presence] for pair in office_scenes(bundle, office, takes, np.random.default_rng(seed))]


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    report("Real conversation, face_to_face", conversation(data, bundle))

    office, training = held_out_office(data), training_scenes(data, TrainOptions(bundle))
    bundles = {"distributional": bundle}
    for model in ("max-belief", "single-layer"):
        fitted = activity.fit_scenes(training, TrainOptions(bundle, model), "")
        bundles[model] = rebuild_bundle(model, bundle, [fitted], replace=True)
    test = labelled(bundle, office, takes=6, seed=1)
    for model, each in bundles.items():
        report(f"Composed, {model}", accuracy(each, test))

    new_room = replace(office, furniture=[Screen()])
    moved = labelled(bundle, new_room, takes=3, seed=2)
    for model in ("distributional", "single-layer"):
        report(f"Composed, a room with a screen, {model} as it is", accuracy(bundles[model], moved))
    lower = presence.fit_scenes(
        labelled(bundle, new_room, takes=1, seed=3, by_presence=True), TrainOptions(bundle), ""
    )
    adapted = rebuild_bundle("adapted", bundle, [lower])
    report(
        "The same, only `presence` retrained, on 4 minutes",
        accuracy(adapted, labelled(adapted, new_room, takes=3, seed=2)),
    )


if __name__ == "__main__":
    main()
