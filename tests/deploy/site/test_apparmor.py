"""The advice on AppArmor, in a folder that stands in for Ubuntu's /."""

import subprocess
from functools import partial

import pytest

from roomseer_deploy.site import apparmor
from support.sites import site_command


@pytest.fixture
def ubuntu(tmp_path):
    for folder in ("etc/apparmor.d/local", "etc/apparmor.d/disable", "sys/module/apparmor/parameters"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "etc/apparmor.d/mosquitto").touch()
    (tmp_path / "sys/module/apparmor/parameters/enabled").write_text("Y\n")
    return tmp_path


def test_init_gives_the_local_rule_until_it_is_there(ubuntu, monkeypatch):
    monkeypatch.setattr(apparmor, "apparmor_steps", partial(apparmor.apparmor_steps, root=ubuntu))
    folder, local = ubuntu / "Ann's [site]", ubuntu / "etc/apparmor.d/local/mosquitto"
    local.write_text("# mine\n")
    said = site_command(folder, "init", "--broker", "mqtts://127.0.0.1")
    append, reload = [line.replace("sudo ", "") for line in said.splitlines() if "sudo" in line]
    subprocess.run(append, shell=True, check=True)

    broker = f"{ubuntu}/Ann's \\133site\\135/broker"
    assert local.read_text() == f'# mine\n"{broker}/{{,**}}" r,\n"{broker}/data/**" rwk,\n'
    assert reload.split() == ["apparmor_parser", "--replace", f"{ubuntu}/etc/apparmor.d/mosquitto"]
    assert "AppArmor" not in site_command(folder, "init")


@pytest.mark.parametrize(
    ("file", "text"),
    [("etc/apparmor.d/disable/mosquitto", ""), ("sys/module/apparmor/parameters/enabled", "N\n")],
)
def test_a_profile_that_is_not_in_force_needs_no_rule(ubuntu, file, text):
    (ubuntu / file).write_text(text)
    assert apparmor.apparmor_steps(ubuntu / "site/broker", ubuntu) == []
