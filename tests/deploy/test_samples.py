"""Keeping, teaching, collecting and muting, with a real runtime on the site's own broker."""

import base64
import os
import time

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from roomseer_deploy import samples
from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.history.verdicts import record_verdict
from roomseer_deploy.site.keeping import choose_keeping
from roomseer_edge.samples import store
from roomseer_edge.samples.sample import Sample
from support.fleet import carry_out, running_device, write_bundle
from support.in_process import refusal, roomseer
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.sites import make_site, running_broker
from support.waiting import wait_until


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path / "site", ["a"])
    with running_broker(site):
        yield site


@pytest.fixture
def start(site, tmp_path):
    alarm = write_wav(tmp_path / "alarm.wav", mixed(room_noise(7), (1.2, smoke_alarm(1.5))))
    return lambda: running_device(site, "a", alarm, write_bundle(tmp_path / "1.zip", "1"))


def test_nothing_is_kept_unless_the_site_chose_to_and_a_rule_can_be_muted_instead(site, start, tmp_path):
    with site.device_config_path("a").open("a") as config:
        config.write('[[rules]]\nname = "alarm"\ncooldown_s = 0\n')
    with start() as device, surveyed(site) as fleet:
        assert device.wait_for("alerts")["sample"] is False
        assert fleet.ask("mute", {"a": {"rule": "alarm", "for_s": 60}})["a"]["ok"]
        assert (
            fleet.ask("mute", {"a": {"rule": "alarms", "for_s": 60}})["a"]["error"]
            == "There is no such rule."
        )
        assert "keeps no samples" in fleet.ask("collect", {"a": {}})["a"]["error"]
        assert "--keep-samples" in refusal("teach", "a", "speech", "--site", site.folder)
        device.wait_for("events/alarm", after=2, phase="start")
        assert 0 < device.wait_for("health", lambda health: health["muted"])["muted"]["alarm"] <= 60
    assert len(device.on("alerts")) == 1
    assert not (tmp_path / "state-a/samples").exists()


def test_an_alert_and_a_lesson_travel_encrypted_and_arrive_with_their_feedback(site, start, tmp_path, caplog):
    choose_keeping(site, True)
    kept = tmp_path / "state-a/samples"
    with start() as device, surveyed(site) as fleet:
        alert = device.wait_for("alerts", sample=True)
        mistyped = fleet.ask("teach", {"a": {"label": "musik", "for_s": 2}})["a"]
        roomseer("teach", "a", "music", "--for", "2s", "--site", site.folder)
        wait_until(lambda: {".alert", ".taught"} <= {path.suffix for path in kept.glob("*")})
        record_verdict(site, "a", alert["id"], is_right=False)
        assert "1 marked wrong, 1 taught" in roomseer("collect", "--site", site.folder)
        assert samples.recorded_versions(site) == {"a": "1"}
        for name in ("x.alert", "y.alert"):
            (kept / name).write_bytes(b"for another site's key" * 4)
        assert samples.collect(fleet, ["a"]) == {"a": 0}
        assert "a: 2 of its samples are damaged" in caplog.text
        assert not any(b"means" in path.read_bytes() for path in kept.iterdir())
        choose_keeping(site, False)
        carry_out(fleet, plans.push_settings(fleet, ["a"], 20))
        assert not kept.exists()
    assert "Write music" in mistyped["error"]
    sent = [text for reply in device.on("reply/collect") for text in reply.get("samples", {}).values()]
    assert len(sent) >= 2
    assert not any(b"means" in base64.b64decode(text) for text in sent)
    found = {sample.reason: sample for sample in samples.collected(site)}
    assert (found["alert"].id, found["alert"].verdict, found["alert"].device) == (alert["id"], "wrong", "a")
    assert (found["taught"].task, found["taught"].label) == ("sounds", "music")
    assert found["taught"].statistics["sounds"].pools


def test_the_store_is_capped_with_doubts_going_first_and_its_samples_expire(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_SAMPLES", 3)
    key = base64.b64encode(X25519PrivateKey.generate().public_key().public_bytes_raw()).decode()
    kept = store.SampleStore(tmp_path, key)
    for age_days, name in [(13, "alert1"), (12, "doubt2"), (11, "alert3"), (10, "alert4")]:
        kept.add(Sample(id=name, reason=name[:-1], bundle="1", task="sounds"))
        os.utime(next(tmp_path.glob(f"{name}.*")), (time.time() - age_days * 86_400,) * 2)
    assert kept.ids() == ["alert1", "alert3", "alert4"]
    monkeypatch.setattr(store, "KEPT_DAYS", 12)
    kept.prune()
    assert kept.ids() == ["alert3", "alert4"]
