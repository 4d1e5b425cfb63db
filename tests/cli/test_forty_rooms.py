"""A rollout of forty rooms, with the commands of docs/rooms.md, fleet.md and privacy.md.

One room has a real device, which runs on nothing but its card. The other 39 are not plugged in yet.
"""

import json
import re
import shlex
from pathlib import Path

import pytest

from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.config.device import Config
from roomseer_trainer.compose.video_file import write_video
from support.boards import use_stand_in_software
from support.fleet import running_as
from support.in_process import roomseer
from support.media import drawn_room, room_noise
from support.pi_images import boot_files, make_boot_folder
from support.sites import running_broker
from support.waiting import free_port

NAMES = [f"buro-{number}" for number in range(1, 41)]


@pytest.fixture(autouse=True)
def _workstation(tmp_path, monkeypatch):
    use_stand_in_software(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr("roomseer_deploy.fleet.rollout.MIN_SOAK_S", 0.2)


def command(line):
    return roomseer(*shlex.split(line))


def flash(cards, names):
    for name in names:
        make_boot_folder(Path(cards, name), boot_files("trixie"))
    output = command(f"flash --all --boot '{cards}/{{room}}' --bundle {STARTER_PATH}")
    assert re.findall(r"is (buro-\d+):", output) == names


def booted(card):
    settings = Path(card, "roomseer/private/etc").absolute()
    installed = Config.read(settings / "device.toml").overridden(state_dir=settings / "state")
    return running_as(installed, Path("room.mp4").absolute(), installed.bundle)


def statuses(field):
    return [each[field] for each in json.loads(command("status --json"))]


def sheet_row(title):
    row = re.search(rf"(?s){title}</bdi></a></td>(.*?)</tr>", Path("hq-privacy-sheet.html").read_text())[1]
    return [re.sub("<.*?>", "", cell).strip() for cell in row.split("</td>")[:-1]]


def test_from_the_list_to_the_privacy_sheet():
    write_video(Path("room.mp4"), [drawn_room()] * 20, room_noise(2))
    ports = f"--broker mqtts://127.0.0.1:{free_port()} --account-port {free_port()}"
    command(f"site init {ports} --name hq --time-zone Europe/Berlin")
    Path("rules/night.toml").write_text(
        '[[rules]]\nname = "late"\nstate = "occupied"\nhours = "22:00-06:00"\n'
    )
    rows = [f"Büro {number},Office,correct horse,night" for number in range(1, 41)]
    Path("rooms.csv").write_text("\n".join(["Room,Wi-Fi,Wi-Fi password,Rules", *rows]))
    assert command("site add --csv rooms.csv").split() == [word for name in NAMES for word in ("added", name)]

    with running_broker(Site.open(Path())):
        assert f"{', '.join(NAMES)}: Not yet flashed." in command("status")
        flash("cards", NAMES)
        assert "Büro 40" in Path("labels.html").read_text()

        with booted("cards/buro-1"):
            assert statuses("settings_pushed") == [True] * 40
            assert command("site init --tasks presence").count('tasks: ["presence"]') == 40
            _heading, _row, *notes = filter(None, command("status").splitlines())
            assert notes == [
                f"{', '.join(NAMES)}: Settings not yet pushed: tasks. Run `roomseer push --settings`.",
                f"{', '.join(NAMES[1:])}: Flashed, but never seen.",
            ]
            command("privacy")
            sensors, tasks, *_, remarks = sheet_row("Büro 1")
            assert (sensors, remarks) == ("camera, microphone", "differs")
            assert tasks == "faces, sounds, presence, activity, events"

            done, offline = command("push --settings").splitlines()
            assert done.startswith("buro-1: done")
            assert offline.startswith("buro-2, buro-3, buro-4, buro-5 and 35 more: offline")
            assert statuses("settings_pushed") == [True] * 40

        command("site replace buro-1")
        assert statuses("flashed") == [False] + [True] * 39
        flash("spares", ["buro-1"])
        with booted("spares/buro-1"):
            command("privacy")
    assert sheet_row("Büro 1") == ["camera", "presence", "none", "none", "none", ""]
    assert sheet_row("Büro 2") == ["not known", "never seen"]
    assert "Büro 40" in Path("hq-door-notices.html").read_text()
