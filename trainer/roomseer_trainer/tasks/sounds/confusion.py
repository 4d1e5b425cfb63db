"""How a new class sits among the base's: what they take it for, and what it takes from them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.events.detector import event_models
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.learn.embedding import Embedding
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.memory import Memory
from roomseer_trainer.tasks.sounds.takes import Take

DRAWS = 1000
MIN_SHOWN = 0.01
MIN_ALERTING = 0.1
"""Of its takes that go to a class which an event reads, before that is pointed out."""


def confusion_notes(
    base: Bundle, trained: Sequence[Model], takes: Sequence[Take], embedding: Embedding, seed: int
) -> Iterator[str]:
    """Paragraphs on each trained class that the base lacks."""
    labels = sorted({label for label, _ in trained} - {*base.task("sounds").labels})
    if not labels:
        return
    memory, rng = Memory.of(FittedTask.from_bundle(base, "sounds")), np.random.default_rng(seed)
    before, after = memory.deployed, Bank([*memory.deployed.models, *trained])
    named = {
        label: _names(after, memory.original.draw(label, DRAWS, rng)) for label in memory.original.labels
    }
    for label in labels:
        own = [embedding.transform(take.vectors) for take in takes if take.clip.label == label]
        by_take = np.split(
            _names(before, np.vstack(own)), np.cumsum([len(each) for each in own[:-1]], dtype=int)
        )
        votes = Counter(Counter(names).most_common(1)[0][0] for names in by_take)
        taken_for = {name: count / len(own) for name, count in votes.items()}
        yield f"The base takes `{label}` for {_listed(taken_for)}."
        for event, heard_class in _heard_events(base).items():
            if taken_for.get(heard_class, 0) >= MIN_ALERTING:
                yield (
                    f"So `{label}` can still raise `{event}`: a new class never silences an event. "
                    "If it does, mark those alerts wrong, and retrain."
                )
        false = _listed({name: float(np.mean(answers == label)) for name, answers in named.items()})
        yield (
            f"Expect false alerts from a rule on `{label}`, for these shares of other sounds: "
            f"{false or 'under 1% of each class'}. They are estimated from the base's models, "
            "and a real room can give more."
        )


def _names(bank: Bank, readings: Array) -> Array:
    shares = bank.shares(readings.astype(float))
    return np.asarray(np.array(list(shares))[np.argmax(list(shares.values()), axis=0)])


def _heard_events(base: Bundle) -> dict[str, str]:
    """The class of sound that each event reads."""
    models = event_models(base) if "events" in base.manifest.tasks else {}
    return {name: cue.label for name, model in models.items() for cue in model.cues if cue.task == "sounds"}


def _listed(shares: Mapping[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return ", ".join(f"`{label}` ({share:.0%})" for label, share in ranked if share >= MIN_SHOWN)
