"""The starter's `speaker`: real talking faces, with their own sound, with none, and with another's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.audio.classes import SPEECH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.tasks.speaker.mouths import mouths_in
from roomseer_export.fitted import FittedTask
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, at_unit_peak, excerpt, pick
from roomseer_trainer.progress import with_progress
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.scenes import Scene, perceive
from roomseer_trainer.tasks.speaker import NOT_SPEAKING, SPEAKING, fit_scenes

CLIP_S = 3.0
_VIEWS_PER_TURN = 3
"""As many as each clip is watched in, so that a turn belongs to one group."""
SILENT_MOVERS = (
    "intel-sample-videos/head-*.mp4",
    "intel-sample-videos/face-*.mp4",
    "intel-sample-videos/asl-*.mp4",
)

CARD = """
It was fitted on one GRID talker (Martin Cooke and colleagues; CC BY 4.0, known only second-hand), shrunk
and shaken, with his own sound, with none, and dubbed with other voices, and on dubbed clips of Intel's
samples (CC BY 4.0).
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    return fit_scenes(training_scenes(data, options), options, CARD)


def training_scenes(data: Path, options: TrainOptions) -> list[Scene]:
    rng = np.random.default_rng(options.seed)
    voices = [clip.samples for clip in load_library(data).fitting if clip.label == SPEECH]
    scenes = []
    for path, talk in with_progress(timed_clips(data, held_out=False).items(), "Watching talkers"):
        for scale in (1.0, rng.uniform(0.35, 0.6), rng.uniform(0.22, 0.35)):
            frames = _roughened(Recording(path).frames(), scale, rng)
            scenes += versions(options.base, path, frames, talk, voices, rng)
    scenes += _long_turns(scenes)
    for path in sorted(path for pattern in SILENT_MOVERS for path in data.glob(pattern)):
        watched = _watch(options.base, Recording(path).frames())
        dubbed = _with_sound(options.base, watched, excerpt(pick(voices, rng), 1600 * len(watched), rng), rng)
        scenes.append(Scene(dubbed, [Span(NOT_SPEAKING, 0, watched[-1].time_s)], path.name))
    return [replace(scene, moments=[_without_pose(moment) for moment in scene.moments]) for scene in scenes]


def timed_clips(data: Path, held_out: bool) -> dict[Path, Span]:
    """When each clip's sentence is spoken. Every fourth clip of s1 is held out, and all other talkers."""
    folder = data / "grid-talking"
    words: dict[str, list[float]] = defaultdict(list)
    for row in read_records(folder / "words.csv"):
        if row["word"] not in ("sil", "sp"):
            words[row["file"]] += [float(row["start_s"]), float(row["end_s"])]
    names = sorted(words, key=lambda name: (not name.startswith("s1/"), name))
    chosen = [
        name
        for number, name in enumerate(names)
        if (number % 4 == 3 or not name.startswith("s1/")) == held_out
    ]
    return {folder / name: Span(SPEAKING, min(words[name]), max(words[name])) for name in chosen}


def versions(
    bundle: Bundle, path: Path, frames: Iterator[Frame], talk: Span, voices: Sequence[Array], rng: Rng
) -> list[Scene]:
    """A clip as it is, with its sound taken away, and dubbed with somebody else's speech."""
    watched, own = _watch(bundle, frames), read_samples(path)
    never = [Span(NOT_SPEAKING, 0, CLIP_S)]
    tracks = [
        (own, [Span(NOT_SPEAKING, 0, talk.start_s), talk, Span(NOT_SPEAKING, talk.end_s, CLIP_S)]),
        (np.zeros_like(own), never),
        (excerpt(pick(voices, rng), len(own), rng), never),
    ]
    return [Scene(_with_sound(bundle, watched, samples, rng), spans, path.name) for samples, spans in tracks]


def _long_turns(scenes: Sequence[Scene]) -> list[Scene]:
    """GRID's sentences are short. Joined without their pauses, they stand for somebody who talks on."""
    sentences = [(scene, span) for scene in scenes for span in scene.spans_of(SPEAKING)]
    turns = []
    for start in range(0, len(sentences), _VIEWS_PER_TURN):
        moments = [
            moment
            for scene, span in sentences[start : start + _VIEWS_PER_TURN]
            for moment in scene.moments[span.ticks(-0.3, 0.1)]
        ]
        turns.append(
            Scene(moments, [Span(SPEAKING, 0, len(moments) / TICKS_PER_S)], sentences[start][0].group)
        )
    return turns


def _without_pose(moment: Moment) -> Moment:
    """Every talker here faces the camera, and the model must not learn that a turned head is silent."""
    assert moment.seen
    mouths = {
        track_id: replace(mouth, frontal=1.0) for track_id, mouth in (mouths_in(moment.seen) or {}).items()
    }
    return replace(moment, seen=replace(moment.seen, readings={"speaker": mouths}))


def _watch(bundle: Bundle, frames: Iterator[Frame]) -> list[Moment]:
    return perceive(Senses(bundle, ["faces", "speaker"], has_video=True, has_sound=False), frames)


def _with_sound(bundle: Bundle, watched: Sequence[Moment], samples: Array, rng: Rng) -> list[Moment]:
    noise = Rooms().background(len(samples), rng) * amplitude(-rng.uniform(25, 50))
    sound = Sound(0.0, (at_unit_peak(samples) + noise) * amplitude(-20))
    heard = perceive(Senses(bundle, ["sounds"], has_video=False, has_sound=True), [sound])
    return [replace(moment, heard=other.heard) for moment, other in zip(watched, heard, strict=False)]


def _roughened(frames: Iterator[Frame], scale: float, rng: Rng) -> Iterator[Frame]:
    """As a room's camera would see the talker: smaller, swaying and grainy."""
    sway_px, phases, rates_hz = rng.uniform(0, 25) * scale, rng.uniform(0, 6, 3), rng.uniform(0.1, 0.6, 3)
    for frame in frames:
        small = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape[:2]
        across, down, tilt = np.sin(phases + 2 * np.pi * rates_hz * frame.time_s)
        motion = cv2.getRotationMatrix2D((width / 2, height), 0.2 * sway_px / scale * tilt, 1)
        motion[:, 2] += sway_px * np.array([across, down / 3])
        moved = cv2.warpAffine(small, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)
        yield Frame(frame.time_s, np.clip(moved + rng.normal(0, 2, moved.shape), 0, 255).astype(np.uint8))
