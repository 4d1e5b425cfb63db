"""Retained messages, from a stand-in for a broker that sends them apart from live ones, as EMQX does."""

from types import SimpleNamespace

from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.retained import up_to_echo
from roomseer_edge.mqtt.connection import Answer, PublishOutcome, Received


def test_on_an_existing_broker_those_that_trail_the_echo_are_read(tmp_path):
    site = init_site(tmp_path / "site", "mqtt://127.0.0.1:1", existing=True)
    polls = [[], [Received("a", b"1", True)], [], [Received("b", b"2", True)]]

    def publish(topic, echo):
        polls.insert(0, [Received(topic, echo, False), Answer(1, PublishOutcome.TAKEN)])
        return 1

    connection = SimpleNamespace(publish=publish, poll=lambda _: polls.pop(0) if polls else [])
    events = up_to_echo(connection, "echo", site.settings.retained_lag_s)
    assert [event.topic for event in events if isinstance(event, Received)] == ["echo", "a", "b"]
