import json
import pkgutil
import subprocess
import sys
from importlib.resources import files

import pytest

import roomseer_edge.tasks
from roomseer_edge.config.device import Config
from roomseer_edge.pipeline.selection import usable_tasks
from roomseer_edge.tasks import registry
from roomseer_edge.tasks.declaration import Task
from roomseer_edge.tasks.registry import STATE_FIELDS, TASKS, read_sensors
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks import exporter_for
from roomseer_trainer.tasks import trainer_for


def test_every_folder_is_a_task_of_its_name():
    folders = {each.name for each in pkgutil.iter_modules(roomseer_edge.tasks.__path__) if each.ispkg}
    assert {name: task.name for name, task in TASKS.items()} == {name: name for name in folders}


@pytest.mark.parametrize("name", TASKS)
def test_a_declaration_names_only_what_exists(name):
    task = TASKS[name]
    factories = [
        task.frame_reader,
        task.sound_reader,
        task.reporter,
        task.feed,
        task.pooling and task.pooling.sampler,
    ]
    for factory in filter(None, factories):
        assert callable(pkgutil.resolve_name(f"roomseer_edge.tasks.{name}.{factory}"))
    assert all(map(callable, (trainer_for(name).train, trainer_for(name).evaluate)))
    assert all(map(callable, (exporter_for(name).graphs, exporter_for(name).merge)))


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"reads": ("sound",)}, "needs sound"),
        ({"networks": ("blazeface",)}, "needs blazeface"),
        ({"sound_reader": "listener:Listener"}, "second task with a sound_reader"),
    ],
)
def test_a_slip_in_a_declaration_is_refused(monkeypatch, slip, cause):
    monkeypatch.setitem(TASKS, "claps", Task("claps", **slip))
    with pytest.raises(ValueError, match=cause):
        registry._check_table()


def test_no_two_tasks_share_a_field():
    assert sum(len(task.state) for task in TASKS.values()) == len(STATE_FIELDS)


def test_the_published_schema_has_every_field():
    schema = json.loads((files("roomseer_edge") / "schemas/state.json").read_text())
    assert STATE_FIELDS.keys() <= schema["properties"].keys()


def test_a_device_reads_no_expression_unless_its_config_asks(starter, networks):
    bundle = build_bundle(
        "1", [FittedTask.from_bundle(starter, name) for name in starter.manifest.tasks], networks
    )
    default = {"faces", "sounds", "presence", "speaker", "activity", "events"}
    assert {task.name for task in TASKS.values() if task.is_on_by_default} == default
    assert usable_tasks(Config(), bundle) == default
    assert usable_tasks(Config(tasks=["faces", "expressions"]), bundle) == {"faces", "expressions"}
    assert usable_tasks(Config(tasks=["faces", "expressions"]), starter) == {"faces"}
    assert read_sensors(["faces", "expressions"], Config()) == {"camera"}


def test_listing_the_tasks_loads_none_of_them():
    program = "import sys, roomseer, roomseer_edge.tasks.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
