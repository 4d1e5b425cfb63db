"""The upper layer, on simulated readings of the lower tasks."""

from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Heard, Moment, Occupants, Presence, Seen
from roomseer_edge.tasks.activity.observations import INPUTS, ActivityObserver
from roomseer_edge.tasks.activity.recogniser import ActivityRecogniser
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.learn.hmm import fit_gaussian_hmm
from roomseer_trainer.learn.hmm_selection import fit_best_hmm
from roomseer_trainer.spans import Span
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.activity import fit_scenes, score_scenes
from roomseer_trainer.tasks.scenes import Scene


def moments(presence, sounds, seed=0):
    """Thirty seconds that cycle through `sounds`, three seconds each."""
    rng = np.random.default_rng(seed)
    for tick in range(300):
        sound = sounds[tick // 30 % len(sounds)]
        heard, seen = (
            dict(
                zip(
                    INPUTS[task],
                    rng.dirichlet([0.05 + 20 * (name == winner) for name in INPUTS[task]]),
                    strict=True,
                )
            )
            for task, winner in (("sounds", sound), ("presence", presence))
        )
        occupants = Occupants(
            {"nobody": 0, "several": 2}.get(presence, 1), np.zeros(4), np.zeros(1), np.zeros(1)
        )
        features = 10 * np.array(list(heard.values()), np.float32)
        yield Moment(
            tick / 10,
            Heard(0, heard, -20, -20, features, 0),
            Seen(0, readings={"presence": Presence(occupants.count, seen, occupants)}),
        )


def scenes(scripts, seeds):
    return [
        Scene(list(moments(*script, seed)), [Span(label, 0, 30)], str(seed))
        for label, script in scripts.items()
        for seed in seeds
    ]


def recognised(bundle, stream):
    recogniser = ActivityRecogniser(bundle)
    return [recogniser.push(moment) for moment in stream][-1]


@pytest.mark.parametrize(
    ("presence", "sounds", "activity"),
    [
        ("nobody", ["silence"], "nobody"),
        ("nobody", ["speech"], "distant_conversation"),
        ("one_still", ["typing", "ambient"], "working"),
        ("one_still", ["speech", "ambient"], "phone_call"),
        ("one_active", ["speech"], "presentation"),
        ("several", ["speech"], "face_to_face"),
    ],
)
def test_the_starter_knows_the_plain_cases(starter, presence, sounds, activity):
    assert recognised(starter, moments(presence, sounds)) == activity


def test_the_activity_never_contradicts_occupancy(starter):
    meeting, empty = list(moments("several", ["speech"])), list(moments("nobody", ["silence"]))
    assert recognised(starter, [*meeting, empty[0]]) in ("nobody", "distant_conversation")
    assert recognised(starter, [*empty, meeting[0]]) not in ("nobody", "distant_conversation", None)


def test_without_sound_the_activity_is_unknown(starter):
    assert (
        recognised(starter, (replace(moment, heard=None) for moment in moments("several", ["speech"])))
        is None
    )


@pytest.mark.parametrize("model", ["distributional", "max-belief", "single-layer"])
def test_each_layering_learns_and_exports(starter, model):
    scripts = {"call": ("one_still", ["speech", "ambient"]), "memo": ("one_still", ["typing"])}
    reports = []
    fitted = fit_scenes(scenes(scripts, range(3)), TrainOptions(starter, model, on_report=reports.append), "")
    assert (
        score_scenes(rebuild_bundle("v", starter, [fitted], replace=True), scenes(scripts, [9]))["accuracy"]
        == 1
    )
    assert reports[0].held_out.accuracy == 1


def test_a_new_activity_joins_the_others_if_its_model_is_of_their_kind(starter):
    training = scenes({"unanswered": ("nobody", ["phone_ring"])}, range(2))
    merged = rebuild_bundle("v", starter, [fit_scenes(training, TrainOptions(starter), "")])
    assert recognised(merged, moments("nobody", ["phone_ring"], 5)) == "unanswered"
    assert recognised(merged, moments("nobody", ["silence"])) == "nobody"
    with pytest.raises(InputError, match="another kind of model"):
        rebuild_bundle("v", starter, [fit_scenes(training, TrainOptions(starter, "max-belief"), "")])


@pytest.mark.parametrize(
    ("sound", "keyboard", "typing"), [("typing", None, 1), ("typing", False, 0), ("silence", True, 1)]
)
def test_a_keyboards_word_replaces_the_sound_of_typing(sound, keyboard, typing):
    observer = ActivityObserver("distributional")
    *_, observation = (
        observer.push(replace(moment, keyboard=keyboard)) for moment in moments("one_still", [sound])
    )
    assert observation[2] == pytest.approx(typing, abs=0.05)


@pytest.mark.parametrize("levels", [[0], [0, 5, 10]])
def test_cross_validation_finds_the_number_of_states(levels):
    rng = np.random.default_rng(0)
    sequences = [rng.normal(np.repeat(rng.choice(levels, 8), 10))[:, None] for _ in range(9)]
    fitted = fit_best_hmm(
        lambda runs, states: fit_gaussian_hmm(runs, states, 1, 0.01, staged=False),
        sequences,
        list("abcabcabc"),
    )
    assert len(fitted.start) == len(levels)
