"""What an alert says when its rule gives no message."""

from datetime import datetime

import pytest

from roomseer_edge.config.rules import Rule
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.situation import OngoingEvent, Situation


def message(rule, state):
    start = {"id": 1, "confidence": 1, "t": 0.0}
    events = {rule["event"]: OngoingEvent(start, 0.0)} if "event" in rule else {}
    now = Situation(0.0, datetime(2027, 1, 1), {"zones": {"table": 2, "coffee_bar": 0}} | state, {}, events)
    (alert,) = Alerts([Rule(name="r", **rule)]).check(now)
    return alert.fields["message"]


@pytest.mark.parametrize(
    ("rule", "value", "sentence"),
    [
        ({"event": "knock"}, None, "A knock was heard"),
        ({"event": "knock", "zone": "table"}, None, "A knock was heard, with somebody in the table zone"),
        ({"event": "dog_bark"}, None, 'The event "dog bark" was detected'),
        ({"event": "knock", "message": "Open up"}, None, "Open up"),
        ({"state": "occupied"}, True, "Somebody is in the room"),
        ({"state": "occupied", "zone": "table"}, True, "Somebody is in the table zone"),
        (
            {"state": "occupied", "zone": "coffee_bar", "equals": False},
            True,
            "Nobody is in the coffee bar zone",
        ),
        ({"state": "occupied", "message": "Intruder"}, True, "Intruder"),
        ({"state": "people", "above": 6}, 7, "7 people are in the room"),
        ({"state": "people", "below": 2}, 1, "One person is in the room"),
        ({"state": "people", "equals": 0}, 0, "Nobody is in the room"),
        ({"state": "people", "above": 1, "zone": "table"}, 5, "2 people are in the table zone"),
        ({"state": "faces", "above": 2}, 3, "3 faces are in view"),
        ({"state": "speaking", "equals": 0}, 0, "Nobody is speaking"),
        (
            {"state": "activity", "equals": "phone_call"},
            "phone_call",
            'The activity in the room is "phone call"',
        ),
        ({"state": "sound", "equals": ["music", "speech"]}, "music", 'The sound in the room is "music"'),
        ({"state": "camera", "equals": "moved"}, "moved", "The camera has been moved"),
        ({"state": "microphone", "equals": "muted"}, "muted", "The microphone is muted"),
        ({"state": "lights_on"}, True, '"Lights on" applies to the room'),
        ({"state": "chairs", "below": 4}, 3, "The number of chairs in the room is 3"),
    ],
)
def test_every_kind_of_condition_has_a_sentence(rule, value, sentence):
    assert message(rule, {rule.get("state"): value}) == sentence
