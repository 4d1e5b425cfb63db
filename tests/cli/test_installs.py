import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import typer

from roomseer.installs import WORKSTATION_MODULES
from roomseer_cli.demo.sample import sample_path
from roomseer_cli.main import build_app
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.recordings import Recording
from support.command import roomseer
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.needs import need

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def plain_install(tmp_path_factory):
    """Options for a process that runs from an unpacked wheel, with every workstation package out of reach."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    blocker = f"import sys; sys.modules.update(dict.fromkeys({sorted(WORKSTATION_MODULES)}))"
    (folder / "sitecustomize.py").write_text(blocker)
    return {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(folder)}}


@pytest.fixture
def device(plain_install):
    return lambda *arguments, status=0: roomseer(*arguments, status=status, **plain_install)


def test_a_plain_install_analyses_from_python_and_names_the_extra_for_the_rest(plain_install, tmp_path):
    program = """
import sys, roomseer
alerts = [each.payload["rule"] for each in roomseer.analyse(sys.argv[1]) if each.topic == "alerts"]
print(roomseer.__file__, *alerts)
roomseer.make_classifier("nb")
"""
    clip = write_wav(tmp_path / "a.wav", mixed(room_noise(5), (1, smoke_alarm())))
    result = subprocess.run(
        [sys.executable, "-c", program, clip], capture_output=True, text=True, **plain_install
    )
    assert result.stdout.split() == [str(plain_install["cwd"] / "roomseer/__init__.py"), "alarm"]
    assert "[workstation]" in result.stderr.splitlines()[-1]
    assert (plain_install["cwd"] / "roomseer/py.typed").exists()


def test_a_plain_install_runs_the_starter_and_says_what_it_lacks(device, tmp_path):
    result = device("run", write_wav(tmp_path / "a.wav", mixed(room_noise(5), (1, smoke_alarm()))))
    assert "rule=alarm" in result.stdout
    assert "runs without blazeface" in result.stderr


@pytest.mark.parametrize("command", [["demo"], ["train", "sounds", ".", "--out", "x"]])
def test_a_plain_install_names_the_extra_that_a_command_needs(device, command):
    assert "[workstation]" in device(*command, status=2).stderr


def test_a_workstation_that_cannot_get_the_networks_still_runs(tmp_path):
    environment = {**os.environ, "ROOMSEER_CACHE": str(tmp_path), "ROOMSEER_OFFLINE": "1"}
    result = roomseer("run", write_wav(tmp_path / "a.wav", room_noise(2)), env=environment)
    assert "runs without blazeface" in result.stderr
    assert "mediapipe" not in result.stdout


def test_the_help_lists_each_command_once_under_its_job():
    sections = roomseer("--help").stdout.split("\n\n")[3:]
    listed = {section.partition(":")[0]: re.findall(r"(?m)^  (\S+) +[A-Z]", section) for section in sections}
    assert list(listed)[:4] == ["Try it", "Flash devices", "Receive alerts", "Retrain and push"]
    assert "fit" in list(listed.values())[-1]
    names = [name for own in listed.values() for name in own]
    assert sorted(names) == sorted(typer.main.get_command(build_app()).commands)


def test_every_command_has_an_example():
    example = re.compile(r"Example: (sudo (-u roomseer )?)?roomseer ")
    assert all(example.search(command.callback.__doc__) for command in build_app().registered_commands)


def test_the_demo_shows_a_subscribers_messages_and_writes_a_video(networks, tmp_path):
    try:
        sample_path()
    except InputError as error:
        need(False, f"the demo's pictures cannot be fetched: {error}")
    result = roomseer("demo", cwd=tmp_path)
    for expected in (
        "events/knock",
        "events/arrival",
        "faces=2",
        "smile:1",
        "rule=alarm",
        "events/departure",
    ):
        assert expected in result.stdout
    assert len(list(Recording(tmp_path / "roomseer-demo.mp4"))) >= 200
