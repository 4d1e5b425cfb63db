"""Rules as users write them, against scripted states and events."""

from datetime import datetime

import pytest

from roomseer_edge.config.device import Config
from roomseer_edge.config.hours import Week
from roomseer_edge.config.rules import Rule
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.situation import OngoingEvent, Situation
from roomseer_edge.updates.privacy import with_protections

FRIDAY_NOON = datetime(2027, 1, 1, 12)


def raised(alerts, script, local_time=lambda time_s: FRIDAY_NOON, **confidences):
    """`script` has pairs of a duration and a state, which may hold `event=(id, confidence)` of a knock."""
    found, tick = [], 0
    for duration_s, state in script:
        onset_s = tick / 10
        for _ in range(round(10 * duration_s)):
            time_s, tick, events = tick / 10, tick + 1, {}
            if "event" in state:
                start = {"id": state["event"][0], "confidence": state["event"][1], "t": onset_s}
                events = {"knock": OngoingEvent(start, time_s - onset_s)}
            found += alerts.check(Situation(time_s, local_time(time_s), state, confidences, events))
    return found


def times_s(rule, script, **options):
    return [alert.time_s for alert in raised(Alerts([Rule(name="r", **rule)]), script, **options)]


def test_occupied_after_eight_fires_at_eight_for_somebody_who_stays():
    def clock(time_s):
        return datetime(2027, 1, 1, 19, 59) if time_s < 40 else datetime(2027, 1, 1, 20, 0)

    rule = {"state": "occupied", "hours": "20:00-06:00"}
    assert times_s(rule, [(200, {"occupied": True})], local_time=clock) == [40]


def test_more_than_six_people_must_last_and_may_flicker():
    rule = {"state": "people", "above": 6, "min_duration_s": 10}
    six, seven = {"people": 6}, {"people": 7}
    assert times_s(rule, [(20, six), (8, seven), (5, six), (8, seven), (5, six)]) == []
    assert times_s(rule, [(8, seven), (1, six), (8, seven)]) == [11]


def test_what_is_unknown_is_neither_empty_nor_few():
    unknown = [(5, {"occupied": None, "people": None})]
    assert times_s({"state": "occupied", "equals": False}, unknown) == []
    assert times_s({"state": "people", "below": 2}, unknown) == []
    assert times_s({"state": "occupied", "equals": False}, [*unknown, (1, {"occupied": False})]) == [5]


def test_one_person_walking_about_sends_one_alert_and_a_count_of_those_suppressed():
    pacing = [(4, {"occupied": True}), (6, {"occupied": False})] * 20
    away, call = (40, {"occupied": False}), (5, {"occupied": True})
    alerts = Alerts([Rule(name="r", state="occupied", cooldown_s=320)])
    found = raised(alerts, [*pacing, away, call, away, call, away, call])
    assert [(alert.time_s, alert.fields["suppressed"]) for alert in found] == [(0, 0), (330, 2)]


def test_an_episode_that_outlasts_the_cooldown_is_not_lost():
    script = [(5, {"occupied": True}), (40, {"occupied": False}), (60, {"occupied": True})]
    assert times_s({"state": "occupied", "cooldown_s": 60}, script) == [0, 60]


def test_an_event_needs_its_confidence_and_its_duration():
    rule = {"event": "knock", "min_confidence": 0.9, "min_duration_s": 1}
    script = [(3, {"event": (1, 0.8)}), (1, {}), (0.5, {"event": (2, 1)}), (1.5, {}), (3, {"event": (3, 1)})]
    assert times_s(rule, script) == [6]


def test_a_state_needs_its_confidence():
    rule, script = {"state": "sound", "equals": "music", "min_confidence": 0.8}, [(1, {"sound": "music"})]
    assert (times_s(rule, script, sound=0.7), times_s(rule, script, sound=0.9)) == ([], [0])


def test_an_event_is_in_a_zone_if_somebody_just_was():
    at_door, elsewhere = {"zones": {"door": 1}}, {"zones": {"door": 0}}
    knocks = [(1, elsewhere | {"event": (number, 1)}) for number in (1, 2)]
    script = [(1, at_door), (10, elsewhere), knocks[0], (1, at_door), (1, elsewhere), knocks[1]]
    assert times_s({"event": "knock", "zone": "door"}, script) == [14]


@pytest.mark.parametrize(
    ("rule", "explanation"),
    [
        ({"event": "knock", "min_confidence": 0.9}, "at the last knock, a confidence of 0.62 is under 0.9"),
        ({"event": "alarm"}, "no alarm so far"),
        ({"state": "people", "above": 6}, "people is 2"),
        ({"state": "people", "above": 1, "hours": "sat-sun"}, "Fri 12:00 is outside sat-sun"),
        ({"state": "people", "above": 1, "min_duration_s": 30}, "it has lasted 1.9 of 30 s"),
    ],
)
def test_a_rule_says_why_it_did_not_fire(rule, explanation):
    alerts = Alerts([Rule(name="r", **rule)])
    assert not raised(alerts, [(1, {"people": 2, "event": (1, 0.62)}), (1, {"people": 2})])
    assert alerts.explanations() == {"r": explanation}


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("20:00-06:00", [(1, 20), (2, 5)], [(1, 19), (2, 6)]),
        ("Mon \u2013 Friday  20:00 - 6:00", [(1, 23), (2, 5)], [(2, 23), (4, 5)]),
        ("mon-fri 18:00-24:00; sat-sun", [(1, 23), (2, 0), (3, 12)], [(1, 17), (4, 0)]),
        ("sun 22:00-02:00", [(3, 23), (4, 1)], [(3, 1), (4, 23)]),
        ("fri-mon", [(1, 0), (4, 23)], [(5, 0), (7, 23)]),
        ("outside mon-fri 07:00-18:00", [(1, 18), (2, 12), (4, 3)], [(1, 17), (4, 7)]),
        ("Outside (mon-fri 7:00-18:00, sat 09:00-12:00)", [(2, 8), (2, 12), (3, 10)], [(1, 7), (2, 9)]),
        ("outside sun 22:00-02:00", [(3, 21), (4, 2)], [(3, 23), (4, 1)]),
    ],
)
def test_hours_run_past_midnight_and_the_end_of_the_week(text, inside, outside):
    """The first of January 2027 is a Friday."""
    week = Week.parse(text)
    assert [(day, hour) for day, hour in inside + outside if datetime(2027, 1, day, hour) in week] == inside


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("outside mon-fri 07:00-18:00, sat", "not clear how far"),
        ("sat-sun; outside 07:00-18:00", "not clear how far"),
        ("mon-fri outside 07:00-18:00", "not clear how far"),
        ("outside (sat, sun 10:00-12:00)", "may or may not share"),
        ("outside mon-sun", "no time is outside"),
        ("outside", "nothing follows"),
    ],
)
def test_an_outside_that_is_unclear_or_leaves_nothing_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Week.parse(text)


def test_a_rule_for_outside_office_hours_says_that_it_is_within_them():
    alerts = Alerts([Rule(name="r", state="occupied", hours="outside mon-fri 07:00-18:00")])
    assert not raised(alerts, [(1, {"occupied": True})])
    assert alerts.explanations() == {"r": "Fri 12:00 is within mon-fri 07:00-18:00"}


def test_a_push_that_was_not_allowed_to_lift_an_outside_pause_keeps_it_beside_its_own():
    new, old = Config(pause_hours="12:00-13:00"), Config(pause_hours="outside mon-fri 07:00-18:00")
    week = Week.parse(with_protections(new, old, lifted=())["pause_hours"])
    assert [hour for hour in range(24) if datetime(2027, 1, 4, hour) not in week] == [
        *range(7, 12),
        *range(13, 18),
    ]
