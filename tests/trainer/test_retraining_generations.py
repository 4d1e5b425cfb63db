"""What a lesson and a verdict may do to an alarm, as a device's pipeline shows it."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.retraining import listen
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Sound
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.tasks.sounds.generations import generations_of
from roomseer_trainer.retrain import guard
from support.media import RATE, mixed, room_noise, smoke_alarm, zipper
from support.pools import retrained

BASE = Bundle.read(STARTER_PATH)


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(guard, "DRAWS", 400)


def beeps(times, seed):
    """An appliance that the starter takes for an alarm, every eight seconds."""
    time_s = np.arange(3 * RATE) / RATE
    sound = 0.2 * np.sin(2 * np.pi * 2000 * time_s) * (time_s % 0.6 < 0.3)
    return mixed(room_noise(8 * times, seed=seed), *[(2 + 8.03 * n, sound) for n in range(times)])


def heard(bundle, track):
    """The names that the state gives, and the number of alarm alerts."""
    source = SimpleNamespace(has_video=False, has_sound=True)
    pipeline = Pipeline(bundle, ["sounds", "events"], source, "s", Config())
    messages = pipeline.push(Sound(0, track)).messages + pipeline.finish().messages
    names = {each.payload["sound"] for each in messages if each.topic == "state"}
    return names, sum(each.topic == "alerts" and each.payload["rule"] == "alarm" for each in messages)


def denied(samples):
    return [each.model_copy(update={"verdict": "wrong", "label": "microwave"}) for each in samples]


@pytest.fixture(scope="module")
def occasion():
    """A lesson in `microwave`, and the alerts that went out during it."""
    track = beeps(8, seed=0)
    return SimpleNamespace(
        lesson=listen(BASE, track, lesson="microwave"), alerts=listen(BASE, track, "alarm")
    )


def test_a_taught_class_names_its_sound_and_silences_no_alarm(occasion, tmp_path):
    taught = retrained(BASE, occasion.lesson, tmp_path)
    names, alerts = heard(taught, beeps(1, seed=0))
    assert "microwave" in names
    assert alerts == 1

    zips = mixed(room_noise(60), *[(start_s, zipper(start_s)) for start_s in range(1, 58, 3)])
    later = retrained(taught, listen(taught, zips, lesson="zipper"), tmp_path)
    assert generations_of(later.task("sounds")) == {"microwave": 1, "zipper": 2}
    assert heard(later, beeps(1, seed=0)) == (names, 1)


@pytest.mark.parametrize("is_taught_first", [False, True])
def test_a_verdict_that_names_a_newer_class_silences_its_alert(occasion, tmp_path, is_taught_first):
    lesson = occasion.lesson if is_taught_first else []
    base = retrained(BASE, lesson, tmp_path) if lesson else BASE
    bundle = retrained(base, lesson + denied(occasion.alerts), tmp_path)
    assert generations_of(bundle.task("sounds")) == {"microwave": 1}
    names, alerts = heard(bundle, beeps(1, seed=0))
    assert "microwave" in names
    assert alerts == 0
    assert heard(bundle, mixed(room_noise(8), (2, smoke_alarm(4))))[1] == 1
