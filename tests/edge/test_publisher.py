from roomseer_edge.messages import Message
from roomseer_edge.mqtt.address import BrokerAddress
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.mqtt.publisher import Publisher
from support.broker import wait_until


def publisher_for(mosquitto):
    return Publisher(BrokerAddress.parse(mosquitto.url), "roomseer/s/d/", Outbox(mosquitto.folder))


def test_alerts_raised_while_the_broker_is_down_arrive_in_order_on_the_next_run(mosquitto):
    first = publisher_for(mosquitto)
    for number in range(250):
        first.send(Message("alerts", {"id": number}))
    first.close()
    mosquitto.start()
    received = mosquitto.subscribe()
    publisher_for(mosquitto).close()
    wait_until(lambda: len(received()) == 250)
    assert [payload["id"] for _, payload in received()] == list(range(250))
    assert len(Outbox(mosquitto.folder)) == 0


def test_a_restarted_broker_gets_the_retained_messages_again(mosquitto):
    mosquitto.start()
    publisher = publisher_for(mosquitto)
    publisher.send(Message("availability", "online"))
    publisher.send(Message("state", {"people": 2}))
    before = mosquitto.subscribe()
    wait_until(lambda: len(before()) == 2)
    mosquitto.stop()
    mosquitto.start()
    received = mosquitto.subscribe()
    wait_until(lambda: publisher.poll() or len(dict(received())) == 2)
    publisher.close()
    assert dict(received()) == {"roomseer/s/d/availability": "online", "roomseer/s/d/state": {"people": 2}}


def test_a_refused_alert_stays_in_the_outbox(mosquitto, caplog):
    mosquitto.start(acl="topic read #\n")
    publisher = publisher_for(mosquitto)
    publisher.send(Message("alerts", {"id": 1}))
    publisher.close()
    assert len(Outbox(mosquitto.folder)) == 1
    assert "not authorized" in caplog.text
