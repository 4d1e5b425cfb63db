"""What must and must not raise an alert, with YAMNet and without."""

from functools import cache

import av
import numpy as np
import pytest
from scipy import signal

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Outage, Sound
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.rooms import amplitude, at_unit_peak
from support.media import RATE, mixed, room_noise, smoke_alarm
from support.pipelines import Rig, blocks, messages, on

TASKS = ["sounds", "events"]
TIME_S = np.arange(4 * RATE) / RATE
THREE_PULSES = (TIME_S % 1 < 0.5) & (TIME_S < 3)
FOUR_PULSES = (TIME_S % 0.2 < 0.1) & (TIME_S < 0.8)
SIGNALS = {
    "three pulses of a piezo": (np.sin, 3100, THREE_PULSES),
    "three pulses at 2 kHz": (np.sin, 2000, THREE_PULSES),
    "three pulses for sleepers": (signal.square, 520, THREE_PULSES),
    "four pulses of a piezo": (np.sin, 3300, FOUR_PULSES),
    "four pulses for sleepers": (signal.square, 520, FOUR_PULSES),
    "a pure slow whoop": (np.sin, 500 + 200 * TIME_S, TIME_S < 3.5),
    "a harsh slow whoop": (signal.square, 500 + 200 * TIME_S, TIME_S < 3.5),
}


def alerts(bundle, samples, **settings):
    sent = messages(bundle, blocks(samples, block_s=2), TASKS, **settings)
    return [alert["rule"] for alert in on("alerts", sent)]


@cache
def in_turn(*paths):
    clips = [at_unit_peak(read_samples(path)[: 5 * RATE]) * amplitude(-20) for path in paths]
    return mixed(room_noise(8 * len(clips)), *((8 * index + 2, clip) for index, clip in enumerate(clips)))


def as_g711(samples, path):
    with av.open(path, "w") as file:
        stream = file.add_stream("pcm_alaw", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return read_samples(path)


@pytest.mark.parametrize("noise_level", [1e-4, 0.02])
@pytest.mark.parametrize("name", SIGNALS)
def test_an_evacuation_signal_alerts_within_three_seconds(each_starter, name, noise_level):
    wave, pitch_hz, gate = SIGNALS[name]
    sound = 0.2 * wave(2 * np.pi * np.cumsum(pitch_hz + 0 * TIME_S) / RATE) * gate
    rig = Rig(each_starter, TASKS, [Sound])
    rig.push(*blocks(mixed(room_noise(7, noise_level), (2.3, sound))[: int(5.3 * RATE)]))
    assert [alert["rule"] for alert in on("alerts", rig.sent)] == ["alarm"]


def test_a_real_smoke_alarm_that_it_never_heard_alerts_through_a_meeting(each_starter, data):
    alarm = read_samples(data / "alarms-and-glass/alarm/smoke-freesound-325367.ogg")[: 3 * RATE]
    meeting = read_samples(data / "ami-excerpts/dev00.flac")[10 * RATE : 16 * RATE]
    assert alerts(each_starter, mixed(meeting, (2, alarm / alarm.std() * meeting.std() * 3))) == ["alarm"]


def test_no_phones_tune_raises_an_alert(each_starter, data):
    tunes = [path for path in sorted(data.glob("ringtones/*.ogg")) if "freedesktop-alarm" not in path.name]
    sent = messages(each_starter, [Sound(0, in_turn(*tunes))], TASKS)
    assert not on("alerts", sent)
    assert len(on("events/phone_ring", sent)) / 2 >= 0.8 * len(tunes)


def test_glass_is_still_heard_through_a_cameras_narrow_codec(each_starter, data, tmp_path):
    wide = in_turn(*sorted(data.glob("noise-of-life/GlassBreaking/*"))[::8])
    for samples in (wide, as_g711(wide, tmp_path / "narrow.wav")):
        assert alerts(each_starter, samples).count("glass_break") >= 9  # of ten


def test_a_slam_is_an_event_and_alerts_only_if_its_rule_is_named(each_starter, data):
    slam = in_turn(*sorted(data.glob("noise-of-life/DoorClapping/*"))[:1])
    sent = messages(each_starter, blocks(slam), TASKS)
    assert on("events/door_slam", sent) and not on("alerts", sent)
    for keys in ({"enabled": True}, {"cooldown_s": 30}):
        rules = Config.model_validate({"rules": [{"name": "door_slam", **keys}]}).rules
        assert alerts(each_starter, slam, rules=rules) == ["door_slam"]


@pytest.mark.parametrize("bundle", ["starter", "released_starter"])
def test_an_event_ends_when_its_microphone_fails(request, bundle):
    rules = Config.model_validate({"rules": [{"name": "long", "event": "alarm", "min_duration_s": 10}]}).rules
    rig = Rig(request.getfixturevalue(bundle), TASKS, [Sound], rules=rules)
    rig.push(*blocks(mixed(room_noise(6.4), (2, smoke_alarm(4.4)))))
    rig.push(*(Outage(time_s, "microphone") for time_s in range(7, 20)))
    _, end = on("events/alarm", rig.sent)
    assert end["duration_s"] == pytest.approx(4.4, abs=1)
    assert [alert["rule"] for alert in on("alerts", rig.sent)] == ["alarm", "microphone_failed"]


@pytest.mark.parametrize("gap_s", [0.4, 1.0, 1.4])
def test_a_brief_loss_of_sound_does_not_split_an_event(each_starter, gap_s):
    sound = blocks(mixed(room_noise(16), (2, smoke_alarm(11))))
    sent = messages(each_starter, [block for block in sound if not 0 <= block.time_s - 6 < gap_s], TASKS)
    assert [event["phase"] for event in on("events/alarm", sent)] == ["start", "end"]
