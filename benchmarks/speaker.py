"""Who is speaking: HMM and MMIHMM side by side.

python -m benchmarks.speaker DATA [--bundle FILE]
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, report
from roomseer_edge.audio.classes import SPEECH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.readings import Moment
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.vision.detections import coincide
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.starter.speaker import timed_clips, training_scenes, versions
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.scenes import Scene, perceive
from roomseer_trainer.tasks.speaker import MODELS, NOT_SPEAKING, SPEAKING, fit_scenes, score_scenes


def grid_scenes(data: Path, bundle: Bundle) -> list[Scene]:
    """Held-out clips: as they are, silent, and dubbed with held-out voices."""
    rng = np.random.default_rng(0)
    voices = [clip.samples for clip in load_library(data).test if clip.label == SPEECH]
    clips = timed_clips(data, held_out=True).items()
    return [
        scene
        for path, talk in clips
        for scene in versions(bundle, path, Recording(path).frames(), talk, voices, rng)
    ]


def avdiar(data: Path, bundle: Bundle) -> tuple[list[Scene], Callable[[Moment], int]]:
    """The clip, and which track lies on the box of the one person who is labelled."""
    table = read_records(data / "avdiar-clip/speaking.csv")
    times_s = np.array([float(row["time_s"]) for row in table])

    def row_at(time_s: float) -> dict[str, str]:
        return table[np.abs(times_s - time_s).argmin()]

    def labelled_face(moment: Moment) -> int:
        x1, y1, x2, y2 = (float(row_at(moment.time_s)[name]) for name in ("x1", "y1", "x2", "y2"))
        box = np.array([[x1, y1, x2 - x1, y2 - y1]])
        return next(
            (track.id for track in moment.seen.tracks if coincide(box, track.box_xywh[None]).item()), -1
        )

    senses = Senses(bundle, ["faces", "sounds", "speaker"], True, True)
    spans = [
        Span(SPEAKING if row_at(time_s)["speaking"] == "1" else NOT_SPEAKING, time_s, time_s + 0.1)
        for time_s in np.arange(times_s[0], times_s[-1], 0.1)
    ]
    return [Scene(perceive(senses, Recording(data / "avdiar-clip/seq21.mp4")), spans)], labelled_face


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    tests = {"GRID": (grid_scenes(data, bundle),), "AVDIAR": avdiar(data, bundle)}
    training = training_scenes(data, TrainOptions(bundle))
    for model in MODELS:
        fitted = fit_scenes(training, TrainOptions(bundle, model), "")
        each = rebuild_bundle(model, bundle, [fitted])
        figures = (
            f"{name} {score_scenes(each, *test)['balanced_accuracy']:.1%}" for name, test in tests.items()
        )
        report(f"Balanced accuracy, {model} (alpha {fitted.entry.settings['alpha']})", ", ".join(figures))


if __name__ == "__main__":
    main()
