"""Test the events that are heard, with the detector that a device runs.

Each gets readings that are drawn from its class and from the others. The alarm also gets generated signals.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.readings import TICKS_PER_S, Heard, Moment
from roomseer_edge.samples.sample import SOUNDS
from roomseer_edge.tasks.banks import SEQUENCE_TICKS
from roomseer_edge.tasks.events.cues import Cue, CueReader
from roomseer_edge.tasks.events.detector import EventDetector, event_models
from roomseer_edge.tasks.sounds.generations import generations_of
from roomseer_export.fitted import pack_arrays, under
from roomseer_trainer.comparison.alarms import ALARM_SIGNALS, heard_alarms
from roomseer_trainer.comparison.banks import Scored, draws, is_comparable, memory_of, scored, scored_draws
from roomseer_trainer.comparison.change import Change
from roomseer_trainer.retrain.bank import Bank

MAX_SHIFT = 0.02
"""Of the draws, that an alerting event may come to miss, or to be raised by wrongly."""
MAX_SHIFT_ON_OWN_DRAWS = 0.25
"""Bundles that hear differently are not tested on the same examples, so only a gross change shows."""
MAX_THRESHOLD_DROP = 0.1
HELD_TICKS = 3 * TICKS_PER_S
LEVEL_DBFS = -20.0
ALARM = "alarm"


def replaced(old: Bundle, new: Bundle) -> list[str]:
    """The events that both have, but from different trainings."""
    before, after = (
        {
            name: (model, pack_arrays(under(name, bundle.tables("events"))))
            for name, model in event_models(bundle).items()
        }
        for bundle in (old, new)
    )
    return [name for name in before if name in after and before[name] != after[name]]


def event_changes(old: Bundle, new: Bundle, alerting: Collection[str]) -> Iterator[Change]:
    """An event that does not alert is mentioned only if it changes."""
    names = sorted(event_models(old).keys() & event_models(new).keys())
    yield from _on_draws(old, new, names, alerting)
    if is_comparable(old, new, SOUNDS):
        yield from _thresholds(old, new, alerting)
    if ALARM in names:
        before, after = (
            sum(_is_raised(bundle, ALARM, readings) for readings in heard_alarms(bundle))
            for bundle in (old, new)
        )
        earlier = "as" if before == after else f"against {before}"
        text = f"`{ALARM}` is raised by {after} of {len(ALARM_SIGNALS)} generated alarms, {earlier} before"
        yield Change(text, ALARM in alerting and after < before)


def _on_draws(old: Bundle, new: Bundle, names: Sequence[str], alerting: Collection[str]) -> Iterator[Change]:
    """Both get the old bundle's draws. If those mean nothing to the new one, it gets its own."""
    is_fair = is_comparable(old, new, SOUNDS)
    source, allowed = (old, MAX_SHIFT) if is_fair else (new, MAX_SHIFT_ON_OWN_DRAWS)
    added = {label for bundle in (old, new) for label in generations_of(bundle.task(SOUNDS))}
    before, after = _shares_raising(old, old, names, added), _shares_raising(new, source, names, added)
    for name in (name for name in names if name in before and name in after):
        found, false = zip(before[name], after[name], strict=True)
        if (is_fair and name in alerting) or max(np.ptp(found), np.ptp(false)) > allowed:
            text = f"`{name}` is raised by {_shift(found, 'its tests')}; by {_shift(false, 'others')}"
            yield Change(text, name in alerting and max(found[0] - found[1], false[1] - false[0]) > allowed)


def _thresholds(old: Bundle, new: Bundle, alerting: Collection[str]) -> Iterator[Change]:
    """Real sounds fall between the classes more often than draws do. A lower threshold lets them in."""
    for name in replaced(old, new):
        before, after = _lowest_score(old, name), _lowest_score(new, name)
        if before is not None and after is not None and before - after > MAX_THRESHOLD_DROP:
            text = f"`{name}` starts at a score of {after:.2f}, not {before:.2f}: expect more false alerts"
            yield Change(text, name in alerting)


def _lowest_score(bundle: Bundle, name: str) -> float | None:
    """That raises an event which reads a class's score."""
    cue = _sound_cue(bundle, name)
    if cue and cue.kind == "score":
        centre = memory_of(bundle, SOUNDS).original.centre(cue.label)
        (typical,) = _heard(scored(bundle, SOUNDS, centre[None]))
        for cut in cue.cuts:
            heard = replace(typical, scores=typical.scores | {cue.label: cut + 1e-3})
            if _is_raised(bundle, name, [heard] * HELD_TICKS):
                return cut
    return None


def _shares_raising(
    bundle: Bundle, source: Bundle, names: Sequence[str], added: Collection[str]
) -> dict[str, tuple[float, float]]:
    """By event: of the source's draws of its own class, and of the others but for the `added`."""
    labels, own_models = {}, []
    for name in names:
        cue = _sound_cue(source, name)
        if cue and cue.has_own_hmm:
            labels[name] = name
            own_models.append((name, under(f"{name}/{SOUNDS}/event", source.tables("events"))))
        elif cue and not cue.has_own_graph:
            labels[name] = cue.label
    of_own_models = {name: scored(bundle, SOUNDS, drawn) for name, drawn in draws(Bank(own_models)).items()}
    tests = scored_draws(bundle, source, SOUNDS) | of_own_models
    heard = {label: _heard(test) for label, test in tests.items()}
    return {
        name: _raising(
            bundle, name, label, {each: heard[each] for each in heard if each == label or each not in added}
        )
        for name, label in labels.items()
        if label in heard
    }


def _shift(shares: Sequence[float], whole: str) -> str:
    before, after = (f"{share:.1%}" for share in shares)
    return f"{after} of {whole}, {'as' if before == after else f'against {before}'} before"


def _sound_cue(bundle: Bundle, name: str) -> Cue | None:
    return next((cue for cue in event_models(bundle)[name].cues if cue.task == SOUNDS), None)


def _heard(test: Scored) -> list[Heard]:
    """What the listener would make of each reading, if it lasted."""
    rows = np.transpose(list(test.scores.values())).tolist()
    return [
        Heard(0.0, dict(zip(test.scores, row, strict=True)), LEVEL_DBFS, LEVEL_DBFS, features, best)
        for row, features, best in zip(
            rows, test.readings.astype(np.float32), test.log_likelihoods.tolist(), strict=True
        )
    ]


def _raising(bundle: Bundle, name: str, label: str, heard: Mapping[str, list[Heard]]) -> tuple[float, float]:
    """The share of the label's readings that raise the event when they are held, and that of the others."""
    cue = _sound_cue(bundle, name)
    if cue is None:
        return 0.0, 0.0
    graph = bundle.graph(f"events/{name}/{SOUNDS}") if cue.has_own_graph else None
    reader = CueReader(cue.model_copy(update={"ticks": 1}), graph)
    # The detector sees only a cue's symbol, so one reading answers for all that have the same.
    outcomes: dict[int, bool] = {}
    raised = defaultdict(list)
    for source, readings in heard.items():
        for reading in readings:
            for _ in range(SEQUENCE_TICKS if graph else 1):
                symbol = cue.symbol(reader.read(Moment(0.0, reading, None)))
            if symbol not in outcomes:
                outcomes[symbol] = _is_raised(bundle, name, [reading] * HELD_TICKS)
            raised[source == label].append(outcomes[symbol])
    return float(np.mean(raised[True])), float(np.mean(raised[False]))


def _is_raised(bundle: Bundle, name: str, readings: Iterable[Heard]) -> bool:
    detector = EventDetector(bundle, only=[name])
    moments = (Moment(tick / TICKS_PER_S, heard, None) for tick, heard in enumerate(readings))
    return any(map(detector.push, moments)) or bool(detector.finish())
