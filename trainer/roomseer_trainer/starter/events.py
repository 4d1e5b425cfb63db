"""The starter's `events`, from composed scenes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_export.bundle import without_networks
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.events import merge
from roomseer_trainer.compose.camera import film
from roomseer_trainer.compose.rooms import Rng
from roomseer_trainer.compose.visits import Visit
from roomseer_trainer.progress import with_progress
from roomseer_trainer.spans import Span
from roomseer_trainer.starter import sound_events
from roomseer_trainer.starter.offices import empty_room
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events import fit_scenes
from roomseer_trainer.tasks.scenes import Scene, perceive

VISITS = 30
FALL_S = 2.0

CARD = """
One duration-dependent input-output Markov model for each event. Sound events were fitted on composed scenes
of the sets above. Their thresholds were set on 19 minutes of real sound that the sound model never heard:
Freesound clips in Kitchen20, ESC-50 and ProtoSound, and loops from the Noice app. Arrivals and departures are
drawn figures walking through an empty frame of Intel's sample video (CC BY 4.0). `arrival` means that an
empty room became occupied, and `departure` that the last person left.

`fall` is only an example, fitted on the pictures of 11 acted falls by three people (GMDCSA24, Ekram Alam
and colleagues, MIT). It is no safety device, and raises no alert unless a rule asks for one.
"""


def fit(data: Path, options: TrainOptions) -> FittedTask:
    rng = np.random.default_rng(options.seed)
    visits = list(_visit_scenes(without_networks(options.base, {YOLOX}), data, rng))  # drawn figures
    common = merge(
        sound_events.fit(options.base, load_library(data), rng), fit_scenes(visits, options, card="")
    )
    # Falls are fitted apart, because their clips do not label the other events.
    without_falls = [Scene(scene.moments, []) for scene in [*visits, *_upright_scenes(options.base, data)]]
    fall = fit_scenes([*fall_scenes(options.base, data, with_sound=False), *without_falls], options, card="")
    return replace(merge(common, fall), card=CARD)


def fall_scenes(bundle: Bundle, data: Path, with_sound: bool) -> list[Scene]:
    """GMDCSA24, grouped by person. Its spans go on while the person lies there, so they are cut short."""
    folder = data / "gmdcsa24-falls"
    rows = read_records(folder / "events.csv")
    scenes = []
    for path in sorted(folder.glob("*.mp4")):
        starts_s = [
            float(row["start_s"]) for row in rows if (row["file"], row["label"]) == (path.name, "falling")
        ]
        moments = perceive(Senses(bundle, ["presence", "sounds"], True, with_sound), Recording(path))
        scenes.append(
            Scene(moments, [Span("fall", start_s, start_s + FALL_S) for start_s in starts_s], path.name[:2])
        )
    return scenes


def _upright_scenes(bundle: Bundle, data: Path) -> Iterator[Scene]:
    for path in sorted((data / "intel-sample-videos").glob("*.mp4")):
        if not path.name.startswith("one-by-one"):  # a test
            yield Scene(perceive(Senses(bundle, ["presence"], True, False), Recording(path)), [])


def _visit_scenes(bundle: Bundle, data: Path, rng: Rng) -> Iterator[Scene]:
    room = empty_room(data / "intel-indoor/one-by-one.mp4", duration_s=2)
    for _ in with_progress(range(VISITS), "Composing visits"):
        visit = Visit.at_random(enter_s=rng.uniform(3, 5), stay_s=rng.uniform(1, 5), rng=rng)
        frames = film(room, [visit], visit.leave_s + 5, rng)
        yield Scene(
            perceive(Senses(bundle, ["presence"], has_video=True, has_sound=False), frames), visit.spans
        )
