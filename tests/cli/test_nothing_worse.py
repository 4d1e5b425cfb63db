"""The everyday loop of train, export, retrain and push, with real runtimes: it never undoes its own work."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from roomseer_deploy.fleet.claim import held
from roomseer_deploy.fleet.session import BUNDLE, surveyed
from roomseer_deploy.site.shipped import newest_parcel, note_flash, parcel_of, pushed_path
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_export.bundle import build_bundle
from roomseer_export.bundle import write_bundle as save_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.lineage import ancestors
from roomseer_trainer.comparison import tasks as compared_tasks
from support.command import COMMAND, payloads
from support.fleet import pass_every_self_test, running_device, write_bundle
from support.in_process import json_lines, printed, refusal, roomseer, run_messages
from support.media import RATE, mixed, room_noise, write_wav, zipper
from support.pools import RATTLE, glass_alerts
from support.sites import make_site, running_broker

pytestmark = pytest.mark.usefixtures("quick_zips")


def pulses(pitch_hz, on_s, count):
    time_s = np.arange(count * RATE) / RATE
    return np.float32(0.3 * np.sin(2 * np.pi * pitch_hz * time_s) * (time_s % 1 < on_s))


def beeps(pitch_hz):
    return mixed(room_noise(5), (1, pulses(pitch_hz, 0.45, 3)))


SMOKE = mixed(room_noise(12), (2, pulses(2800, 0.5, 3)), (6, pulses(2800, 0.5, 3)))


def labels(path, task="sounds"):
    return Bundle.read(path).task(task).labels


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Clips, a small starter, and a folder of each class that was trained on it."""
    folder = tmp_path_factory.mktemp("trained")
    base = write_bundle(folder / "1.zip", "1")
    for index in range(5):
        for name in ("microwave", "other"):
            write_wav(folder / f"{name}-clips/{name}/{index}.wav", beeps(2000 + 250 * index))
        write_wav(folder / f"zipper-clips/zipper/{index}.wav", zipper(index))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("roomseer_trainer.tasks.sounds.MIN_TAKES", 50)
        for name in ("microwave", "other", "zipper"):
            roomseer("train", "sounds", folder / f"{name}-clips", "--out", folder / name, "--base", base)
    return folder


@pytest.fixture(scope="module", autouse=True)
def each_comparison_once():
    """`export` and then `push` compare the same models, which takes seconds and has no chance in it."""
    work_out, known = compared_tasks.task_changes, {}

    def task_changes(old, new, changed, rules):
        models = [each.manifest.model_dump_json(include={"tasks", "sha256"}) for each in (old, new)]
        if (key := (*models, repr(rules))) not in known:
            known[key] = list(work_out(old, new, changed, rules))
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compared_tasks, "task_changes", task_changes)
        yield


@pytest.fixture
def office(tmp_path, trained, monkeypatch):
    """A site of two rooms that were flashed with the small starter. Commands run in its folder."""
    pass_every_self_test(monkeypatch)
    monkeypatch.setattr("roomseer_deploy.fleet.rollout.MIN_SOAK_S", 0.1)
    monkeypatch.setattr("roomseer_deploy.fleet.claim.OBJECTION_S", 0)
    monkeypatch.setattr("roomseer_trainer.tasks.sounds.MIN_TAKES", 50)
    site, base = make_site(tmp_path / "site", ["a", "b"]), trained / "1.zip"
    monkeypatch.chdir(site.folder)
    for name in site.device_names:
        note_flash(site, name, base)

    def run(name, samples=None, installed=base):
        sound = write_wav(tmp_path / f"{name}.wav", room_noise(5) if samples is None else samples)
        return running_device(site, name, sound, installed)

    def export(folder, version, *options):
        arguments = [trained / folder] if folder else []
        return roomseer("export", *arguments, "--version", version, "--out", f"{version}.zip", *options)

    with running_broker(site):
        yield SimpleNamespace(site=site, base=base, run=run, export=export, trained=trained)


def waiting(site):
    with surveyed(site) as fleet:
        sent = {name: fleet.instruction(device, BUNDLE) for name, device in fleet.devices.items()}
    return {name: each.parcel.version for name, each in sent.items() if each and each.parcel}


def test_a_class_of_beeps_is_named_and_the_smoke_alarm_still_alerts(office):
    assert "LOSS" not in office.export("microwave", "2", "--base", office.base)
    clip = write_wav(office.site.folder / "beeps.wav", beeps(2600))
    assert json_lines("listen", clip, "--bundle", "2.zip", "--json")[0]["label"] == "microwave"
    assert "`sounds` gains `microwave`" in roomseer("push", "2.zip")
    with office.run("a", mixed(room_noise(8), (3, pulses(2800, 0.5, 3)))) as a:
        a.wait_for("events/alarm", bundle="2")
        a.wait_for("alerts", rule="alarm")

    report = (office.trained / "microwave/sounds.report.html").read_text()
    assert "can still raise" in report
    assert "Expect false alerts" in report


def test_a_new_class_changes_no_event_and_no_rule_on_an_earlier_class(trained, tmp_path):
    new, config = tmp_path / "2.zip", tmp_path / "device.toml"
    roomseer("export", trained / "microwave", "--version", "1", "--out", new, "--base", trained / "1.zip")
    config.write_text('[[rules]]\nname = "by_name"\nstate = "sound"\nequals = "alarm"\nmin_duration_s = 1\n')
    smoke = write_wav(tmp_path / "smoke.wav", SMOKE)
    before, after = (
        run_messages(smoke, "--bundle", each, "--config", config) for each in (trained / "1.zip", new)
    )

    def told(messages):
        events = [(each["t"], each["confidence"]) for each in payloads(messages, "events/alarm")]
        return events, [(each["t"], each["rule"]) for each in payloads(messages, "alerts")]

    assert "microwave" in {state["sound"] for state in payloads(after, "state")}
    assert {rule for _, rule in told(after)[1]} == {"alarm", "by_name"}
    assert told(after) == told(before)
    assert Bundle.read(new).manifest.format_version == 2  # which older software refuses


def test_a_push_that_would_miss_alarms_needs_a_yes(office):
    assert "LOSS: `alarm` is raised by" in office.export("other", "2", "--base", office.base)
    shown, complaint = printed("push", "2.zip", status=1)
    assert "LOSS: `alarm`" in shown
    assert "a and b would lose something" in complaint
    assert not waiting(office.site)


def test_a_loss_is_agreed_to_at_a_terminal_or_with_yes(office):
    write_bundle(office.site.folder / "2.zip", "2", tasks=["sounds"])
    assert "LOSS: it loses the task `events`" in roomseer("push", "2.zip", typed="n\n", status=1)
    assert not waiting(office.site)
    roomseer("push", "2.zip", "--to", "a", typed="y\n")
    roomseer("push", "2.zip", "--to", "b", "--yes")
    assert waiting(office.site) == {"a": "2", "b": "2"}


def retrain_on_rattles(site, *options):
    for sample in glass_alerts([RATTLE] * 8, "wrong"):
        write_private(site.samples_folder / "a" / f"{sample.id}.json", sample.model_dump_json())
    return roomseer("retrain", "--version", "2", "--out", "2.zip", *options)


def test_training_and_export_build_on_the_last_push(office):
    with office.run("a") as a:
        assert "gains what retraining taught it of `other`" in retrain_on_rattles(office.site)
        roomseer("push", "2.zip")
        for name in ("microwave", "zipper"):
            roomseer("train", "sounds", office.trained / f"{name}-clips", "--out", "fitted")
        assert "LOSS" not in roomseer("export", "fitted", "--version", "3", "--out", "3.zip")
        roomseer("push", "3.zip")
        a.wait_for("health", bundle="3")
        third = office.site.folder / "3.zip"
        assert {"microwave", "zipper"} <= {*labels(third)}
        assert [each.version for each in ancestors(Bundle.read(third))] == ["2", "1"]
        assert "nothing changes" in roomseer("export", "fitted", "--version", "4", "--out", "4.zip")

        office.export(None, "5", "--base", office.base)
        shown = roomseer("push", "5.zip", status=1)
        assert "LOSS: `sounds` loses `microwave`, `zipper`" in shown
        assert "LOSS: `sounds` loses what retraining taught it of `other`" in shown

        roomseer("rollback")
    assert "Compared with 2:" in office.export(None, "6")
    assert "zipper" not in labels(office.site.folder / "6.zip")


def test_a_released_site_builds_on_its_newest_copy_and_a_room_on_its_own(office):
    for age_s, (version, room) in enumerate([("8", "b"), ("7", None), ("9", None)]):
        path = write_bundle(office.site.folder / "copy.zip", version, room=room)
        os.utime(path.rename(pushed_path(office.site, parcel_of(path).id)), (0, 9 - age_s))
    assert "Compared with 7:" in office.export(None, "x")
    assert "Compared with 8:" in office.export(None, "x", "--room", "b")
    office.export(None, "x", "--base", "starter")
    assert ancestors(Bundle.read(office.site.folder / "x.zip"))[0].version.startswith("starter-")


def test_a_retraining_without_the_networks_does_not_reach_a_room_that_has_them(office, networks, tmp_path):
    rich = build_bundle("1+mediapipe", FittedTask.all_of(Bundle.read(office.base)).values(), networks)
    save_bundle(rich, tmp_path / "rich.zip")
    note_flash(office.site, "b", tmp_path / "rich.zip")
    with office.run("a"), office.run("b", installed=tmp_path / "rich.zip") as b:
        roomseer("site", "init", "--keep-samples")
        roomseer("collect")
        shown = retrain_on_rattles(office.site, "--base", office.base)
        assert "rooms that run 1+mediapipe would lose something" in shown
        assert "run different bundles" in refusal("retrain")
        shown, complaint = printed("push", "2.zip", status=1)
    assert "LOSS: it loses the network blazeface" in shown
    assert "since b would lose" in complaint
    assert {health["bundle"] for health in b.on("health")} == {"1+mediapipe"}


def test_a_second_workstation_compares_with_what_the_first_pushed(office, tmp_path):
    second = shutil.copytree(office.site.folder, tmp_path / "second", ignore=shutil.ignore_patterns("data"))
    office.export("zipper", "2", "--base", office.base)
    roomseer("push", "2.zip")
    assert "LOSS: `sounds` loses `zipper`" in roomseer("push", office.base, "--site", second, status=1)
    shutil.rmtree(second / "bundles")
    roomseer("status", "--site", second)
    assert "Compared with 2:" in office.export(None, "3", "--site", second)


def test_a_broker_that_has_forgotten_costs_neither_the_comparison_nor_the_line(office):
    office.export("zipper", "2", "--base", office.base)
    roomseer("push", "2.zip")
    with surveyed(office.site) as fleet:
        fleet.brokers.publish([(fleet.command_topic(name, BUNDLE), b"") for name in "ab"], retain=True)
    assert "LOSS: `sounds` loses `zipper`" in roomseer("push", office.base, status=1)
    office.export(None, "3", "--room", "a")
    roomseer("push", "3.zip")
    assert "Compared with 2:" in office.export(None, "4")


def test_a_released_site_does_not_build_on_what_it_rolled_back(office):
    roomseer("push", write_bundle(office.site.folder / "2.zip", "2"))
    roomseer("rollback")
    (office.site.bundles_folder / "pushed.json").unlink()
    roomseer("status")
    assert newest_parcel(office.site) is None


def test_a_push_that_a_device_refused_is_not_built_on(office):
    roomseer("push", write_bundle(office.site.folder / "2.zip", "2"))
    with office.site.device_config_path("a").open("a") as config:
        config.write('[[rules]]\nname = "visitor"\nevent = "knock"\n')
    with office.run("a") as a:
        a.wait_for("health", bundle="2")
        faulty = write_bundle(office.site.folder / "3.zip", "3", tasks=["sounds"])
        assert "Stopped at a" in printed("push", faulty, "--yes", status=1)[1]
    assert "Compared with 2:" in office.export(None, "4")


def test_one_push_holds_a_site_at_a_time(office, tmp_path):
    push = [*COMMAND, "push", write_bundle(tmp_path / "2.zip", "2")]
    with held(office.site, "bundle 3"):
        second = subprocess.run(push, capture_output=True, text=True)
    assert (second.returncode, waiting(office.site)) == (1, {})
    assert "Another push, of bundle 3, holds this site" in second.stderr
    roomseer(*push[-2:])
    assert waiting(office.site) == {"a": "2", "b": "2"}


@pytest.mark.parametrize("command", [["push"], ["flash", "a", "--boot", ".", "--bundle"]])
def test_emotions_reach_no_workplace(office, command):
    starter = Bundle.read(STARTER_PATH).manifest.tasks
    entries = {name: starter[name].model_dump() for name in ("sounds", "presence", "events", "expressions")}
    entries["expressions"]["labels"] = ["neutral", "very_angry"]
    bundle = write_bundle(office.site.folder / "2.zip", "2", tasks=entries)
    assert "(very_angry), and the EU AI Act, Art. 5(1)(f)" in refusal(*command, bundle, "--yes")
    if command == ["push"]:
        office.site.update(workplace_or_school=False)
        roomseer("push", bundle)
        assert waiting(office.site) == {"a": "2", "b": "2"}
