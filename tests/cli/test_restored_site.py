"""A workstation is lost, and the site goes on from its backup, with a real runtime and the site's broker."""

import json
import shutil

import numpy as np

from roomseer.descent import last_pushed
from roomseer_deploy.history.verdicts import read_verdicts, record_verdict
from roomseer_deploy.site.keeping import choose_keeping
from support.command import payloads
from support.fleet import pass_every_self_test, running_device, write_bundle
from support.in_process import roomseer, run_messages
from support.media import RATE, mixed, room_noise, write_wav
from support.sites import files_of, make_site, running_broker, site_command


def beeps():
    """Eight bursts, which the starter takes for an alarm."""
    rng, time_s = np.random.default_rng(0), np.arange(int(1.8 * RATE)) / RATE
    burst = np.sin(2 * np.pi * 2000 * time_s) * (time_s % 0.6 < 0.4)
    return mixed(room_noise(49), *[(1 + 6 * n, rng.uniform(0.05, 0.2) * burst) for n in range(8)])


def test_after_a_restore_retraining_has_the_same_lessons_and_rollback_works(tmp_path, monkeypatch):
    pass_every_self_test(monkeypatch)
    monkeypatch.setattr("roomseer_deploy.site.backup_file.SCRYPT_COST", 2)
    monkeypatch.setenv("ROOMSEER_PASSPHRASE", "several words")
    site, installed = make_site(tmp_path / "site", ["a"]), write_bundle(tmp_path / "1.zip", "1")
    choose_keeping(site, True)
    with site.device_config_path("a").open("a") as config:
        config.write('[[rules]]\nname = "alarm"\ncooldown_s = 0\n')
    quiet, nuisance = write_wav(tmp_path / "q.wav", room_noise(5)), write_wav(tmp_path / "b.wav", beeps())
    at_site, retrained = ("--site", site.folder), site.folder / "retrained"
    options = ("--config", site.device_config_path("a"), "--state-dir", tmp_path / "state-a", "--publish")

    def lessons():
        """With no broker running, and nothing left to learn."""
        report = json.loads(roomseer("retrain", "--json", *at_site, status=1))
        return report, read_verdicts(site), files_of(retrained / "memory"), last_pushed(site, None).manifest

    with running_broker(site):
        for alert in payloads(run_messages(nuisance, *options, "--bundle", installed), "alerts"):
            record_verdict(site, "a", alert["id"], is_right=False)
        with running_device(site, "a", quiet, installed):
            roomseer("collect", *at_site)
            roomseer("retrain", "--base", installed, "--version", "2", *at_site)
            roomseer("push", retrained / "2.zip", "--yes", *at_site)
            roomseer("collect", *at_site)
    site_command(site.folder, "backup", "--out", tmp_path / "hq.backup")
    before = lessons()
    assert all(before) and before[0]["base"] == "2"
    shutil.rmtree(site.folder)

    site_command(site.folder, "restore", tmp_path / "hq.backup")

    assert lessons() == before
    with running_broker(site), running_device(site, "a", quiet, installed):
        assert "a: done, running 1" in roomseer("rollback", "--yes", *at_site)
