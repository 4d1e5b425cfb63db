"""A mute through real pushes, on the site's own broker."""

from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.session import surveyed
from support.fleet import carry_out, pass_every_self_test, push, running_device, write_bundle
from support.media import room_noise, write_wav
from support.sites import make_site, running_broker


def test_a_mute_lasts_through_pushed_settings_and_a_pushed_bundle(tmp_path, monkeypatch):
    pass_every_self_test(monkeypatch)
    site = make_site(tmp_path / "site", ["a"])
    sound, bundle = write_wav(tmp_path / "room.wav", room_noise(5)), write_bundle(tmp_path / "1.zip", "1")
    with running_broker(site), running_device(site, "a", sound, bundle) as device, surveyed(site) as fleet:
        assert fleet.ask("mute", {"a": {"rule": "alarm", "for_s": 3600}})["a"]["ok"]
        with site.device_config_path("a").open("a") as config:
            config.write('[[rules]]\nname = "fire"\nevent = "alarm"\n')
        carry_out(fleet, plans.push_settings(fleet, ["a"], 20))
        push(fleet, write_bundle(tmp_path / "2.zip", "2"), soak_s=0)
        health = device.wait_for("health", bundle="2")
    assert "fire" in health["rules"]
    assert 3500 < health["muted"]["alarm"] < 3600
