"""Scenes of the six office activities: real voices, sounds and people, to a script."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from roomseer_edge.audio.classes import OTHER, SPEECH, TYPING
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Chunk, Sound
from roomseer_edge.tasks.presence.classifier import NOBODY, ONE_ACTIVE, ONE_STILL, SEVERAL
from roomseer_trainer.compose.actors import OFF_STAGE_X, WALK_S, Actor, Part
from roomseer_trainer.compose.camera import Figure, film
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, at_unit_peak, excerpt, pick

ACTIVITIES = ("phone_call", "face_to_face", "presentation", "working", "distant_conversation", "nobody")
DURATION_S = 48.0
ENTER_S = 2.5
SETTLED_S = 8.0
"""By then everybody is in place."""
Range = tuple[float, float]


@dataclass(frozen=True)
class Script:
    """The recipe for a scene: who is present, which sound plays, and the ranges of its timing and level."""

    presence: str
    sound: str
    sound_s: Range
    pause_s: Range
    level_db: Range = (20, 40)
    """Above the room's noise."""
    sources: int = 1


_SCRIPTS = {
    "phone_call": [Script(ONE_STILL, SPEECH, (1.5, 5), (1.5, 5))],
    "face_to_face": [Script(SEVERAL, SPEECH, (2, 6), (0.2, 2.5), sources=2)],
    "presentation": [Script(ONE_ACTIVE, SPEECH, (4, 9), (0.2, 1))],
    "working": [
        Script(ONE_STILL, TYPING, (2, 8), (0.5, 6), (15, 35)),
        Script(ONE_STILL, OTHER, (0.5, 2), (6, 30), (10, 30)),
        Script(SEVERAL, TYPING, (1, 6), (1, 15), (15, 35), sources=2),
        Script(ONE_ACTIVE, OTHER, (0.5, 3), (1, 15), (10, 30)),
    ],
    "distant_conversation": [Script(NOBODY, SPEECH, (2, 6), (0.2, 2), (14, 26), sources=2)],
    "nobody": [Script(NOBODY, OTHER, (0.3, 2), (5, 40), (8, 25))],
}


@dataclass(frozen=True)
class Office:
    """The material that scenes are composed from. Training and testing each have their own."""

    picture: Array
    actors: Sequence[Actor]
    clips: Sequence[Clip]
    rooms: Rooms
    pair_responses: Sequence[Array]
    """Two-channel room responses, (2, samples), from different directions."""
    furniture: Sequence[Figure] = ()

    def scene(self, activity: str, take: int, rng: Rng) -> tuple[Iterator[Chunk], str]:
        """The frames and sound, and the class of presence that they show. Half the scenes are stereo."""
        script = _SCRIPTS[activity][take % len(_SCRIPTS[activity])]
        frames = film(self.picture, [*self.furniture, *self._cast(script.presence, rng)], DURATION_S, rng)
        sounds = self._soundtrack(script, rng, is_stereo=rng.random() < 0.5)
        return heapq.merge(frames, sounds, key=lambda chunk: chunk.time_s), script.presence

    def _cast(self, presence: str, rng: Rng) -> list[Part]:
        parts = []
        for side in rng.permutation(2)[: {NOBODY: 0, SEVERAL: 2}.get(presence, 1)]:
            times_s, places_x = [ENTER_S, ENTER_S + WALK_S], [OFF_STAGE_X[side], 0.25 + 0.5 * side]
            # Presenters pace. People who talk together sometimes do, and then pass in front of each other.
            paces = presence == ONE_ACTIVE or (presence == SEVERAL and rng.random() < 0.4)
            while paces and times_s[-1] < DURATION_S:
                stop_s = times_s[-1] + rng.uniform(0.1, 2)
                times_s += [stop_s, stop_s + rng.uniform(1, 3)]
                places_x += [places_x[-1], float(np.clip(places_x[-1] + rng.uniform(-0.3, 0.3), 0.15, 0.85))]
            parts.append(
                Part(
                    self.actors[int(rng.integers(len(self.actors)))], times_s, places_x, rng.uniform(0.6, 0.9)
                )
            )
        return parts

    def _soundtrack(self, script: Script, rng: Rng, is_stereo: bool) -> Iterator[Sound]:
        length = int(DURATION_S * SAMPLE_RATE_HZ)
        pair = np.array([self.rooms.background(length, rng) for _ in range(2)])
        clips = [clip.samples for clip in self.clips if clip.label == script.sound]
        sources = [(pick(clips, rng), pick(self.pair_responses, rng)) for _ in range(script.sources)]
        gain, start, turn = amplitude(rng.uniform(*script.level_db)), int(ENTER_S * SAMPLE_RATE_HZ), 0
        while start < length:
            voice, response = sources[turn % len(sources)]
            clip = pick(clips, rng) if script.sound == OTHER else voice
            dry = excerpt(clip, int(rng.uniform(*script.sound_s) * SAMPLE_RATE_HZ), rng)
            wet = signal.fftconvolve(
                at_unit_peak(dry)[None], response / np.linalg.norm(response, axis=1).mean(), axes=1
            )
            pair[:, start : start + wet.shape[1]] += gain * wet[:, : length - start]
            start, turn = start + len(dry) + int(rng.uniform(*script.pause_s) * SAMPLE_RATE_HZ), turn + 1
        pair *= amplitude(rng.uniform(-62, -50))
        for block, channels in enumerate(np.split(pair, int(DURATION_S), axis=1)):
            yield Sound(block, channels.mean(axis=0), channels if is_stereo else None)
