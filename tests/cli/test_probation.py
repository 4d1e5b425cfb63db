"""What does and does not take a good push back, with real runtimes and the site's broker."""

import json
import subprocess
from contextlib import contextmanager
from itertools import cycle

from roomseer_edge.sources.recordings import read_samples
from support.command import COMMAND, payloads, starts
from support.faulty_bundles import without_event
from support.fleet import pass_every_self_test, running_device, write_bundle
from support.in_process import roomseer, run_messages
from support.media import RATE, mixed, room_noise, write_wav
from support.sites import make_site, running_broker
from support.waiting import wait_until

SLAMS = (4, 11, 13)
"""Takes that the starter without networks hears as they are."""
RULES = '[[rules]]\nname = "door_slam"\n[[rules]]\nname = "visitor"\nevent = "knock"\n'


@contextmanager
def killed_at_the_end(*arguments, log):
    command = [*COMMAND, "run", *arguments, "--loop", "--realtime", "--jsonl"]
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out)
    try:
        wait_until(lambda: "/health" in log.read_text(), timeout_s=30)
        yield
    finally:
        process.kill()
        process.wait()


def test_a_push_outlives_a_power_cut_and_real_slams_but_no_crash_and_a_dead_rule_is_reported(
    data, tmp_path, monkeypatch
):
    pass_every_self_test(monkeypatch)
    site = make_site(tmp_path / "site", ["a"])
    old, new = without_event(tmp_path / "1.zip", "1", "knock"), write_bundle(tmp_path / "2.zip", "2")
    quiet = write_wav(tmp_path / "quiet.wav", room_noise(5))
    takes = sorted(data.glob("dcase2016-office/doorslam/*.flac"))
    clips = [read_samples(takes[index])[: 2 * RATE] for index in SLAMS]
    slams = write_wav(tmp_path / "slams.wav", mixed(room_noise(65), *zip(range(1, 65, 4), cycle(clips))))
    state, at_site = tmp_path / "state-a", ("--site", site.folder)
    options = ("--config", site.device_config_path("a"), "--bundle", old, "--state-dir", state, "--publish")

    with running_broker(site):
        with running_device(site, "a", quiet, old):
            roomseer("push", new, "--yes", *at_site)
        with site.device_config_path("a").open("a") as config:
            config.write(RULES)
        with killed_at_the_end(quiet, *options, log=tmp_path / "log"):
            record = json.loads((state / "boot.json").read_text())
        (state / "boot.json").write_text(json.dumps(record | {"boot_id": "that of the boot before the cut"}))

        messages = run_messages(slams, *options)
        health = payloads(messages, "health")[-1]
        assert len(starts(messages, "door_slam")) >= 16
        assert (health["bundle"], health["updates"]["bundle"]["state"]) == ("2", "probation")

        with killed_at_the_end(quiet, *options, log=tmp_path / "log"):
            assert "cannot fire" not in roomseer("status", *at_site)
        with running_device(site, "a", quiet, old) as device:
            status = roomseer("status", *at_site)
            assert "reverted: 2: the device crashed during its trial" in status
            assert "a: The rule visitor cannot fire: there is no event knock." in status
            assert device.on("health")[-1]["rules"]["visitor"] == "it cannot fire: there is no event knock"

            roomseer("push", new, "--yes", *at_site)
            health = device.wait_for("health", bundle="2")
            assert (health["problems"], health["rules"]["visitor"]) == ([], "no knock so far")
