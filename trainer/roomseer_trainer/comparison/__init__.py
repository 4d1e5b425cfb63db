"""What a room gains and loses when one bundle replaces another. `export`, `retrain` and `push` all show it.

It needs no recordings, since the models in a bundle can make test examples of their own classes. `contents`
compares the lists of classes and networks, `banks` the naming of classes and the lessons of retraining, and
`events` what raises each event.
"""

from collections.abc import Iterator, Sequence

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.rules import Rule
from roomseer_edge.tasks.registry import declared
from roomseer_export.lineage import ancestors, descends_from
from roomseer_trainer.comparison.change import Change, Comparison
from roomseer_trainer.comparison.contents import content_changes

__all__ = ["Comparison", "compare"]


def compare(old: Bundle, new: Bundle, rules: Sequence[Rule]) -> Comparison:
    """`rules` are those of the rooms concerned. They tell which classes alert."""
    changes = [*_descent(old, new), *content_changes(old, new)]
    both = declared(old.manifest.tasks.keys() & new.manifest.tasks.keys())
    if changed := [task.name for task in both if _task_of(old, task.name) != _task_of(new, task.name)]:
        from roomseer_trainer.comparison.tasks import task_changes  # which takes a second to import

        changes += task_changes(old, new, changed, rules)
    return Comparison(old.version, changes)


def _descent(old: Bundle, new: Bundle) -> Iterator[Change]:
    if (line := ancestors(new)) and not descends_from(new, old):
        yield Change(f"{new.version} does not descend from it, but was built on {line[0].version}")


def _task_of(bundle: Bundle, task: str) -> object:
    return bundle.manifest.tasks[task], bundle.manifest.sha256.get(f"{task}/tables.npz")
