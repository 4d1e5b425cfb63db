"""Rules against a naive twin that sees the whole day at once, and against anything that TOML can say."""

from datetime import datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from roomseer_edge.config.device import Config
from roomseer_edge.config.hours import Week
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.rule_checks import WATCHABLE_STATES, check_rules
from roomseer_edge.pipeline.rule_watch import EPISODE_GAP_S, FLICKER_S
from roomseer_edge.pipeline.situation import OngoingEvent, Situation
from support.properties import seeded

MONDAY = datetime(2027, 1, 4)
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAY_MIN = 24 * 60
PERIODS = st.tuples(
    st.integers(0, 6), st.integers(0, 6), st.integers(0, DAY_MIN - 1), st.integers(0, DAY_MIN)
)


@seeded(60)
@given(st.lists(PERIODS.filter(lambda period: period[2] != period[3]), min_size=1, max_size=3))
def test_hours_hold_the_minutes_that_a_walk_through_the_week_meets(periods):
    text = "; ".join(
        f"{DAYS[first]}-{DAYS[last]} {start // 60}:{start % 60:02}-{end // 60:02}:{end % 60:02}"
        for first, last, start, end in periods
    )
    inside, edges = set(), set()
    for first, last, start, end in periods:
        for day in range(first, (last if last >= first else last + 7) + 1):
            minutes = range(day * DAY_MIN + start, (day + (end < start)) * DAY_MIN + end)
            inside.update(minute % (7 * DAY_MIN) for minute in minutes)
        edges |= {
            day * DAY_MIN + edge - before for day in range(7) for edge in (start, end) for before in (0, 1)
        }
    week = Week.parse(text)
    for minute in edges:
        assert (MONDAY + timedelta(minutes=minute) in week) == (minute % (7 * DAY_MIN) in inside)


def expected_alerts(rule, holding, mutes):
    """Pairs of a tick and the episodes suppressed before it. `holding` has pairs of a tick and its onset."""
    episodes = []
    for tick, onset in holding:
        if rule.event:
            goes_on = episodes and episodes[-1][-1][1] == onset
        else:
            was_due = episodes and len(episodes[-1]) > rule.min_duration_s * TICKS_PER_S
            goes_on = episodes and tick - episodes[-1][-1][0] <= TICKS_PER_S * (
                EPISODE_GAP_S if was_due else FLICKER_S
            )
        if not goes_on:
            episodes.append([])
        episodes[-1].append((tick, onset))
    alerts, suppressed = [], 0
    for episode in episodes:
        lasted = [tick - onset if rule.event else count for count, (tick, onset) in enumerate(episode)]
        due = [
            tick
            for (tick, _), ticks in zip(episode, lasted, strict=True)
            if ticks >= rule.min_duration_s * TICKS_PER_S
        ]
        quiet_until = alerts[-1][0] + rule.cooldown_s * TICKS_PER_S if alerts else 0
        if free := [tick for tick in due if tick >= quiet_until and tick not in mutes]:
            alerts, suppressed = [*alerts, (free[0], suppressed)], 0
        else:
            suppressed += bool(due)
    return alerts


STRETCHES = st.fixed_dictionaries(
    {
        "for_s": st.sampled_from([1, 2, 3, 4, 29, 30]),
        "people": st.sampled_from([2, 0, 3, 1, None]),
        "confidence": st.sampled_from([1, 0.5, 0.4]),
        "hour": st.sampled_from([12, 9, 16, 17]),
        "mute_s": st.sampled_from([None, None, None, 0, 2, 40]),
    }
)


@seeded(120)
@given(
    subject=st.sampled_from([{"state": "people", "above": 1}, {"event": "knock"}]),
    min_duration_s=st.sampled_from([0, 1, 5]),
    cooldown_s=st.sampled_from([0, 4.95, 59.95]),  # between two ticks, where rounding decides nothing
    script=st.lists(STRETCHES, min_size=4, max_size=12),
)
def test_a_rule_fires_when_its_naive_twin_does(subject, min_duration_s, cooldown_s, script):
    """A stretch with two people or more is also one knock."""
    timing = {"min_duration_s": min_duration_s, "cooldown_s": cooldown_s, "hours": "09:00-17:00"}
    rule = Rule(name="r", min_confidence=0.5, **subject, **timing)
    alerts, raised, holding, mutes, onset = Alerts([rule]), [], [], set(), 0
    for stretch in script:
        ticks, onset_s = range(onset, onset + stretch["for_s"] * TICKS_PER_S), onset / TICKS_PER_S
        is_busy, confidence = (stretch["people"] or 0) > 1, stretch["confidence"]
        if stretch["mute_s"] is not None:
            alerts.mute("r", onset_s + stretch["mute_s"])
            mutes = {tick for tick in mutes if tick < onset} | {
                *range(onset, onset + stretch["mute_s"] * TICKS_PER_S)
            }
        if is_busy and confidence >= 0.5 and 9 <= stretch["hour"] < 17:
            holding += [(tick, onset) for tick in ticks]
        start, clock = (
            {"id": onset, "t": onset_s, "confidence": confidence},
            MONDAY.replace(hour=stretch["hour"]),
        )
        for tick in ticks:
            events = {"knock": OngoingEvent(start, (tick - onset) / TICKS_PER_S)} if is_busy else {}
            now = Situation(tick / TICKS_PER_S, clock, stretch, {"people": confidence}, events)
            raised += [(tick, alert.fields["suppressed"]) for alert in alerts.check(now)]
        onset = ticks.stop
    assert raised == expected_alerts(rule, holding, mutes)


HOURS = st.lists(st.sampled_from(["mon", "Fri", "-", " ", ",", ";", "9:00", "24:00", "25:61", ":"])).map(
    "".join
)
TOML = st.recursive(
    st.sampled_from(["", "door", "knock", *WATCHABLE_STATES])
    | st.one_of(
        st.booleans(), st.integers(), st.floats(), st.text(max_size=4), st.dates(), st.times(), HOURS
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)
SOUND_RULES = [
    {"name": "r", "event": "knock"},
    {"name": "r", "state": "people", "above": 1, "zone": "door"},
    {"name": "r", "state": "occupied", "hours": "mon"},
    {"name": "camera_failed"},
    {},
]


@seeded(250)
@given(
    st.sampled_from(SOUND_RULES),
    st.dictionaries(st.sampled_from([*Rule.model_fields, "broker", "a\nb"]), TOML, min_size=1, max_size=2),
)
def test_any_rule_is_refused_in_one_line_or_can_be_checked_and_pushed(sound, changes):
    zones = {"door": [[0, 0], [1, 0], [1, 1]]}
    try:
        config = Config.checked({"rules": [sound | changes], "zones": zones}, "device.toml")
        check_rules(config.rules, "device.toml")
    except InputError as error:
        assert str(error).startswith("device.toml: ") and len(str(error).splitlines()) == 1
        assert "rule" in str(error)
        return
    state = dict.fromkeys(WATCHABLE_STATES, 2) | {"camera": "failed", "zones": {"door": 2}}
    knock = OngoingEvent({"id": "1", "t": 0, "confidence": 1}, 0)
    Alerts(config.active_rules).check(Situation(0, MONDAY, state, events={"knock": knock}))
    assert Config.model_validate_json(config.model_dump_json()).rules == config.rules
