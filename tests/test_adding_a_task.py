"""The recipe in docs/architecture.md, followed in a copy of the source with the files in `example_task/`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from roomseer_export.graphs.builder import GraphBuilder
from roomseer_trainer.compose.video_file import write_video
from support.media import drawn_room

ROOT = Path(__file__).parent.parent
FOLDERS = ("cli", "deploy", "edge", "export", "trainer")
LEVELS = {"on": 1.0, "off": 0.4}

PROGRAM = """
import json, roomseer
from roomseer_cli.main import build_app
from roomseer_edge.mqtt.home_assistant import discovery
from typer.testing import CliRunner

roomseer.train("lights", "pictures", "fitted", jobs=1)
bundle = roomseer.export("fitted", version="1", out="lights.zip")

def analysed(**config):
    return [vars(message) for message in roomseer.analyse("room.mp4", bundle, config)]

(announcement,) = discovery("s", "d", {"lights": ["off", "on"]}, "1", True, False).values()
rules = [{"name": "dim", "state": "lights", "equals": "off"}, {"name": "out", "event": "lights_off"}]
print(json.dumps({
    "figures": roomseer.evaluate(bundle, "lights", "pictures", jobs=1),
    "listed": analysed(tasks=["lights"], rules=rules),
    "unlisted": analysed(),
    "entities": json.loads(announcement)["components"],
    "help": CliRunner().invoke(build_app(["train"]), ["train", "--help"]).output,
    "printed": CliRunner().invoke(build_app(["run"]), ["run", "room.mp4", "--bundle", str(bundle)]).output,
}))
"""


def brightness_network():
    builder = GraphBuilder("brightness")
    mean = builder.op("ReduceMean", builder.input("pixels", np.float32, [1, 192]), axes=[1])
    builder.output("brightness", mean, np.float32, [1, 1])
    return builder.finish().model.SerializeToString()


def add_line(path, after, line):
    text = path.read_text()
    assert text.count(after) == 1
    path.write_text(text.replace(after, f"{after}\n    {line}"))


def lit(label, seed=0):
    return (drawn_room(seed) * LEVELS[label]).astype(np.uint8)


@pytest.fixture
def outcome(tmp_path):
    folder, network = tmp_path, brightness_network()
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("units"))
    shutil.copytree(ROOT / "tests/example_task", folder, dirs_exist_ok=True)
    add_line(folder / "edge/roomseer_edge/tasks/registry.py", "_NAMES = (", '"lights",')
    source, sha256 = 'Address("http://127.0.0.1/brightness.onnx")', hashlib.sha256(network).hexdigest()
    row = f'Network("brightness", {source}, "{sha256}", "MIT", Onnx()),'
    add_line(folder / "edge/roomseer_edge/bundle/networks.py", "NETWORKS: tuple[Network, ...] = (", row)

    (folder / "brightness.onnx").write_bytes(network)
    for label in LEVELS:
        (folder / "pictures" / label).mkdir(parents=True)
        for seed in range(1, 9):
            cv2.imwrite(str(folder / f"pictures/{label}/{seed}.png"), lit(label, seed))
    write_video(folder / "room.mp4", [lit("on")] * 15 + [lit("off")] * 15)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(folder / name) for name in FOLDERS),
        "ROOMSEER_CACHE": str(folder / "cache"),
        "ROOMSEER_NETWORKS": str(folder),
        "ROOMSEER_OFFLINE": "1",
    }
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def payloads(messages, topic):
    return [message["payload"] for message in messages if message["topic"] == topic]


def test_a_task_with_a_network_takes_its_own_folders_and_a_line_in_each_table(outcome):
    assert outcome["figures"] == {"accuracy": 1.0}
    assert [state["lights"] for state in payloads(outcome["listed"], "state")] == ["on", "off"]
    assert [alert["rule"] for alert in payloads(outcome["listed"], "alerts")] == ["dim", "out"]
    events = payloads(outcome["listed"], "events/lights_off")
    assert [(event["phase"], event["t"]) for event in events] == [("start", 1.5), ("end", 2.9)]
    assert outcome["entities"]["events"]["event_types"] == ["lights_off"]
    assert {state["lights"] for state in payloads(outcome["unlisted"], "state")} == {None}
    assert outcome["entities"]["lights"]["options"] == ["off", "on"]
    assert "lights" in outcome["help"]
    assert "lights=off" in outcome["printed"]


def test_the_manual_shows_the_examples_own_declaration():
    example = (ROOT / "tests/example_task/edge/roomseer_edge/tasks/lights/__init__.py").read_text()
    assert example[example.index("BRIGHTNESS =") :] in (ROOT / "docs/architecture.md").read_text()
