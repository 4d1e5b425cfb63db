import pytest

from roomseer_deploy.installer.trial import _problem_count
from roomseer_edge.config.device import Config
from roomseer_edge.pipeline.rule_needs import dead_rules
from support.pipelines import Rig

EVERY_TASK = ["sounds", "presence", "events"]
KETTLE = {"name": "tea", "state": "sound", "equals": "kettle"}


@pytest.mark.parametrize(
    ("settings", "tasks", "expected"),
    [
        ({}, EVERY_TASK, {}),
        ({"rules": [KETTLE]}, EVERY_TASK, {"tea": "cannot fire: sound is never kettle"}),
        ({"rules": [KETTLE | {"enabled": False}]}, EVERY_TASK, {}),
        (
            {"rules": [KETTLE | {"equals": ["music", "kettle"]}]},
            EVERY_TASK,
            {"tea": "cannot fire on all that it names: sound is never kettle"},
        ),
        (
            {},
            ["presence"],
            dict.fromkeys(["glass_break", "alarm"], "cannot fire: it needs the task `events`"),
        ),
        ({"microphone": False}, EVERY_TASK, {}),
        ({"tasks": ["presence"]}, ["presence"], {}),
    ],
)
def test_a_rule_that_cannot_fire_is_missed_unless_it_is_a_default_in_a_room_that_does_not_listen(
    starter, settings, tasks, expected
):
    dead = dead_rules(Config(**settings), starter, tasks)
    assert {each.rule.name: each.explanation for each in dead if each.is_missed} == expected


def test_systemd_is_told_of_dead_rules_in_a_way_that_fails_no_upgrade(starter):
    status = Rig(starter, EVERY_TASK, rules=[KETTLE]).status.line()
    assert "tea" in status
    assert _problem_count({"StatusText": status}) == 0
