from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import DEFAULT_RULES, Rule
from roomseer_edge.core.errors import CommandError
from roomseer_edge.core.messages import Message
from roomseer_edge.core.readings import Heard, Moment
from roomseer_edge.samples.keeper import Keeper
from roomseer_edge.samples.pooler import Pooler
from roomseer_edge.samples.sample import Sample
from roomseer_edge.samples.store import SampleStore

BUNDLE = Bundle.read(STARTER_PATH)
RULES = [
    *DEFAULT_RULES.values(),
    Rule(name="intruder", state="occupied"),
    Rule(name="crowd", state="faces", above=3),
]


def new_pooler(tasks=("sounds", "presence", "activity", "events")):
    return Pooler(BUNDLE, tasks, "s", RULES)


def scores(task, **given):
    return dict.fromkeys(BUNDLE.task(task).labels, 0.0) | given


def moment(tick, **sound):
    """Each number of the embedding is the tick, so a pool tells which ticks went into it."""
    heard = Heard(tick / 10, scores("sounds", **sound or {"ambient": 1.0}), -20, -20, np.full(43, tick), 0)
    occupants = SimpleNamespace(count=1, densities=np.zeros(4))
    presence = SimpleNamespace(scores=scores("presence", one_still=1.0), occupants=occupants)
    return Moment(tick / 10, heard, SimpleNamespace(presence=presence))


def glass_alert(alert_id):
    return {"id": alert_id, "rule": "glass_break", "event": {"type": "glass_break"}}


def play(pooler, ticks, glass=(), alerts=None):
    for tick in ticks:
        messages = [Message("alerts", alerts[tick])] if tick in (alerts or {}) else []
        pooler.add_moment(moment(tick, **{"glass_break": 1.0} if tick in glass else {}), messages)


def test_a_short_sound_gets_a_pool_to_itself_and_every_task_is_pooled():
    pooler = new_pooler()
    play(pooler, range(200), glass=range(103, 114), alerts={110: glass_alert("s-1")})
    (sample,) = pooler.take()
    assert (sample.id, sample.reason, sample.task, sample.thought) == (
        "s-1",
        "alert",
        "sounds",
        "glass_break",
    )
    assert sample.statistics.keys() == {"sounds", "presence", "activity"}
    (pool,) = [pool for pool in sample.statistics["sounds"].pools if "glass_break" in pool.scores]
    assert (pool.count, pool.means[0], pool.variances[0], pool.scores) == (11, 108, 10, {"glass_break": 1})
    assert Sample.model_validate_json(sample.model_dump_json()) == sample


@pytest.mark.parametrize("last_tick", [3, 12, 57, 61, 163])
def test_no_pool_is_under_a_second_or_overlaps_another_however_samples_overlap_or_end(last_tick):
    pooler = new_pooler()
    pooler.teach("lesson", "sounds", "music", 60)
    alerts = {tick: glass_alert(f"s-{tick}") for tick in (1, 16, 17, 58, 149)}
    play(pooler, range(last_tick), glass=range(50, 55), alerts=alerts)
    pooler.finish()
    kept = [sample.statistics["sounds"] for sample in pooler.take() if "sounds" in sample.statistics]
    spans = sorted({(pool.means[0], pool.count) for statistics in kept for pool in statistics.pools})
    assert bool(spans) == (last_tick >= 10)
    assert all(count >= 10 for _, count in spans)
    assert all(later - earlier >= (a + b) / 2 for (earlier, a), (later, b) in pairwise(spans))


def test_only_alerts_that_a_pooled_task_raised_are_kept():
    pooler = new_pooler()
    play(pooler, range(50))
    state = {"occupied": True, "faces": 4}
    assert pooler.keeps({"id": "1", "rule": "intruder", "state": state})
    assert pooler.keeps({"id": "1", "rule": "intruder", "state": state})
    assert not any(
        pooler.keeps({"id": "2", "rule": rule, "state": state}) for rule in ("crowd", "camera_failed", "test")
    )
    assert not pooler.keeps({"id": "3", "rule": "fall", "event": {"type": "fall"}})
    assert not new_pooler(["presence", "events"]).keeps(glass_alert("4"))
    pooler.finish()
    assert [(each.task, each.state, each.thought) for each in pooler.take()] == [
        ("presence", "occupied", "one_still")
    ]


def test_a_lesson_comes_in_small_parts_that_hold_its_stretch_alone():
    pooler = new_pooler()
    play(pooler, range(100))
    pooler.teach("lesson", "sounds", "music", 40)
    play(pooler, range(100, 600))
    parts = pooler.take()
    assert [(part.id, part.label) for part in parts] == [(f"lesson-{n}", "music") for n in (1, 2, 3)]
    assert sum(pool.count for part in parts for pool in part.statistics["sounds"].pools) == pytest.approx(
        400, abs=3
    )
    assert max(len(part.model_dump_json()) for part in parts) < 20_000


def test_a_lesson_needs_a_task_that_is_getting_readings_and_a_shared_class_must_name_one(tmp_path):
    keeper = Keeper(Config(), SampleStore(tmp_path, ""))
    keeper.begin(BUNDLE, ["sounds", "presence", "activity"])

    def teach(label, task=None):
        return keeper.teach({"id": "1", "label": label, "task": task, "for_s": 60})["task"]

    for tick in range(20):
        keeper.add_moment(moment(tick), [])
    with pytest.raises(CommandError, match=r"activity and of presence.*--task"):
        teach("nobody")
    with pytest.raises(CommandError, match="can be taught"):
        teach("music", task=["sounds"])
    assert (teach("nobody", "presence"), teach("presentation")) == ("presence", "activity")
    keeper.begin(BUNDLE, ["sounds", "presence", "activity"])
    for tick in range(20):
        keeper.add_moment(Moment(tick / 10, moment(tick).heard, None), [])
    with pytest.raises(CommandError, match="activity task is getting no readings"):
        teach("presentation")
    assert teach("music") == "sounds"


def test_doubts_are_few():
    pooler = new_pooler(["sounds", "events"])
    for tick in range(6100):
        pooler.add_moment(moment(tick, knock=0.6, other=0.4), [])
    assert [(each.reason, each.thought, round(each.t)) for each in pooler.take()] == [
        ("doubt", "knock", 0),
        ("doubt", "knock", 601),
    ]
