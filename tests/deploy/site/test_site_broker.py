"""The generated configuration, under a real Mosquitto."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from roomseer_deploy.site.broker_process import reload_broker
from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.folder import ALERT_READER, CONSUMER, HOME_ASSISTANT, Site
from roomseer_edge.mqtt.bookmark import bookmark_topic
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.mqtt.home_assistant import discovery_topic
from support.broker import MOSQUITTO
from support.sites import logged_in, make_site, running_broker, site_command
from support.waiting import free_port, wait_until

A, B, CHUNK = "roomseer/hq/a/", "roomseer/hq/b/", "roomseer-bundles/hq/x/0"
REPORTS = ["availability", "state", "health", "alerts", "events/knock"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("site") / "Büro #1 $HOME", ["a", "b"])
    with running_broker(site):
        yield site


def device(site, name):
    return site.device_config(name).broker_address()


def topics_read(site, address, topics, last_topic):
    with logged_in(address, ["#"]) as reader, logged_in(site.operator_addresses()[0]) as operator:
        assert all(operator.may_write(topic) for topic in (*topics, last_topic))
        return reader.topics_before(last_topic)


def test_a_device_writes_its_own_topics(site):
    topics = [*(A + topic for topic in (*REPORTS, "reply/bundle", "set/pause")), discovery_topic("hq", "a")]
    with logged_in(device(site, "a")) as client:
        assert all(map(client.may_write, topics))


def test_a_device_cannot_write_another_devices_topic_or_its_own_updates(site):
    topics = [B + "alerts", B + "set/pause", A + "set/bundle", discovery_topic("hq", "b"), CHUNK]
    with logged_in(replace(device(site, "a"), username="b"), client_id="b") as client:
        assert not any(map(client.may_write, [*topics, "roomseer-revoked/hq/1"]))


def test_a_device_cannot_read_another_devices_topic(site):
    topics = [B + "set/bundle", B + "state", B + "alerts", A + "state", CHUNK, A + "set/bundle"]
    assert topics_read(site, device(site, "a"), topics, A + "set/pause") == [CHUNK, A + "set/bundle"]


def test_a_device_cannot_take_over_another_session(site):
    with logged_in(device(site, "b"), client_id="b") as other, logged_in(device(site, "a"), client_id="b"):
        assert other.may_write(B + "state")


def test_no_certificate_no_login(site, tmp_path):
    anonymous = replace(device(site, "a"), certificate_file=None, key_file=None)
    foreign = replace(device(make_site(tmp_path, ["a"]), "a"), port=anonymous.port, ca_file=site.ca_file)
    assert "wants a client certificate" in check_broker(anonymous).cause
    assert "refused the client certificate" in check_broker(foreign).cause


def test_no_password_no_account(site):
    guess = replace(site.consumer_address(), password_file=None, password="guess")
    assert "refused the user name or password" in check_broker(guess).cause
    assert "wants a user name" in check_broker(replace(guess, username=None)).cause


@pytest.mark.parametrize("account", [CONSUMER, ALERT_READER])
def test_a_reader_cannot_write(site, account):
    name = site.account_address(account).username
    own = [f"roomseer/hq/{name}/alerts", discovery_topic("hq", name), bookmark_topic("hq", name)]
    with logged_in(site.account_address(account)) as client:
        assert not any(map(client.may_write, [A + "alerts", A + "set/pause", A + "set/live", CHUNK, *own]))


def test_the_consumer_reads_reports_only(site):
    reports = [A + topic for topic in REPORTS]
    topics = [A + "set/settings", A + "reply/teach", CHUNK, *reports]
    assert topics_read(site, site.consumer_address(), topics, B + "alerts") == reports


def test_the_alert_reader_reads_alerts_only(site):
    address = site.account_address(ALERT_READER)
    assert (address.username, address.password_file.name) == ("roomseer/hq", "alerts-only.password")
    topics = [A + topic for topic in (*REPORTS, "conversation", "reaction", "set/settings", "reply/journal")]
    topics += [CHUNK, discovery_topic("hq", "a"), bookmark_topic("hq", "a"), "roomseer/hq/hq/events/state"]
    assert topics_read(site, address, topics, B + "alerts") == [A + "alerts"]


def test_no_name_gives_a_device_the_alert_readers_rights(site):
    site_command(site.folder, "add", "alerts", "hq", "roomseer/hq")
    for name in ("alerts", "hq", "roomseer-hq"):
        assert topics_read(site, device(site, name), [A + "alerts"], f"roomseer/hq/{name}/set/live") == []


def test_a_site_without_the_alert_reader_works_and_gains_it_at_init(tmp_path):
    site = make_site(tmp_path, ["a", "b"])
    site.password_file(ALERT_READER).unlink()
    passwords = {path: path.read_text() for path in site.secrets_folder.glob("*.password")}
    with running_broker(site):
        site_command(tmp_path, "revoke", "b")
        assert "roomseer/hq:" not in (site.broker_folder / "passwords").read_text()
        site_command(tmp_path, "init")
        assert reload_broker(site)
        wait_until(lambda: check_broker(site.account_address(ALERT_READER)) is None)
    assert passwords == {path: path.read_text() for path in passwords}


def test_home_assistant_discovers_reads_and_pauses(site):
    address, topics = site.account_address(HOME_ASSISTANT), [discovery_topic("hq", "a"), A + "state"]
    assert topics_read(site, address, [A + "set/settings", *topics], B + "alerts") == topics
    with logged_in(address) as client:
        assert all(map(client.may_write, [A + "set/pause", "homeassistant/status"]))
        assert not any(map(client.may_write, [A + "set/bundle", f"roomseer/hq/{HOME_ASSISTANT}/alerts"]))


def test_a_device_added_while_the_broker_runs_needs_no_reload(site):
    site_command(site.folder, "add", "late")
    assert check_broker(device(site, "late"), "roomseer/hq/late/") is None


def test_only_this_sites_broker_is_signalled(site, tmp_path):
    copy = Site.open(shutil.copytree(site.folder, tmp_path / "copy"))
    assert not reload_broker(copy)
    lookalike = ["sh", "-s", "--", "-c", copy.broker_folder / "mosquitto.conf"]
    with subprocess.Popen(lookalike, stdin=subprocess.PIPE) as process:
        assert not reload_broker(copy)
    assert process.returncode == 0


def test_the_broker_is_still_reloaded_after_a_second_one_failed_to_start(site):
    second = subprocess.run([MOSQUITTO, "-c", site.broker_folder / "mosquitto.conf"], capture_output=True)
    assert second.returncode
    assert reload_broker(site)


@pytest.mark.parametrize("reader", [CONSUMER, ALERT_READER])
def test_alerts_wait_for_a_reader_across_a_restart_and_a_reload(tmp_path, reader):
    site = make_site(tmp_path, ["a", "b"])
    account = site.account_address(reader)
    subscribe = ["mosquitto_sub", "-h", account.host, "-p", str(account.port), "--cafile", site.ca_file]
    subscribe += ["-u", account.username, "-P", account.read_password()]
    subscribe += ["-c", "-i", "pager", "-q", "1", "-t", "roomseer/hq/+/alerts", "-W", "15"]
    with running_broker(site) as broker:
        subprocess.run([*subscribe, "-E"], check=True)
        with logged_in(device(site, "a")) as client:
            assert client.may_write(A + "alerts", "glass")
        broker.restart()
        site_command(tmp_path, "revoke", "b")
        with logged_in(device(site, "a")) as client:
            assert client.may_write(A + "alerts", "alarm")
        assert subprocess.check_output([*subscribe, "-C", "2"]) == b"glass\nalarm\n"


def test_it_runs_as_an_owner_who_is_not_root():
    with tempfile.TemporaryDirectory() as folder:
        site = make_site(Path(folder), ["a"])
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
            init_site(site.folder)
        with running_broker(site) as broker:
            assert check_broker(device(site, "a"), A) is None
            assert "Uid:\t0" not in Path(f"/proc/{broker.process.pid}/status").read_text()
            site_command(site.folder, "revoke", "a")


def test_after_a_move_both_addresses_work(tmp_path):
    site = make_site(tmp_path, ["a"])
    former, url = device(site, "a"), f"mqtts://localhost:{free_port()}"
    site_command(tmp_path, "move", url)
    site = Site.open(tmp_path)
    assert site.device_config("a").broker == url
    assert [address.host for address in site.operator_addresses()] == ["localhost", "127.0.0.1"]
    with running_broker(site):
        assert not any(map(check_broker, [former, device(site, "a"), *site.operator_addresses()]))
