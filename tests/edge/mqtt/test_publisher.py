import gc
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Command, Message
from roomseer_edge.mqtt import connection as connection_module
from roomseer_edge.mqtt import journal
from roomseer_edge.mqtt import publisher as publisher_module
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.mqtt.connection import Answer, Connection, PublishOutcome
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.mqtt.publisher import Publisher
from support.broker import Proxy
from support.certificates import Authority
from support.waiting import free_port, wait_until

PREFIX = "roomseer/s/d/"
DISCOVERY = "homeassistant/device/d/config"
READ_ALL = "topic read #\ntopic read $SYS/#\n"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(connection_module, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(connection_module, "MAX_RETRY_S", 0.1)
    monkeypatch.setitem(publisher_module.RETRY_S, PublishOutcome.REFUSED, 0.05)


@pytest.fixture
def device(mosquitto):
    """Makes publishers, and closes them before the broker stops."""
    with ExitStack() as stack:

        def make(address=mosquitto.url, state="state", **options):
            address = BrokerAddress.parse(address) if isinstance(address, str) else address
            outbox = Outbox(mosquitto.folder / state)
            return stack.enter_context(closing(Publisher(address, PREFIX, outbox, **options)))

        yield make


@pytest.fixture
def proxy(mosquitto):
    with closing(Proxy(mosquitto.port)) as proxy:
        yield proxy


def poll_until(publisher, condition):
    wait_until(lambda: [publisher.poll(), condition()][1])


def poll_for(publisher, duration_s):
    end_s = time.monotonic() + duration_s
    poll_until(publisher, lambda: time.monotonic() > end_s)


def alert(id, size=0):
    return Message("alerts", {"id": id, "time": "then", **({"message": "x" * size} if size else {})})


def arrived(received, topic="alerts", field="id"):
    return [payload[field] for whole_topic, payload in received() if whole_topic == PREFIX + topic]


def test_unsent_messages_vanish_on_reboot(mosquitto, device):
    first = device()
    for number in range(120):
        first.send(alert(number))
    assert "cannot be reached" in first.fault
    first.close()
    mosquitto.start()
    received = mosquitto.subscribe()
    second = device()
    second.send(alert("new"))
    second.close()
    wait_until(lambda: len(received()) == 121)
    assert [payload for _, payload in received()][:120] == [
        {"id": number, "time": "then", "late": True} for number in range(120)
    ]
    assert arrived(received)[-1] == "new"
    assert len(device().outbox) == 0


def test_only_what_an_outage_held_up_is_late(mosquitto, device, proxy, monkeypatch):
    monkeypatch.setattr(publisher_module, "LATE_S", 600)
    mosquitto.start()
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    deliver(publisher, "before")
    proxy.mute()
    publisher.send(alert("during"))
    proxy.cut()
    poll_until(publisher, lambda: not publisher.outbox)
    publisher.send(alert("after"))
    poll_until(publisher, lambda: arrived(received) == ["before", "during", "after"])
    assert arrived(received, field="late") == [False, True, False]


def crash(broker):
    """It comes back as it last saved itself."""
    broker.process.kill()
    broker.process.wait()
    broker.start(settings=saving(broker))


def saving(broker):
    return ["persistence true", f"persistence_location {broker.folder}/"]


def save(broker):
    broker.process.terminate()
    broker.process.wait()
    broker.start(settings=saving(broker))


def deliver(publisher, *ids):
    for id in ids:
        publisher.send(alert(id))
    poll_until(publisher, lambda: not publisher.outbox and publisher.is_up)
    poll_until(publisher, lambda: not publisher._unanswered)  # the bookmark too


@pytest.mark.parametrize("saved", [[], [1, 2]])
@pytest.mark.parametrize("is_restarted", [False, True])
def test_what_a_crashed_broker_forgot_comes_again_and_nothing_else(mosquitto, device, saved, is_restarted):
    mosquitto.start(settings=saving(mosquitto))
    session = PREFIX + "alerts", ["--disable-clean-session", "--id", "pager"]
    mosquitto.subscribe(session[0], [*session[1], "-C", "1"])  # it leaves at the first message, the version
    publisher = device()
    deliver(publisher, *saved)
    save(mosquitto)
    deliver(publisher, 3, 4, 5)
    if is_restarted:
        publisher.close()
    crash(mosquitto)
    deliver(device() if is_restarted else publisher, 6)
    received = mosquitto.subscribe(*session)
    wait_until(lambda: 6 in arrived(received))
    repeats = [(payload["id"], payload.get("repeat", False)) for _, payload in received()]
    assert repeats == [*((id, False) for id in saved), (3, True), (4, True), (5, True), (6, False)]


def test_a_dropped_connection_or_a_restart_repeats_nothing(mosquitto, device, proxy):
    mosquitto.start()
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    deliver(publisher, 1, 2)
    proxy.cut()
    deliver(publisher, 3)
    publisher.close()
    deliver(device(), 4)
    wait_until(lambda: 4 in arrived(received))
    assert arrived(received) == [1, 2, 3, 4]


def test_a_device_does_not_repeat_the_alerts_of_another_that_had_its_folder(mosquitto, device):
    mosquitto.start()
    with closing(device()) as publisher:
        deliver(publisher, 1)
    outbox = Outbox(mosquitto.folder / "state")
    with closing(Publisher(BrokerAddress.parse(mosquitto.url), "roomseer/s/other/", outbox)):
        assert outbox.journal.page({}) == {"alerts": [], "last": None}


def test_a_broker_that_refuses_the_bookmark_gets_the_last_hour_again(mosquitto, device, proxy, monkeypatch):
    mosquitto.start(acl=f"{READ_ALL}topic write {PREFIX}alerts\n")
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    with monkeypatch.context() as patch:
        patch.setattr(journal, "time", SimpleNamespace(time=lambda: time.time() - 4000))
        deliver(publisher, "old")
    deliver(publisher, 1, 2)
    proxy.cut()
    deliver(publisher, 3)
    wait_until(lambda: 3 in arrived(received))
    assert arrived(received) == ["old", 1, 2, 1, 2, 3]
    assert publisher.fault is None


def test_a_broker_that_hangs_up_on_the_bookmark_still_gets_the_alerts(mosquitto, device, proxy):
    proxy.hangs_up_at = b"roomseer-bookmarks"
    mosquitto.start()
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    deliver(publisher, 1)
    publisher.send(alert(2))
    poll_until(publisher, lambda: 2 in arrived(received) and publisher.fault is None)


def test_a_half_open_connection_is_given_up(mosquitto, device, proxy, monkeypatch):
    mosquitto.start()
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    monkeypatch.setattr(connection_module, "ANSWER_S", 0.3)
    proxy.mute()
    publisher.send(alert(1))
    poll_until(publisher, lambda: arrived(received) and not publisher.outbox)
    assert arrived(received, field="late")[0]


def test_a_broker_that_ignores_mqtt_5_gets_3_1_1(device, monkeypatch):
    pytest.importorskip("amqtt")
    from roomseer_cli.demo.broker import embedded_broker

    monkeypatch.setattr(connection_module, "FIRST_ANSWER_S", 0.2)
    with embedded_broker() as address, closing(device(address)) as publisher:
        publisher.send(alert(1))
        poll_until(publisher, lambda: not publisher.outbox)


def test_failed_attempts_leak_no_sockets(mosquitto, device, request):
    mosquitto.start(settings=["allow_anonymous false"])
    publisher = device()
    assert "wants a user name and password" in publisher.fault
    gc.disable()  # a long run collects old cycles very seldom
    request.addfinalizer(gc.enable)
    before = len(list(Path("/dev/fd").iterdir()))
    poll_for(publisher, 0.7)
    assert len(list(Path("/dev/fd").iterdir())) <= before + 6


def test_a_hung_name_lookup_does_not_hold_up_sensing(device, monkeypatch):
    is_released, has_returned = threading.Event(), threading.Event()

    def hang(*_):
        is_released.wait(15)
        has_returned.set()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    monkeypatch.setattr(publisher_module, "PATIENCE_S", 0.05)
    publisher = device()
    publisher.send(alert(1))
    publisher.poll()
    publisher.close()
    assert not has_returned.is_set()
    is_released.set()


def test_the_will_is_retained_but_the_birth_message_is_not(mosquitto, device, proxy):
    mosquitto.start()
    publisher = device(proxy.url, announcements={DISCOVERY: "old"})
    retained = {"availability": "online", "state": {"people": 2}, "health": {"fps": 10}}
    for topic, payload in retained.items():
        publisher.send(Message(topic, payload))
    publisher.announce({DISCOVERY: "new"})
    expected = {PREFIX + topic: payload for topic, payload in retained.items()} | {DISCOVERY: "new"}
    received = mosquitto.subscribe("#")
    poll_until(publisher, lambda: dict(received()) == expected)
    proxy.cut()
    wait_until(lambda: (PREFIX + "availability", "offline") in received())
    poll_until(publisher, lambda: dict(received()) == expected)
    mosquitto.stop()
    mosquitto.start()
    received = mosquitto.subscribe("#")
    poll_until(publisher, lambda: dict(received()) == expected)


def test_two_devices_share_a_client_id(mosquitto, device, caplog, monkeypatch):
    mosquitto.start()
    first, clone = device(), device(state="clone")
    poll_until(clone, lambda: [first.poll(), all("clone" in str(one.fault) for one in (first, clone))][1])
    clone.close()
    assert caplog.text.count("has a clone") == 2
    monkeypatch.setattr(connection_module, "STEADY_S", 0.1)
    poll_until(first, lambda: first.fault is None)


def test_a_refused_topic_waits_in_order_and_starves_no_alert(mosquitto, device, caplog):
    mosquitto.start(acl=f"{READ_ALL}topic write {PREFIX}alerts\n")
    received, publisher = mosquitto.subscribe(), device()
    for number in range(60):  # more than are sent at a time
        publisher.send(Message("events/knock", {"id": number}))
    publisher.send(alert(1))
    poll_until(publisher, lambda: len(publisher.outbox) == 60 and arrived(received) == [1])
    poll_for(publisher, 0.2)
    assert "events/knock (not authorized)" in publisher.fault
    mosquitto.stop()
    mosquitto.start()
    received = mosquitto.subscribe(PREFIX + "events/+")
    poll_until(publisher, lambda: not publisher.outbox and len(received()) == 60)
    assert arrived(received, "events/knock") == list(range(60))
    assert all(arrived(received, "events/knock", "late"))
    assert publisher.fault is None
    assert caplog.text.count(f"refuses messages on {PREFIX}events") == 1


def test_a_refused_alert_is_tried_again(mosquitto, device):
    mosquitto.start(acl=READ_ALL)
    received, publisher = mosquitto.subscribe(), device()
    publisher.send(alert(1))
    poll_until(publisher, lambda: publisher.fault)
    (mosquitto.folder / "acl").write_text("topic readwrite #\n")
    mosquitto.process.send_signal(signal.SIGHUP)
    poll_until(publisher, lambda: arrived(received) and not publisher.fault)
    assert arrived(received, field="late") == [True]


def test_a_refused_discovery_topic_disturbs_nothing(mosquitto, device, caplog):
    mosquitto.start(acl=f"{READ_ALL}topic write roomseer/#\n")
    received, publisher = mosquitto.subscribe(), device(announcements={DISCOVERY: "x"})
    poll_until(publisher, lambda: caplog.records)
    poll_for(publisher, 0.2)
    publisher.send(alert(1))
    poll_until(publisher, lambda: arrived(received))
    assert publisher.fault is None
    assert [DISCOVERY in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("limit", ["max_packet_size 1000", "message_size_limit 1000", "a hang-up"])
def test_a_message_that_is_too_large_stays_and_the_rest_go_on(mosquitto, device, proxy, limit):
    proxy.hangs_up_at = b"x" * 1000 if limit == "a hang-up" else None
    mosquitto.start(settings=[] if proxy.hangs_up_at else [limit])
    received, publisher = mosquitto.subscribe(), device(proxy.url)
    for message in (alert("large", 2000), alert(1), alert(2)):
        publisher.send(message)
    poll_until(publisher, lambda: len(publisher.outbox) == 1 and arrived(received) == [1, 2])
    assert "refuses messages on roomseer/s/d/alerts" in publisher.fault


def test_a_workstation_sends_a_large_command_and_sees_refusals(mosquitto, device):
    mosquitto.start(acl="topic readwrite roomseer/#\n")
    mosquitto.publish(PREFIX + "set/pause", "ON", retain=True)
    publisher, chunk, commands, answers = device(), bytes(range(256)) * 400, [], []
    with closing(Connection(BrokerAddress.parse(mosquitto.url))) as workstation:
        workstation.wait_for_first_attempt()
        tickets = [workstation.publish(topic, chunk) for topic in (PREFIX + "set/chunk", "elsewhere")]
        wait_until(lambda: commands.extend(publisher.poll(wait_s=5)) or len(commands) == 2)
        wait_until(lambda: answers.extend(workstation.poll()) or len(answers) == 3)
    assert commands == [Command("pause", b"ON", is_replay=True), Command("chunk", chunk)]
    assert answers[1:] == [
        Answer(tickets[0], PublishOutcome.TAKEN),
        Answer(tickets[1], PublishOutcome.REFUSED, "not authorized"),
    ]


def test_the_check_leaves_a_running_device_alone(mosquitto, device):
    mosquitto.start(acl=f"{READ_ALL}topic write {PREFIX}#\n")
    received, publisher, address = mosquitto.subscribe(), device(), BrokerAddress.parse(mosquitto.url)
    assert check_broker(address, PREFIX) is None
    assert "roomseer/s/other/#" in check_broker(address, "roomseer/s/other/").remedy
    publisher.send(alert(1))
    poll_until(publisher, lambda: arrived(received))
    assert [topic.removeprefix(PREFIX) for topic, _ in received()] == ["reply/doctor", "alerts"]
    assert publisher.fault is None


def test_a_wrong_password_is_said_once_and_never_shown(mosquitto, device, caplog):
    users, password = mosquitto.folder / "users", mosquitto.folder / "password"
    users.write_text("room:right secret\n")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True)
    mosquitto.start(settings=[f"password_file {users}"])
    password.write_text("wrong secret\n")
    address = BrokerAddress.parse(f"mqtt://room@127.0.0.1:{mosquitto.port}").with_files(
        password_file=password
    )
    publisher = device(address)
    publisher.send(alert(1))
    poll_for(publisher, 0.3)
    assert "refused the user name or password" in publisher.fault
    assert caplog.messages == [publisher.fault]
    (mosquitto.folder / "new").write_text("right secret\r\n")
    (mosquitto.folder / "new").replace(password)
    poll_until(publisher, lambda: not publisher.outbox)
    assert "secret" not in caplog.text + repr(address)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def start_with_tls(mosquitto, authority, **certificate_options):
    """Adds a listener that wants client certificates, and returns its address."""
    port, (certificate, key) = free_port(), authority.issue("broker", **certificate_options)
    files = [f"cafile {authority.certificate}", f"certfile {certificate}", f"keyfile {key}"]
    mosquitto.start(settings=[f"listener {port} 127.0.0.1", *files, "require_certificate true"])
    mosquitto.subscribe()  # once the broker answers, both listeners are open
    return BrokerAddress.parse(f"mqtts://127.0.0.1:{port}")


def test_alerts_arrive_over_tls_with_a_client_certificate(mosquitto, device, authority):
    address = start_with_tls(mosquitto, authority).with_files(authority.certificate, *authority.issue("d"))
    received, publisher = mosquitto.subscribe(), device(address)
    publisher.send(alert(1, size=100_000))
    poll_until(publisher, lambda: arrived(received) == [1])
    assert publisher.fault is None


@pytest.mark.parametrize(("valid_days", "state"), [((7, 9), "is not valid yet"), ((-9, -7), "has expired")])
def test_a_tls_error_names_the_clock(mosquitto, device, authority, caplog, valid_days, state):
    address = start_with_tls(mosquitto, authority, valid_days=valid_days).with_files(authority.certificate)
    publisher = device(address)
    poll_for(publisher, 0.2)
    today = datetime.now(timezone.utc).date()
    assert f"{state} by this device's clock, which says {today}" in publisher.fault
    assert caplog.messages == [publisher.fault]


def test_each_tls_fault_has_its_own_message(mosquitto, authority):
    address, stranger = start_with_tls(mosquitto, authority), Authority(mosquitto.folder, "stranger")
    trusted = authority.certificate
    for wrong, cause in [
        (address, "its certificate is not trusted"),
        (address.with_files(stranger.certificate), "its certificate is not trusted"),
        (address.with_files(trusted), "it wants a client certificate"),
        (address.with_files(trusted, *stranger.issue("foreign")), "refused the client certificate"),
        (address.with_files(trusted, *authority.issue("old", (-9, -7))), "old.crt as expired"),
        (BrokerAddress(address.host, address.port), "whether it wants mqtts://"),
        (BrokerAddress(address.host, mosquitto.port, tls=True), "whether it wants mqtt://"),
    ]:
        assert cause in str(check_broker(wrong))


def test_a_certificate_for_another_host_is_refused(mosquitto, authority):
    address = start_with_tls(mosquitto, authority, host="broker.example").with_files(authority.certificate)
    assert "not for the host name 127.0.0.1" in check_broker(address).cause


def test_unusable_files_are_refused_at_once(tmp_path, authority):
    (certificate, key), (_, other_key) = authority.issue("a"), authority.issue("b")
    locked, locked_key = authority.issue("locked", passphrase=b"secret")
    for url, files, cause in [
        ("mqtt://h", {"ca_file": certificate}, "not encrypted"),
        ("mqtts://h", {"ca_file": tmp_path / "absent"}, "cannot read"),
        ("mqtts://h", {"ca_file": key}, "holds no certificate"),
        ("mqtts://h", {"key_file": key}, "without its certificate"),
        ("mqtts://h", {"certificate_file": certificate}, "holds no private key"),
        ("mqtts://h", {"certificate_file": key, "key_file": certificate}, "a.key: holds no certificate"),
        ("mqtts://h", {"certificate_file": certificate, "key_file": other_key}, "is not the key of"),
        ("mqtts://h", {"certificate_file": locked, "key_file": locked_key}, "passphrase"),
        ("mqtts://h", {"password_file": key}, "needs a URL with a user"),
        ("mqtts://u@h", {"password_file": key}, "does not hold one line"),
        ("mqtts://u@h", {"password_file": tmp_path}, "cannot read"),
    ]:
        with pytest.raises(InputError, match=cause):
            BrokerAddress.parse(url).with_files(**files)
