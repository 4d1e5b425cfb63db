from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Heard, Moment, Occupants, Presence, Seen
from roomseer_edge.tasks.events.cues import Cue, CueReader
from roomseer_edge.tasks.presence.classifier import LABELS
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.tasks.events import assemble
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.sound_events import lowest_threshold
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events import fit_scenes
from roomseer_trainer.tasks.events.cues import Candidate
from roomseer_trainer.tasks.events.fusion import fit_event
from roomseer_trainer.tasks.events.scoring import detect_live, score_scenes
from roomseer_trainer.tasks.scenes import Scene


def scene(seed, episodes):
    """Simulated readings. An episode is six seconds, with one of (sound, movement, whether it is a crash)."""
    rng = np.random.default_rng(seed)
    moments, spans = [], []
    for index, (sound, movement, is_crash) in enumerate(episodes):
        if is_crash:
            spans.append(Span("crash", 6 * index + 3, 6 * index + 4))
        for tick in range(60):
            time_s, during = 6 * index + tick / 10, 30 <= tick < 40
            audio, video = (
                rng.normal(3.0 * during * shows, 1, 8).astype(np.float32) for shows in (sound, movement)
            )
            presence = Presence(
                0, dict.fromkeys(LABELS, 0.0), Occupants(0, np.zeros(4), video, np.zeros(2, np.float32))
            )
            moments.append(
                Moment(
                    time_s,
                    Heard(time_s, {}, -20.0, -20.0, audio, -1e9),
                    Seen(time_s, readings={"presence": presence}),
                )
            )
    return Scene(moments, spans)


CRASH, SOUND_ONLY, MOVEMENT_ONLY, NOTHING = (1, 1, True), (1, 0, False), (0, 1, False), (0, 0, False)


def trained(starter, episodes, model=None):
    fitted = fit_scenes([scene(0, episodes)], TrainOptions(starter, model), "Simulated.")
    return rebuild_bundle("test", starter, [fitted], replace=True)


@pytest.fixture(scope="module")
def on_plain_crashes(starter):
    """By model, each trained once."""
    return cache(lambda model: trained(starter, [CRASH, NOTHING] * 8, model))


def test_fusion_tells_an_event_from_what_only_sounds_or_only_looks_like_it(starter):
    episodes = [CRASH, SOUND_ONLY, CRASH, MOVEMENT_ONLY, NOTHING] * 8
    figures = score_scenes(trained(starter, episodes), [scene(1, episodes)])
    assert figures["events"]["crash"] == {"found": 16, "missed": 0, "false": 0}


@pytest.mark.parametrize("lost", ["heard", "seen"])
def test_one_modality_carries_on_without_the_other(on_plain_crashes, lost):
    test = scene(1, [CRASH, NOTHING] * 4)
    halved = Scene([replace(moment, **{lost: None}) for moment in test.moments], test.spans)
    figures = score_scenes(on_plain_crashes("ddiomm"), [halved])
    assert figures["events"]["crash"] == {"found": 4, "missed": 0, "false": 0}


@pytest.mark.parametrize("model", ["hmm", "iomm", "ddiomm"])
def test_each_model_decodes_live_as_it_does_offline(on_plain_crashes, model):
    bundle, test = on_plain_crashes(model), [scene(1, [CRASH, NOTHING] * 4)]
    live, offline = (score_scenes(bundle, test, offline) for offline in (False, True))
    assert live["accuracy"] == offline["accuracy"] == 1
    assert live["frame_error"] == pytest.approx(offline["frame_error"], abs=0.01)


def test_a_retrained_event_may_not_lose_a_sense(starter):
    seen = scene(0, [CRASH, NOTHING] * 8)
    silent = Scene(
        [replace(moment, heard=None) for moment in seen.moments],
        [replace(span, label="door_slam") for span in seen.spans],
    )
    reports = []
    fitted = fit_scenes([silent], TrainOptions(starter, on_report=reports.append), "")
    assert reports[0].held_out.accuracy == 1
    with pytest.raises(InputError, match="would no longer read `sounds`"):
        rebuild_bundle("v", starter, [fitted])


def test_labels_that_mark_nothing_are_refused(starter):
    with pytest.raises(InputError, match="neither sound nor picture"):
        trained(starter, [(0, 0, True), NOTHING, NOTHING] * 8)


def scored(*episodes):
    """Each episode is a run of scores for `alarm`, and whether it is one. Five quiet seconds come between."""
    scores, spans = [], []
    for run, is_alarm in episodes:
        scores += [0.0] * 50
        spans.append(Span("alarm" if is_alarm else "other", len(scores) / 10, (len(scores) + len(run)) / 10))
        scores += run
    heard = (
        Heard(tick / 10, {"alarm": score}, -20, -20, np.zeros(1), 0)
        for tick, score in enumerate([*scores, *[0.0] * 50])
    )
    return Scene([Moment(each.time_s, each, None) for each in heard], spans)


def test_a_cue_that_leaps_higher_than_any_example_began_starts_the_event(starter):
    slow, near_miss = ([0.6, 0.6, 0.6] + [0.99] * 20, True), ([0.6] * 3, False)
    training = scored(*[slow, slow, slow, near_miss] * 10)
    cue = Cue(task="sounds", kind="score", label="alarm")
    candidate = Candidate(cue, [training.read(CueReader(cue))], separation=1, threshold=0.5)
    event = fit_event("alarm", [training], [candidate], "ddiomm", false_alarm_cost=0)
    bundle = rebuild_bundle("v", starter, [assemble({"alarm": event}, None, "")], replace=True)
    assert len(event[0].cues[0].cuts) > 1
    assert len(detect_live(bundle, scored(([0.99] * 3, True)))) == 1


@pytest.mark.parametrize(("false_per_hour", "expected"), [(0, 0.9), (1300, 0.8), (2500, 0.7), (1e5, 0.5)])
def test_a_threshold_lets_through_as_many_false_peaks_as_the_rate_allows(false_per_hour, expected):
    scene = scored(*(([peak] * 10, False) for peak in (0.7, 0.9, 0.8)), ([0.99] * 30, True))
    threshold = lowest_threshold(Cue(task="sounds", kind="score", label="alarm"), [scene], false_per_hour)
    assert expected < threshold < expected + 0.01
