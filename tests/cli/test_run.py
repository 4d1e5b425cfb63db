import json
import signal
import subprocess
from importlib.resources import files

import jsonschema
import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.sources.recordings import Recording
from roomseer_trainer.compose.camera import film
from roomseer_trainer.compose.video_file import write_video
from support import command
from support.command import COMMAND, payloads, starts
from support.fleet import write_bundle
from support.in_process import refusal, roomseer, run_messages
from support.media import drawn_room, mixed, room_noise, smoke_alarm, visit, write_wav
from support.waiting import wait_until

PLAIN = ("--bundle", STARTER_PATH)
SOUND = mixed(room_noise(13), (5, smoke_alarm()))


def pictures():
    return (frame.image for frame in film(drawn_room(), [visit(3, 9)], 13, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "visit.mp4"
    write_video(path, pictures(), SOUND)
    return path


@pytest.fixture
def alarm(tmp_path):
    return write_wav(tmp_path / "alarm.wav", SOUND)


def test_a_subscriber_receives_what_is_printed_and_it_fits_the_schemas(clip, mosquitto, tmp_path):
    mosquitto.start()
    received = mosquitto.subscribe()
    video = tmp_path / "annotated.mp4"
    options = "--broker", mosquitto.url, "--device", "lab", "--annotate", video, "--jsonl"
    lines = command.roomseer("run", clip, *PLAIN, *options).stdout.splitlines()
    printed = [(line["topic"], line["payload"]) for line in map(json.loads, lines)]
    wait_until(lambda: len(received()) >= len(printed))
    assert received() == printed
    assert (printed[0], printed[-1][1]) == (("roomseer/local/lab/availability", "online"), "offline")
    assert [len(starts(printed, name)) for name in ("arrival", "alarm", "departure")] == [1, 1, 1]
    for topic, name in {
        "state": "state",
        "events/alarm": "event",
        "alerts": "alert",
        "health": "health",
    }.items():
        schema = json.loads((files("roomseer_edge") / f"schemas/{name}.json").read_text())
        jsonschema.validate(payloads(printed, topic), {"items": schema, "minItems": 1})
    late = mosquitto.subscribe()
    wait_until(lambda: len(late()) == 3)
    assert {topic.split("/")[3] for topic, _ in late()} == {"availability", "state", "health"}
    assert len(list(Recording(video))) >= 130


def test_a_video_without_sound_runs(tmp_path):
    write_video(tmp_path / "silent.mp4", pictures())
    messages = run_messages(tmp_path / "silent.mp4", *PLAIN)
    assert len(starts(messages, "arrival")) == 1
    assert {state["sound"] for state in payloads(messages, "state")} == {None}


def test_a_sound_without_video_runs(alarm):
    messages = run_messages(alarm, *PLAIN)
    assert [alert["rule"] for alert in payloads(messages, "alerts")] == ["alarm"]
    assert {state["occupied"] for state in payloads(messages, "state")} == {None}


def test_a_trial_with_a_rooms_config_publishes_only_when_told(alarm, mosquitto, tmp_path, caplog):
    mosquitto.start()
    received = mosquitto.subscribe()
    config = tmp_path / "device.toml"
    config.write_text(f'site = "hq"\ndevice = "r1"\nbroker = "{mosquitto.url}"\n')
    roomseer("run", alarm, *PLAIN, "--config", config)
    assert "--publish" in caplog.text
    printed = run_messages(alarm, *PLAIN, "--config", config, "--publish")
    wait_until(lambda: len(received()) >= len(printed))
    assert received() == printed


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_or_killed_device_goes_offline(alarm, mosquitto, number, status):
    mosquitto.start()
    received = mosquitto.subscribe()
    arguments = ["run", alarm, *PLAIN, "--broker", mosquitto.url, "--loop", "--realtime"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as device:
        try:
            wait_until(received)
        finally:
            device.send_signal(number)
        assert device.wait() == status
    wait_until(lambda: payloads(received(), "availability") == ["online", "offline"])


def test_bad_input_exits_2_with_one_line_that_names_it(alarm, tmp_path):
    junk, cut = tmp_path / "junk.mp4", tmp_path / "cut.zip"
    junk.write_bytes(b"not a video" * 100)
    cut.write_bytes(STARTER_PATH.read_bytes()[:5000])
    assert "absent.mp4: cannot read" in refusal("run", tmp_path / "absent.mp4")
    assert "cut.zip: not a roomseer bundle, or a damaged one" in refusal("run", alarm, "--bundle", cut)
    assert "not a broker URL" in refusal("run", alarm, "--broker", "localhost:1883")
    assert "--bogus" in refusal("run", alarm, "--bogus")
    assert "junk.mp4: not a recording" in refusal("listen", junk, *PLAIN)
    # FFmpeg and OpenCV could add lines of their own, which only another process would show.
    assert "junk.mp4: not a recording" in command.refusal("run", junk)
    assert "camera /dev/video99" in command.refusal("run", "/dev/video99", *PLAIN)
    assert "junk.mp4: not a picture" in command.refusal("detect", junk, *PLAIN)


def test_a_manifest_that_lacks_a_setting_is_refused_in_one_line(alarm, starter, tmp_path):
    def refused_with(task, settings):
        tasks = {name: starter.task(name).model_dump() for name in ("sounds", "presence", "events")}
        tasks[task]["settings"] = settings
        return refusal("run", alarm, "--bundle", write_bundle(tmp_path / "a.zip", "1", tasks=tasks))

    assert "a.zip: `sounds` lacks the setting `models`" in refused_with("sounds", {})
    assert "describes an event wrongly" in refused_with("events", {"events": {"alarm": {"cues": []}}})


def test_annotation_never_overwrites_its_source_or_stores_a_camera(clip):
    assert "is the source itself" in refusal("run", clip, "--annotate", clip)
    assert "never stored" in refusal("run", "0", "--annotate", clip)
    assert len(list(Recording(clip).frames())) == 130


def test_keyboard_activity_is_taken_and_answered_when_it_has_an_id(alarm, mosquitto):
    mosquitto.start()
    received = mosquitto.subscribe()
    arguments = ["run", alarm, *PLAIN, "--broker", mosquitto.url, "--device", "d", "--loop", "--realtime"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as device:
        try:
            wait_until(received)
            for payload in ("1", '{"id": "k7"}'):
                mosquitto.publish("roomseer/local/d/set/keyboard", payload)
            wait_until(lambda: payloads(received(), "reply/keyboard"))
        finally:
            device.terminate()
    assert [reply["id"] for reply in payloads(received(), "reply/keyboard")] == ["k7"]
