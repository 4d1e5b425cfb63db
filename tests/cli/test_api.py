"""`import roomseer`, as docs/python.md shows it."""

import os
import socket
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import roomseer
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_export.fitted import FittedTask
from support.in_process import run_messages
from support.media import mixed, room_noise, smoke_alarm, write_wav

_VARYING = ("time", "stream", "id", "event")


@pytest.fixture
def alarm(tmp_path):
    return write_wav(tmp_path / "alarm.wav", mixed(room_noise(6), (1, smoke_alarm())))


def lasting(topic, payload):
    return topic, {key: value for key, value in payload.items() if key not in _VARYING}


def rules_fired(messages):
    return [message.payload["rule"] for message in messages if message.topic == "alerts"]


def test_analyse_works_on_one_blas_thread_and_leaves_the_callers_alone(alarm, monkeypatch):
    def threads():
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    inside, push = set(), Pipeline.push
    monkeypatch.setattr(Pipeline, "push", lambda *given: inside.add(threads()) or push(*given))
    with threadpool_limits(2, "blas"):
        outside = {threads() for _ in roomseer.analyse(alarm, STARTER_PATH)}
    assert (inside, outside) == ({1}, {2})


def test_analyse_gives_what_the_command_prints(alarm):
    given = [lasting(each.topic, each.payload) for each in roomseer.analyse(str(alarm), STARTER_PATH)]
    printed = [
        lasting(topic.split("/", 3)[3], payload)
        for topic, payload in run_messages(alarm, "--bundle", STARTER_PATH)
        if not topic.endswith("/availability")
    ]
    assert [topic for topic, _ in given] == [topic for topic, _ in printed]
    assert [each for each in given if each[0] != "health"] == [
        each for each in printed if each[0] != "health"
    ]
    assert {"state", "events/alarm", "alerts"} <= {topic for topic, _ in given}


def test_a_config_is_a_file_or_its_keys_and_its_broker_is_left_alone(alarm, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as broker:
        url = f"mqtt://127.0.0.1:{broker.getsockname()[1]}"
        (tmp_path / "device.toml").write_text(f'broker = "{url}"\n[[rules]]\nname = "mine"\nevent = "alarm"')
        for config in (
            tmp_path / "device.toml",
            {"broker": url, "rules": [{"name": "mine", "event": "alarm"}]},
        ):
            assert rules_fired(roomseer.analyse(alarm, STARTER_PATH, config)) == ["alarm", "mine"]
        broker.setblocking(False)
        with pytest.raises(BlockingIOError):
            broker.accept()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"source": "missing.mp4"}, "missing.mp4"),
        ({"bundle": "missing.zip"}, "cannot read the bundle"),
        ({"config": {"task": []}}, "Write tasks"),
        ({"config": {"rules": [{"name": "a", "state": "peple", "above": 1}]}}, "Write people"),
    ],
)
def test_bad_input_is_refused_by_the_call_itself(alarm, arguments, cause):
    with pytest.raises(roomseer.InputError, match=cause):
        roomseer.analyse(**{"source": alarm, "bundle": STARTER_PATH, **arguments})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: roomseer.train("sound", ".", "out"), "Choose from"),
        (lambda: roomseer.train("sounds", ".", "out", seed=-1), "seed"),
        (lambda: roomseer.train("sounds", ".", "out", jobs=-1), "jobs"),
        (lambda: roomseer.evaluate(STARTER_PATH, "sounds", ".", jobs=0), "jobs"),
        (lambda: roomseer.export(version=2027.1, out="out.zip"), "is not a version"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(roomseer.InputError, match=cause):
        call()
    assert not list(tmp_path.iterdir())


def test_a_task_that_this_release_does_not_know_is_not_exported(starter, tmp_path):
    replace(FittedTask.from_bundle(starter, "presence"), name="claps").save(tmp_path)
    with pytest.raises(roomseer.InputError, match="claps: this roomseer has no such task"):
        roomseer.export(tmp_path, version="1", out=tmp_path / "out.zip", base=STARTER_PATH)


def test_changing_a_payload_changes_no_later_message(alarm):
    def spoiled(message):
        topic = message.topic
        for value in message.payload.values():
            if isinstance(value, dict):
                value["spoiled"] = 1
        return topic

    untouched = [message.topic for message in roomseer.analyse(alarm, STARTER_PATH)]
    assert [spoiled(message) for message in roomseer.analyse(alarm, STARTER_PATH)] == untouched


def test_it_does_not_speak_to_systemd_for_its_host(alarm, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@roomseer-test-{os.getpid()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0roomseer-test-{os.getpid()}")
        assert rules_fired(roomseer.analyse(alarm, STARTER_PATH)) == ["alarm"]
        with pytest.raises(BlockingIOError):
            systemd.recv(100, socket.MSG_DONTWAIT)


def test_a_missing_camera_is_refused_and_a_paused_one_is_never_opened(tmp_path, monkeypatch):
    config = {"state_dir": tmp_path, "microphone": False}
    with pytest.raises(roomseer.InputError, match="video99"):
        roomseer.analyse("/dev/video99", STARTER_PATH, config)
    (tmp_path / "paused").touch()
    os.mkfifo(services_pipe := tmp_path / "health.pipe")
    monkeypatch.setattr("roomseer_edge.sources.process.start_child", lambda *_, **__: opened.append(1))
    opened, messages = [], roomseer.analyse("/dev/video99", STARTER_PATH, config)
    state = next(message.payload for message in messages if message.topic == "state")
    messages.close()
    assert (state["camera"], opened) == ("paused", [])
    assert list(tmp_path.glob("*.pipe")) == [services_pipe]


def test_the_learners_fit_and_predict():
    rows = np.random.default_rng(0).normal(size=(120, 2))
    classifier = roomseer.make_classifier("gaussian-nb").fit(rows, rows[:, 0] > 0)
    regressor = roomseer.make_regressor("med").fit(rows, 3 * rows[:, 0])
    assert classifier.predict([[2, 0], [-2, 0]]).tolist() == [True, False]
    assert regressor.predict([[1, 0]]) == pytest.approx([3], abs=0.5)
