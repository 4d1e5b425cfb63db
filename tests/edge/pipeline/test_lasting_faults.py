"""The default rules on a covered lens and on a microphone that is missing or dead."""

from datetime import datetime

import pytest

from roomseer_deploy.installer.trial import _problem_count
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Idle, Sound
from roomseer_edge.device.live_sensors import FaultRecord
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.situation import Situation
from support.pipelines import TASKS, Rig, on

OPENING = [(5, "opening"), (60, "ok")]
"""As a dead microphone begins."""
SHORT_DAY = {"name": "microphone_dead", "min_duration_s": 1000}


def alerted(folder, sensor, script, rules=(SHORT_DAY,)):
    """One run, which ends in a crash. `script` has pairs of a duration and a status."""
    alerts = Alerts(Config(rules=list(rules)).active_rules)
    record, found = FaultRecord(folder, alerts), []
    statuses = (status for duration_s, status in script for _ in range(10 * duration_s))
    for tick, status in enumerate(statuses):
        state = {"camera": "ok", "microphone": "ok", sensor: status}
        found += alerts.check(Situation(tick / 10, datetime.min, state))
        record.tend()
    return [(alert.fields["rule"], round(alert.time_s)) for alert in found]


def test_a_lens_that_is_covered_for_two_minutes_alerts_and_a_dark_room_never(tmp_path):
    script = [(300, "dark"), (100, "covered"), (100, "ok"), (130, "covered")]
    assert alerted(tmp_path, "camera", script) == [("camera_covered", 620)]


@pytest.mark.parametrize("between", [[(4, "ok")], [(1, "dark"), (10, "ok")]])
def test_brief_covers_do_not_add_up(tmp_path, between):
    assert not alerted(tmp_path, "camera", 2 * [(70, "covered"), *between])


def test_a_flicker_does_not_delay_a_covers_alert_and_a_longer_break_does_not_repeat_it(tmp_path):
    script = [(70, "covered"), (2, "ok"), (70, "covered"), (25, "ok"), (130, "covered")]
    rule = {"name": "camera_covered", "cooldown_s": 0}
    assert alerted(tmp_path, "camera", script, [rule]) == [("camera_covered", 122)]


def test_a_covered_lens_alerts_though_the_camera_seems_well_as_it_opens_again(tmp_path):
    script = [(70, "covered"), (5, "paused"), (1, "opening"), (4, "ok"), (60, "covered")]
    assert alerted(tmp_path, "camera", script) == [("camera_covered", 130)]


def test_a_dead_microphone_alerts_once_however_often_it_is_paused(tmp_path):
    day = [*OPENING, (600, "muted"), (100, "paused")]
    assert alerted(tmp_path, "microphone", 4 * day) == [("microphone_dead", 765 + 65 + 400)]


def test_a_dead_microphone_alerts_once_however_often_the_device_crashes(tmp_path):
    runs = [alerted(tmp_path, "microphone", [*OPENING, (610, "muted")]) for _ in range(4)]
    assert runs == [[], [("microphone_dead", 65 + 400)], [], []]


def test_one_sound_through_a_noise_gate_starts_the_day_again(tmp_path):
    assert not alerted(tmp_path, "microphone", [*OPENING, (900, "muted"), (61, "ok"), (900, "muted")])


def test_a_missing_microphone_alerts_again_only_after_one_has_worked(tmp_path):
    runs = [
        alerted(tmp_path, "microphone", [(130, status)]) for status in ("absent", "absent", "ok", "absent")
    ]
    assert runs == [[("microphone_missing", 60)], [], [], [("microphone_missing", 60)]]


@pytest.mark.parametrize(
    ("tasks", "kinds", "is_missed"),
    [(TASKS, [Sound], True), (TASKS, [], False), (["presence"], [Sound], False)],
)
def test_a_microphone_is_missed_only_if_sounds_needs_it_and_that_fails_no_upgrade(
    starter, tasks, kinds, is_missed
):
    rig = Rig(starter, tasks, kinds)
    rig.pipeline.sensors.absent = {"microphone"}
    rig.push(*map(Idle, range(65)))
    assert [alert["rule"] for alert in on("alerts", rig.sent)] == ["microphone_missing"] * is_missed
    assert ("No microphone" in str(rig.status.condition()["problems"])) == is_missed
    assert _problem_count({"StatusText": rig.status.line()}) == 0


def test_a_rule_that_had_the_name_before_the_default_did_gains_none_of_its_keys(tmp_path):
    own = {"name": "camera_covered", "state": "camera", "equals": ["covered", "dark"]}
    assert alerted(tmp_path, "camera", [(1, "dark")], [own]) == [("camera_covered", 0)]
