"""HMM, IOMM and DDIOMM side by side, on audio alone, video alone and both.

python -m benchmarks.events DATA [--bundle FILE]
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.actors import OFF_STAGE_X, WALK_S, Part
from roomseer_trainer.compose.camera import film
from roomseer_trainer.compose.office import Office
from roomseer_trainer.compose.rooms import amplitude, pick
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.events import FALL_S, fall_scenes
from roomseer_trainer.starter.offices import held_out_office, training_office
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events import fit_scenes
from roomseer_trainer.tasks.events.scoring import score_scenes
from roomseer_trainer.tasks.scenes import Scene, perceive

MODELS = ("hmm", "iomm", "ddiomm")
SENSES = {"audio": {"seen": None}, "video": {"heard": None}, "fused": {}}
SCENE_S, ENTRY_S = 9, 2.0
Split = tuple[Sequence[Scene], Sequence[Scene]]


def entries(bundle: Bundle, office: Office, count: int, seed: int) -> Iterator[Scene]:
    """`entry` is somebody walking in as a door slams. Half the scenes have only the door or the person."""
    rng = np.random.default_rng(seed)
    doors = [clip.samples for clip in office.clips if clip.label == "door_slam"]
    for index in range(count):
        has_door, has_person = index % 4 != 2, index % 4 != 3
        onset_s, side = rng.uniform(3, 5), rng.integers(2)
        times_s = [onset_s - 0.5, onset_s - 0.5 + WALK_S]
        part = Part(
            office.actors[rng.integers(len(office.actors))],
            times_s,
            [OFF_STAGE_X[side], 0.5],
            rng.uniform(0.6, 0.9),
        )
        track = office.rooms.background(SCENE_S * SAMPLE_RATE_HZ, rng)
        door = office.rooms.play(pick(doors, rng), rng) * amplitude(rng.uniform(20, 40)) * has_door
        track[int((onset_s + rng.uniform(0, 0.4)) * SAMPLE_RATE_HZ) :][: len(door)] += door
        sounds = [
            Sound(second, block * amplitude(-55)) for second, block in enumerate(np.split(track, SCENE_S))
        ]
        chunks = heapq.merge(
            film(office.picture, [part] * has_person, SCENE_S, rng), sounds, key=lambda chunk: chunk.time_s
        )
        spans = [Span("entry", onset_s, onset_s + ENTRY_S)] * (has_door and has_person)
        yield Scene(perceive(Senses(bundle, ["presence", "sounds"], True, True), chunks), spans)


def compare(name: str, bundle: Bundle, splits: Sequence[Split]) -> None:
    for sense, dropped in SENSES.items():
        deprived = [[_without(scenes, dropped) for scenes in split] for split in splits]
        report(
            f"{name}, {sense}", "; ".join(f"{model} {_errors(bundle, model, deprived)}" for model in MODELS)
        )


def _without(scenes: Sequence[Scene], dropped: dict[str, None]) -> list[Scene]:
    return [
        replace(scene, moments=[replace(moment, **dropped) for moment in scene.moments]) for scene in scenes
    ]


def _errors(bundle: Bundle, model: str, splits: Sequence[Split]) -> str:
    tally, errors, hours = Counter(), [], []
    for training, test in splits:
        try:
            fitted = fit_scenes(training, TrainOptions(bundle, model), "")
        except InputError:
            return "finds no cue"
        figures = score_scenes(rebuild_bundle(model, bundle, [fitted], replace=True), test)
        tally.update(*figures["events"].values())
        errors.append(figures["frame_error"])
        hours.append(figures["hours"])
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in ("found", "missed", "false"))
    return f"{np.average(errors, weights=hours):.1%} ({counts})"


def unseen_falls(data: Path, bundle: Bundle) -> str:
    """UR Fall's clips are short, so a fall can come before occupancy is known."""
    scenes = []
    for row in read_records(data / "ur-fall/events.csv"):
        if row["label"] == "falling":
            moments = perceive(
                Senses(bundle, ["presence"], True, False), Recording(data / "ur-fall" / row["file"])
            )
            scenes.append(
                Scene(moments, [Span("fall", float(row["start_s"]), float(row["start_s"]) + FALL_S)])
            )
    return str(score_scenes(bundle, scenes)["events"]["fall"])


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    report("The starter's `fall` on UR Fall", unseen_falls(data, bundle))
    falls = fall_scenes(bundle, data, with_sound=True)
    people = sorted({scene.group for scene in falls})
    by_person = [
        (
            [scene for scene in falls if scene.group != person],
            [scene for scene in falls if scene.group == person],
        )
        for person in people
    ]
    compare("Frame error, real falls, one person left out", bundle, by_person)
    composed = (
        list(entries(bundle, training_office(data), 60, seed=0)),
        list(entries(bundle, held_out_office(data), 60, seed=1)),
    )
    compare("Frame error, composed entries", bundle, [composed])


if __name__ == "__main__":
    main()
