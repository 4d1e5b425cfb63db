import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.tasks import TrainOptions, events
from support.media import mixed, room_noise, smoke_alarm, write_wav, zipper
from support.pipelines import blocks, messages, on


def test_what_a_room_never_hears_is_an_event_and_what_it_often_does_is_not(starter, tmp_path):
    for take in range(2):
        zips = [(2 + 4 * number, zipper(10 * take + number)) for number in range(9)]
        write_wav(tmp_path / "ordinary" / f"{take}.wav", mixed(room_noise(40, seed=take), *zips))
    bundle = rebuild_bundle("2", starter, [events.train(tmp_path, TrainOptions(starter, "unusual"))])
    later = mixed(room_noise(16, seed=0), (3, zipper(99)), (9, smoke_alarm()))
    sent = messages(bundle, blocks(later), rules=[{"name": "odd", "event": "unusual_sound"}])
    onsets_s = [event["t"] for event in on("events/unusual_sound", sent) if event["phase"] == "start"]
    assert np.array(onsets_s) == pytest.approx([9], abs=0.7)
    assert {alert["rule"] for alert in on("alerts", sent)} == {"alarm", "odd"}
    assert "unusual_sound" not in starter.task("events").labels


def test_too_little_ordinary_sound_is_refused(starter, tmp_path):
    write_wav(tmp_path / "ordinary" / "short.wav", room_noise(5))
    with pytest.raises(InputError, match="under 60 s"):
        events.train(tmp_path, TrainOptions(starter, "unusual"))
