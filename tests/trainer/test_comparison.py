"""Losses that leave every list of classes as it was."""

import pytest

from roomseer_edge.config.device import Config
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.sounds.generations import generations_of
from roomseer_export.bundle import build_bundle, rebuild_bundle
from roomseer_export.fitted import FittedTask, under
from roomseer_export.tasks import events, sounds
from roomseer_trainer.comparison import compare

RULES = Config().active_rules


def with_threshold(bundle, name, score):
    model = event_models(bundle)[name]
    cues = [model.cues[0].model_copy(update={"cuts": [score]}), *model.cues[1:]]
    fitted = model.model_copy(update={"cues": cues}), under(name, bundle.tables("events"))
    return rebuild_bundle("2", bundle, [events.assemble({name: fitted}, None, "")])


@pytest.mark.parametrize(
    ("name", "score", "loss"),
    [
        ("glass_break", 0.5, "expect more false alerts"),
        ("glass_break", 0.999, "of its tests"),
        ("knock", 0.5, None),
    ],
)
def test_a_moved_threshold_is_named_and_is_a_loss_if_the_event_alerts(starter, name, score, loss):
    comparison = compare(starter, with_threshold(starter, name, score), RULES)
    assert f"has other models of `{name}`" in comparison.described()
    assert [loss in change.text for change in comparison.losses] == ([True] if loss else [])


def test_an_export_mends_an_alarm_that_a_released_bundle_had_lost_to_a_new_class(released_starter):
    tasks = FittedTask.all_of(released_starter)
    models, own = sounds.models(tasks["sounds"]), tasks["sounds"]
    models.append(("microwave", dict(models)["alarm"]))
    tasks["sounds"] = sounds.assemble(own.entry.features, under("embedding", own.tables), models, "")
    silenced = build_bundle("1", tasks.values(), {})
    assert any(
        "generated alarms" in change.text for change in compare(released_starter, silenced, RULES).losses
    )

    mended = rebuild_bundle("2", silenced, [])
    assert generations_of(mended.task("sounds")) == {"microwave": 1}
    assert compare(silenced, mended, RULES).losses == compare(released_starter, mended, RULES).losses == []
