"""Starters with one thing wrong."""

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from support.device import TASKS
from support.fleet import write_bundle


def _with_events(path, version, change):
    manifest = Bundle.read(STARTER_PATH).manifest.model_dump(mode="json")
    entry = manifest["tasks"]["events"]
    change(entry["settings"]["events"])
    entry["labels"] = list(entry["settings"]["events"])
    return write_bundle(path, version, tasks={task: manifest["tasks"][task] for task in TASKS})


def without_event(path, version, event):
    return _with_events(path, version, lambda events: events.pop(event))


def with_wrong_cue(path, version, event, label):
    """The event is read from another class's score."""
    return _with_events(path, version, lambda events: events[event]["cues"][0].update(label=label))
