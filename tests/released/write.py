"""Writes the specimens. It runs on the released code, in an empty folder: see README.md."""

import shutil
import subprocess
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from unittest import mock
from zoneinfo import ZoneInfo

import cv2

from released.common import INSTALLED_FOLDER, PASSPHRASE, SPECIMENS, ball, kettle, tone, write_room
from roomseer_deploy.dashboard.database import open_history
from roomseer_deploy.dashboard.notices import Notices
from roomseer_deploy.dashboard.payloads import Alert, State
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.dashboard.verdicts import record_verdict
from roomseer_deploy.site import authority
from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn import embedding
from support.command import COMMAND, payloads
from support.in_process import roomseer, run_messages
from support.media import mixed, room_noise, smoke_alarm, visit, write_wav, zipper
from support.sites import running_broker, site_command
from support.waiting import free_port

SITE = ("--site", "site")
DEVICE = ("--config", "device/device.toml", "--state-dir", "state", "--bundle", "bundle.zip")
PUSHED = """
tasks = ["sounds", "presence", "events", "objects"]
zones = { desk = [0.2, 0.0, 0.6, 1.0] }
privacy_masks = { window = [0.9, 0.0, 1.0, 0.1] }
rules = [{ name = "at_the_desk", state = "occupied", zone = "desk", message = "Somebody is at the desk" }]
"""
EVERY_OTHER_KEY = """
pause_hours = "mon-fri 12:00-13:00"
microphone_spacing_m = 0.1
password_file = "wifi.password"
home_assistant = false
flashed_serial = 1700000000000
bundle = "office.zip"
state_dir = "/var/lib/roomseer"
tasks = ["faces", "sounds", "presence", "events", "topics"]
words_file = "/run/words.txt"
speech_model = "/opt/whisper"
speech_language = "de"
zones = { door = [0.0, 0.2, 0.25, 1.0] }
ignore_masks = { screen = [0.6, 0.1, 0.95, 0.45] }
privacy_masks = { corridor = [[0.3, 0.0], [0.55, 0.0], [0.5, 0.4]] }

[[rules]]
name = "crowded"
message = "Büro 2 is crowded"
state = "people"
above = 2
below = 9
min_confidence = 0.7
min_duration_s = 3
zone = "door"
hours = "mon-fri 18:00-07:00, sat-sun"
cooldown_s = 600

[[rules]]
name = "noisy"
state = "sound"
equals = ["music", "applause"]

[[rules]]
name = "door_slam"
enabled = false
"""


def train(task, *options):
    roomseer("train", task, f"data/{task}", "--out", "fitted", "--jobs", 1, *options)
    write_bundle(build_bundle("released-1", FittedTask.load_all(Path("fitted")), {}), Path("bundle.zip"))


def write_labels(task, *rows):
    Path(f"data/{task}/labels.csv").write_text("\n".join(["file,label,start_s,end_s", *rows]))


def write_models():
    for seed in range(4):
        sounds = {"alarm": smoke_alarm(2 + seed / 4), "zipper": zipper(seed), "other": tone(200 + 40 * seed)}
        for label, sound in (sounds | {"ambient": room_noise(3, seed=seed)}).items():
            write_wav(Path(f"data/sounds/{label}/{seed}.wav"), sound)
    with mock.patch.object(embedding, "HIDDEN_UNITS", (12, 12)):
        train("sounds", "--model", "tandem", "--base", STARTER_PATH)

    starts_s = range(3, 50, 8)
    alarms = [(start_s, smoke_alarm()) for start_s in starts_s]
    write_wav(Path("data/events/a.wav"), mixed(room_noise(52), *alarms))
    write_labels("events", *(f"a.wav,alarm,{start_s},{start_s + 2.5}" for start_s in starts_s))
    train("events", "--base", "bundle.zip")

    visits = [visit(10, 15), visit(15, 20), visit(20, 60), visit(35, 60, (1.12, 0.7, 1.12))]
    write_room(Path("data/presence/a.mp4"), 50, visits)
    spans = ["nobody,0,10", "one_active,10,22", "one_still,23,35", "several,37,50"]
    write_labels("presence", *(f"a.mp4,{span}" for span in spans))
    train("presence", "--base", STARTER_PATH)

    for folder in (Path("data/objects/melon"), Path("plum")):
        folder.mkdir(parents=True)
        for turn_deg in (0, 30, 60):
            cv2.imwrite(str(folder / f"{turn_deg}.png"), ball(folder.name, turn_deg))
    train("objects", "--base", STARTER_PATH)


def write_site():
    port = free_port()
    options = ("--name", "hq", "--time-zone", "Europe/Berlin", "--account-port", free_port())
    site_command("site", "init", "--broker", f"mqtts://localhost:{port}", "--keep-samples", *options)
    Path("site/rooms.csv").write_text(
        "Room,Wi-Fi,Wi-Fi password,Time server,Camera,Microphone\n"
        "Room 101,,,,,\nLost,,,,,\nBüro 2,office,throwaway password,ntp.example,jetson,USB\n"
    )
    site_command("site", "add", "--csv", "site/rooms.csv")
    site_command("site", "move", f"mqtts://127.0.0.1:{port}")
    site = Site.open(Path("site"))
    shutil.copytree("site/devices/room-101", "device")
    for name, lines in {"room-101": PUSHED, "buro-2": EVERY_OTHER_KEY}.items():
        with site.device_config_path(name).open("a") as config:
            config.write(lines)
    return site


@contextmanager
def running_device():
    quiet = write_wav(Path("quiet.wav"), room_noise(5))
    with subprocess.Popen(
        [*COMMAND, "run", quiet, *DEVICE, "--publish", "--realtime", "--loop"], stdout=subprocess.PIPE
    ) as device:
        device.stdout.readline()
        try:
            yield
        finally:
            device.terminate()
            device.communicate()


def use_site(site):
    """A kettle raises false alarms, which are marked wrong, learned and pushed. Returns their messages."""
    kettles = [(start_s, kettle()) for start_s in range(3, 400, 70)]
    noise = write_wav(Path("kettles.wav"), mixed(room_noise(400), *kettles))
    messages = run_messages(noise, *DEVICE, "--publish")
    for alert in payloads(messages, "alerts"):
        record_verdict(site, "room-101", alert["id"], is_right=False, label="kettle")
    site_command("site", "revoke", "lost")
    with running_device():
        roomseer("collect", "room-101", *SITE)
        roomseer("retrain", "--base", "bundle.zip", "--version", "released-2", "--out", "2.zip", *SITE)
        roomseer("push", "2.zip", "--to", "room-101", "--yes", *SITE)
        roomseer("push", "--settings", "--to", "room-101", "--yes", *SITE)
        site_command("site", "renew", "--signing-key")
    return messages


def write_outbox(messages):
    """It has overflowed by one letter, and its last event has not ended."""
    letters = [(topic, each) for topic, each in messages if "/events/" in topic or topic.endswith("/alerts")]
    outbox = Outbox(Path("state"), max_letters=7)
    for letter in letters[:8]:
        outbox.add(*letter)
    (SPECIMENS / "letters.jsonl").write_text(
        "".join(f'["{each.topic}", {each.payload}]\n' for each in outbox)
    )
    outbox.close()


def write_history(site):
    zone = ZoneInfo("Europe/Berlin")
    nine_s = datetime(2026, 6, 1, 9, tzinfo=zone).timestamp()
    states = [State(occupied=True, people=2, activity="working"), State(occupied=False, people=0)]
    event = {"type": "alarm", "confidence": 0.9, "evidence": {"sounds.alarm": 0.93}, "bundle": "released-1"}
    with open_history(site) as history:
        recorder, notices = Recorder(history, Timing()), Notices(history, site.name, patience_s=0)
        for step, state in enumerate([*states, State(paused=True), State(), State()]):
            recorder.extend_spans([room := Room("room-101", zone, "online", state, nine_s + 30 * step)])
        for minute, name in enumerate(["right", "wrong", "unreviewed"]):
            time = datetime.fromtimestamp(nine_s + 60 * minute, zone)
            alert = Alert(id=name, rule="alarm", message="An alarm is sounding", time=time, event=event)
            when = recorder.add_alert(room.name, alert, time.timestamp())
        notices.add_alert(room, alert, *when)
        notices.watch(True, {"buro-2": True}, nine_s)
    record_verdict(site, "room-101", "right", is_right=True)
    record_verdict(site, "room-101", "wrong", is_right=False, label="kettle")


def write_objects():
    """Recording needs `faces`, which only the starter has."""
    faces = FittedTask.from_bundle(Bundle.read(STARTER_PATH), "faces")
    write_bundle(build_bundle("faces", [faces, *FittedTask.load_all(Path("fitted"))], {}), Path("faces.zip"))
    options = ("--bundle", "faces.zip", "--state-dir", "state")
    roomseer("objects", "record", "plum", *sorted(Path("plum").iterdir()), *options)
    roomseer("objects", "associate", "plum", "--note", "Zurück in die Küche", "--clip", "plum.mp4", *options)
    roomseer("objects", "discard", "melon", *options)


def main():
    authority.LIFETIME = authority.AUTHORITY_LIFETIME
    write_models()
    site = write_site()
    with running_broker(site):
        messages = use_site(site)
    write_outbox(messages)
    write_history(site)
    write_objects()

    # Leave no path of this machine.
    site_command("site", "init", "--broker-dir", "/var/lib/mosquitto/roomseer")
    shutil.rmtree("site/broker/data")
    ledger = Path("state/updates/ledger.json")
    ledger.write_text(ledger.read_text().replace(str(Path("device").absolute()), INSTALLED_FOLDER))

    with mock.patch.dict("os.environ", ROOMSEER_PASSPHRASE=PASSPHRASE):
        site_command("site", "backup", "--out", SPECIMENS / "hq.backup")
    for file in ("bundle.zip", *Path("fitted").glob("*.npz")):
        shutil.copy(file, SPECIMENS)
    for folder in ("site", "device", "state"):
        shutil.make_archive(SPECIMENS / folder, "zip", folder)


if __name__ == "__main__":
    main()
