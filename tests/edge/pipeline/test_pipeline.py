import secrets
import time
from datetime import datetime

import numpy as np
import pytest

from roomseer_edge.config.rules import Rule
from roomseer_edge.core.chunks import Frame, Outage, Sound
from roomseer_edge.pipeline.selection import runnable_tasks
from roomseer_edge.pipeline.senses import Senses
from roomseer_trainer.compose.camera import film
from support.media import drawn_room, mixed, room_noise, smoke_alarm, visit
from support.pipelines import Rig, blocks, filmed, messages, on
from support.purity import impurities, system_calls


def test_an_alarm_with_pauses_is_one_event_and_one_alert(starter):
    sent = messages(starter, blocks(mixed(room_noise(14), (3, smoke_alarm(5.5)))))
    start, end = on("events/alarm", sent)
    assert (start["phase"], end["phase"], start["id"]) == ("start", "end", end["id"])
    assert start["t"] == pytest.approx(3, abs=0.7)
    assert end["duration_s"] == pytest.approx(5.5, abs=1)
    (alert,) = on("alerts", sent)
    assert (alert["rule"], alert["event"]) == ("alarm", start)


def test_an_event_still_open_at_the_end_is_closed(starter):
    sent = messages(starter, blocks(mixed(room_noise(4.5), (2, smoke_alarm()))))
    assert [event["phase"] for event in on("events/alarm", sent)] == ["start", "end"]


def test_a_barely_audible_sound_raises_nothing(starter):
    assert not on("alerts", messages(starter, blocks(mixed(room_noise(6), (2, smoke_alarm())) / 500)))


def test_someone_who_stood_still_from_the_start_departs_without_arriving(starter):
    frames = film(drawn_room(), [visit(-5, 8)], 12, np.random.default_rng(0))
    sent = messages(starter, list(frames))
    assert (len(on("events/arrival", sent)), len(on("events/departure", sent))) == (0, 2)


def test_a_cooldown_counts_what_it_suppresses(starter):
    track = mixed(room_noise(24), *[(start_s, smoke_alarm()) for start_s in (2, 10, 18)])
    sent = messages(starter, blocks(track), rules=[Rule(name="alarm", event="alarm", cooldown_s=12)])
    assert [alert["suppressed"] for alert in on("alerts", sent)] == [0, 1]


def test_a_steady_room_sends_only_heartbeats_and_the_unknown_is_null(starter):
    states = on("state", messages(starter, blocks(room_noise(65))))
    assert [state["t"] for state in states] == [0, 30, 60]
    assert {key for key, value in states[0].items() if value is None} >= {"occupied", "people", "faces"}


def test_state_comes_at_most_twice_a_second(starter):
    room = drawn_room()
    flicker = [Frame(tick / 10, room * np.uint8(tick % 2)) for tick in range(60)]
    gaps_s = np.diff([state["t"] for state in on("state", messages(starter, flicker))])
    assert len(gaps_s) > 3
    assert gaps_s.min() >= 0.499


def test_a_failed_camera_alerts_once_and_sound_carries_on(starter):
    frames = [Frame(tick / 10, drawn_room()) for tick in range(30)]
    outages = [Outage(time_s, "camera") for time_s in range(8, 15)]
    sent = messages(starter, [*frames, *outages, *blocks(mixed(room_noise(15), (10, smoke_alarm())))])
    assert [alert["rule"] for alert in on("alerts", sent)] == ["camera_failed", "alarm"]
    assert on("state", sent)[-1]["occupied"] is None


def test_word_of_a_keyboard_lasts_a_few_seconds(starter):
    senses, moments = Senses(starter, ["sounds"], has_video=False, has_sound=True), []
    for block in blocks(room_noise(8)):
        moments += senses.push(block)
        if block.time_s == 2:
            senses.note_keyboard()
    assert [moments[tick].keyboard for tick in (15, 30, 70)] == [None, True, False]


def test_the_witness_of_purity_sees_a_clock_a_file_and_chance(tmp_path):
    with system_calls() as calls:
        time.monotonic(), datetime.now(), tmp_path.exists(), secrets.token_hex()
    assert calls >= {"monotonic", "datetime.now", "stat", "urandom"}


def test_a_push_asks_nothing_of_the_system_and_a_replay_gives_the_same_messages(starter):
    sound = blocks(mixed(room_noise(8), (2, smoke_alarm())))
    chunks = sorted([*sound, *filmed([visit(3, 7)], 8)], key=lambda chunk: chunk.time_s)
    tasks = runnable_tasks(starter)
    first = messages(starter, chunks, tasks)  # libraries import their own parts on first use
    rig = Rig(starter, tasks, kinds=(Frame, Sound))
    assert impurities(rig, chunks) == set()
    rig.take(rig.pipeline.finish())
    assert rig.sent == first
    assert {"alerts", "events/alarm", "events/arrival"} <= {message.topic for message in first}
