"""Devices of a site that take updates, and bundles to push to them."""

import hashlib
import json
import zipfile
from types import SimpleNamespace

from roomseer_deploy.fleet import plans, shelf
from roomseer_deploy.fleet.rollout import Rollout
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.device import runtime
from roomseer_edge.device.provision import provisioned
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.replay import Replay
from roomseer_edge.tasks.registry import read_sensors
from support.device import TASKS, in_thread

QUIET = SimpleNamespace(say=lambda line: None, show_progress=lambda *_: None)
PASSED_SELF_TEST = SimpleNamespace(has_passed=lambda: True, close=lambda: None)


def write_bundle(path, version, members=None, tasks=TASKS, origin=STARTER_PATH, **manifest_fields):
    """A starter under another version, with fewer tasks so that it is tried quickly.

    `tasks` are names, or entries by name to stand in for the starter's.
    """
    with zipfile.ZipFile(origin) as starter:
        manifest = json.loads(starter.read("manifest.json"))
        kept = {name: starter.read(name) for name in starter.namelist() if name.partition("/")[0] in tasks}
    kept |= members or {}
    manifest |= {
        "version": version,
        "tasks": tasks if isinstance(tasks, dict) else {name: manifest["tasks"][name] for name in tasks},
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in kept.items()},
        **manifest_fields,
    }
    with zipfile.ZipFile(path, "w") as bundle:
        for name, content in {"manifest.json": json.dumps(manifest), **kept}.items():
            bundle.writestr(zipfile.ZipInfo(name), content)
    return path


def pass_every_self_test(monkeypatch):
    """Spares each push the process in which a device tries its new bundle."""
    monkeypatch.setattr("roomseer_edge.device.self_test.SelfTest", lambda *_: PASSED_SELF_TEST)


def running_device(site, name, sound, installed_bundle):
    installed = site.device_config(name).overridden(state_dir=site.folder.parent / f"state-{name}")
    return running_as(installed, sound, installed_bundle)


def running_as(installed, recording, installed_bundle):
    """A real runtime in a thread, which plays a file round and round."""

    def serve(stop, show):
        with provisioned(installed, lambda: Bundle.read(installed_bundle)) as provision:
            while not stop.is_set():
                config, bundle = provision.config(), provision.bundle()
                tasks = provision.tasks(config, bundle)
                hears = "microphone" in read_sensors(tasks, config)  # as a live source is limited
                source = Replay(Recording(recording, with_sound=hears), realtime=True, loop=True)
                job = runtime.Job(
                    config, bundle, tasks, source, config.broker_address(), None, stop, provision
                )
                runtime.run(job, show)

    return in_thread(serve, f"roomseer/{installed.site}/{installed.device}/")


def carry_out(fleet, steps, soak_s=None):
    Rollout(fleet, [step.instruction for step in steps], QUIET).run(soak_s)


def push(fleet, path, names=None, soak_s=None):
    parcel, content = shelf.read_parcel(path)
    shelf.upload(fleet, parcel, content, QUIET)
    carry_out(fleet, plans.push_bundle(fleet, names, parcel, 0), soak_s)
