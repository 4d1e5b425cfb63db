"""The commands of docs/fleet.md, as typed, with real devices and the generated broker."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

from roomseer_cli.options import spread_names
from roomseer_deploy.site.folder import Site
from support.command import COMMAND
from support.fleet import write_bundle
from support.in_process import refusal, roomseer
from support.media import room_noise, write_wav
from support.sites import running_broker
from support.waiting import free_port, wait_until


@contextmanager
def device(folder, name):
    log = folder / f"{name}.jsonl"
    files = ["room.wav", "--config", f"devices/{name}/device.toml", "--bundle", "1.zip", "--state-dir", name]
    with log.open("w") as out:
        flags = ["--publish", "--loop", "--realtime", "--jsonl"]
        process = subprocess.Popen([*COMMAND, "run", *files, *flags], cwd=folder, stdout=out)
    try:
        wait_until(lambda: "/health" in log.read_text(), timeout_s=30)
        yield process
    finally:
        process.terminate()
        process.wait()


def test_from_site_init_to_push_status_and_rollback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("roomseer_deploy.fleet.rollout.MIN_SOAK_S", 0.2)

    def command(line):
        return roomseer(*line.split())

    def statuses():
        return [(each["online"], each["bundle"]) for each in json.loads(command("status --json"))]

    command(f"site init --broker mqtts://127.0.0.1:{free_port()} --account-port {free_port()}")
    command("site add a b c")
    write_wav(tmp_path / "room.wav", room_noise(5))
    for version, room in [("1", None), ("2", None), ("3", "b")]:
        write_bundle(tmp_path / f"{version}.zip", version, room=room)
    with running_broker(Site.open(tmp_path)), ExitStack() as devices:
        a, _ = (devices.enter_context(device(tmp_path, name)) for name in "ab")
        assert command("test-alert a b").count("its alert arrived") == 2

        command("push 3.zip")
        assert command("push 2.zip").splitlines() == [
            "b would lose its own adaptation, 3.",
            "Left as they are. To go ahead without asking, add --yes.",
            "Not compared in a: the bundle there is not known to this workstation.",
            "Not compared in c: the bundle there is not known to this workstation.",
            "a: done, running 2",
            "c: offline; it catches up when it returns",
        ]
        assert statuses() == [(True, "2"), (True, "3"), (False, None)]
        reports = [json.loads(line) for line in (tmp_path / "a.jsonl").open() if "/health" in line]
        assert len({report["payload"]["stream"] for report in reports}) == 1

        command("site renew --signing-key")
        command("rollback --to b c")
        a.kill()
        a.wait()
        devices.enter_context(device(tmp_path, "a"))
        table = command("status")
    assert [line.split()[:3] for line in table.splitlines()[1:4]] == [
        ["a", "now", "1"],
        ["b", "now", "1"],
        [],
    ]
    assert "c: Not yet flashed." in table
    assert "a: The bundle update was reverted: 2: the device crashed" in table
    assert "refused" not in table
    assert "cannot be reached" in refusal("status", "--site", tmp_path)


def test_several_names_can_follow_to():
    assert spread_names(["push", "--to", "a", "b", "x.zip"]) == ["push", "--to", "a", "--to", "b", "x.zip"]
