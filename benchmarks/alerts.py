"""Events found against false ones, by when their messages went out, on clips that the starter never heard.

python -m benchmarks.alerts DATA [--bundle FILE]

Beside each event's DDIOMM stand plain thresholds on the same cue, and YAMNet as Frigate uses it.
"""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import numpy as np

from benchmarks.common import data_and_bundle, print_header, print_row, report
from benchmarks.live import Played, hear
from benchmarks.sounds import DCASE_CLASSES
from roomseer_edge.audio import yamnet
from roomseer_edge.bundle.networks import NETWORKS, YAMNET, TfliteFeatures
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.sources.recordings import read_samples
from roomseer_edge.tasks.events.cues import BRIDGED_GAP_S, Cue, CueReader
from roomseer_edge.tasks.events.detector import event_models
from roomseer_export.bundle import build_bundle
from roomseer_export.networks.convert import converted_networks
from roomseer_export.networks.originals import require_originals
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rng, amplitude, at_unit_peak, excerpt, pick, through_g711, trimmed
from roomseer_trainer.compose.soundtrack import as_recorded
from roomseer_trainer.starter.derived_sounds import DERIVED
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.starter.sound_sets import GENERATED, RING_TONE

DEADLINE_S = 3.0
CONDITIONS = ("Clean", "10 dB", "G.711")
TAKES = 3
"""Of each clip in each condition."""
ORDINARY_CLASSES = ("ambient", "other", "speech", "typing", "music")
EVACUATION_SIGNALS = [f"{GENERATED}_{name}" for name in ("three_pulses", "four_pulses", "slow_whoop")]
THRESHOLDS = (0.3, 0.5, 0.7, 0.9, 0.97)
FRIGATE_THRESHOLDS = (0.8, 0.5, 0.2)
"""The first is its default, and the second the least that it allows."""
FRIGATE_CLASSES = {
    "alarm": ["Fire alarm", "Smoke detector, smoke alarm"],
    "glass_break": ["Glass", "Shatter"],
    "knock": ["Knock"],
    "phone_ring": ["Telephone bell ringing", "Ringtone"],
    "door_slam": ["Slam"],
}


@dataclass(frozen=True)
class Trial:
    """A track, as roomseer and YAMNet alone each heard it."""

    onset_s: float
    hearing: Played
    yamnet_scores: dict[str, Array]
    """By event, in windows that do not overlap."""


Detector = Callable[[Trial], Sequence[float]]
"""Gives the times at which it would announce an event."""


class PlainYamnet:
    """The network's own scores for each 0.975 s in turn, at the level at which it was recorded."""

    def __init__(self) -> None:
        ((row, original),) = require_originals(
            [each for each in NETWORKS if each.graph_name == YAMNET]
        ).items()
        whole = replace(row, conversion=TfliteFeatures(operators=range(16, 47), outputs=(120,)))
        self._graph = build_bundle("", [], converted_networks({whole: original})).graph(YAMNET)
        names = zipfile.ZipFile(BytesIO(original)).read("yamnet_label_list.txt").decode().splitlines()
        self._columns = {event: list(map(names.index, own)) for event, own in FRIGATE_CLASSES.items()}

    def scores(self, track: Array) -> dict[str, Array]:
        windows = np.pad(track, (0, -len(track) % yamnet.WINDOW_SAMPLES)).reshape(-1, yamnet.WINDOW_SAMPLES)
        inputs = (yamnet.network_input(yamnet.mel_magnitudes(window)) for window in windows)
        scores = np.vstack([self._graph(features=each)[0] for each in inputs])
        return {event: scores[:, columns].max(axis=1) for event, columns in self._columns.items()}


def detectors(event: str, cue: Cue) -> Iterator[tuple[str, Detector]]:
    def on_cue(threshold: float) -> Detector:
        def starts_s(trial: Trial) -> Array:
            reader = CueReader(cue)
            values = np.array([reader.read(moment) or 0 for moment in trial.hearing.moments])
            return _starts(np.flatnonzero(values > threshold) / TICKS_PER_S)

        return starts_s

    def as_frigate(threshold: float) -> Detector:
        window_s = yamnet.WINDOW_SAMPLES / SAMPLE_RATE_HZ
        return lambda trial: _starts((np.flatnonzero(trial.yamnet_scores[event] > threshold) + 1) * window_s)

    yield "**as shipped**", lambda trial: trial.hearing.starts_s(event)
    yield f"its cue over its own {cue.cuts[0]:.2f}", on_cue(cue.cuts[0])
    yield from ((f"its cue over {threshold}", on_cue(threshold)) for threshold in THRESHOLDS)
    yield from ((f"YAMNet alone over {threshold}", as_frigate(threshold)) for threshold in FRIGATE_THRESHOLDS)


def _starts(high_s: Array) -> Array:
    return high_s[np.diff(high_s, prepend=-np.inf) > BRIDGED_GAP_S]


def staged(clip: Clip, condition: str, bustle: Sequence[Array], rng: Rng) -> tuple[Array, float]:
    """A track, and the clip's onset. 10 dB is its mean square, less its faint ends, over real bustle's."""
    sound = at_unit_peak(trimmed(clip.samples)) * amplitude(-20)
    if clip.label == "alarm" and not clip.kind.startswith(GENERATED):  # some are cut to a second
        sound = np.resize(sound, int(DEADLINE_S * SAMPLE_RATE_HZ))
    sound = sound[: int(DEADLINE_S * SAMPLE_RATE_HZ)]
    onset = int(rng.uniform(2, 3) * SAMPLE_RATE_HZ)
    length = onset + int((DEADLINE_S + 1) * SAMPLE_RATE_HZ)
    track = rng.standard_normal(length, np.float32) * amplitude(-75)
    track[onset : onset + len(sound)] += sound
    if condition == "10 dB":
        background = excerpt(pick(bustle, rng), length, rng)
        track += background / background.std() * trimmed(sound, range_db=20).std() * amplitude(-10)
    return through_g711(track) if condition == "G.711" else track, onset / SAMPLE_RATE_HZ


def delays_s(detector: Detector, trials: Sequence[Trial]) -> Array:
    """From each onset to the first announcement after it."""
    by_trial = (np.subtract(detector(trial), trial.onset_s) for trial in trials)
    return np.array([each[each > 0].min(initial=np.inf) for each in by_trial])


def office_clips(data: Path) -> list[Clip]:
    return [
        Clip(read_samples(path), DCASE_CLASSES.get(path.parent.name, "other"), "dcase", path.name)
        for path in sorted(data.glob("dcase2016-office/*/*.flac"))
    ]


def meetings(data: Path) -> list[Clip]:
    paths = [*sorted(data.glob("ami-excerpts/dev*.flac")), data / "avdiar-clip/seq21.mp4"]
    return [Clip(read_samples(path), "speech", "meeting", path.name) for path in paths]


def main() -> None:
    data, bundle = data_and_bundle(__doc__)
    test, rng, plain = load_library(data).test, np.random.default_rng(0), PlainYamnet()
    real = [clip for clip in test if not clip.kind.startswith((GENERATED, DERIVED))]
    real += [*office_clips(data), *meetings(data)]
    bustle = [clip.samples for clip in real if clip.kind in ("busy_room", "meeting")]

    def tried(track: Array, onset_s: float = 0.0) -> Trial:
        return Trial(onset_s, hear(bundle, track), plain.scores(track))

    def by_condition(clips: Sequence[Clip]) -> list[list[Trial]]:
        return [[tried(*staged(clip, each, bustle, rng)) for clip in [*clips] * TAKES] for each in CONDITIONS]

    clips = [clip for clip in real if clip.label in ORDINARY_CLASSES]
    tracks = [as_recorded(clips[start : start + 10], rng)[0] for start in range(0, len(clips), 10)]
    ordinary = [[tried(track) for track in tracks], [tried(through_g711(track)) for track in tracks]]
    hours = sum(len(trimmed(clip.samples)) for clip in clips) / SAMPLE_RATE_HZ / 3600
    report("Unique real ordinary sound", f"{60 * hours:.0f} minutes, in {len(clips)} clips")

    for event in FRIGATE_CLASSES:
        own = [clip for clip in real if clip.label == event]
        trials = by_condition(own)
        print_header(f"`{event}`, {len(own)} clips", *CONDITIONS, "Median delay", "False an hour", "As G.711")
        for name, detector in detectors(event, event_models(bundle)[event].cues[0]):
            delays = np.array([delays_s(detector, each) for each in trials])
            found = delays <= DEADLINE_S
            false = [sum(len(detector(trial)) for trial in each) for each in ordinary]
            print_row(
                name,
                *(f"{share:.0%}" for share in found.mean(axis=1)),
                f"{np.median(delays[found]):.1f} s" if found.any() else "",
                *(f"{count / hours:.1f} ({count})" for count in false),
            )

    print_header("Taken for an alarm", *CONDITIONS)
    kinds = sorted({clip.kind for clip in real if clip.label == "alarm"})
    for kind in (*kinds, *EVACUATION_SIGNALS, RING_TONE, f"{GENERATED}_tune"):
        own = [clip for clip in test if clip.kind == kind]
        delays = [delays_s(lambda trial: trial.hearing.starts_s("alarm"), each) for each in by_condition(own)]
        print_row(f"{kind}, {len(own)} clips", *(f"{np.mean(each <= DEADLINE_S):.0%}" for each in delays))


if __name__ == "__main__":
    main()
