"""A running device's samples: from the pooler to the store, and the commands `teach` and `collect`."""

import base64
import difflib
import math
import secrets
from collections.abc import Collection
from datetime import datetime, timezone

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import CommandError
from roomseer_edge.core.messages import Message, Payload, iso_time
from roomseer_edge.core.readings import Moment
from roomseer_edge.samples.pooler import Pooler
from roomseer_edge.samples.sample import is_label
from roomseer_edge.samples.store import SampleStore
from roomseer_edge.tasks.registry import TASKS, sensors_behind

_NEEDS = {
    ("camera",): "a picture",
    ("microphone",): "sound",
    ("camera", "microphone"): "both picture and sound",
}
_OPEN_TASKS = [task.name for task in TASKS.values() if task.pooling and task.pooling.takes_new_classes]
MIN_TEACH_S, MAX_TEACH_S = 2, 1800
MAX_REPLY_BYTES = 60_000
PRUNE_EVERY_S = 3600.0


class Keeper:
    """An observer of the pipeline that stores the pooler's samples, and hands them out on request."""

    def __init__(self, config: Config, store: SampleStore) -> None:
        self._device, self._rules, self._store = config.device, config.active_rules, store
        self._pooler: Pooler | None = None
        self._labels: dict[str, list[str]] = {}
        self._pruned_s = -math.inf

    def begin(self, bundle: Bundle, tasks: Collection[str]) -> None:
        self.finish()
        self._pooler = Pooler(bundle, tasks, secrets.token_hex(6), self._rules)
        self._labels = {task: bundle.task(task).labels for task in sorted(self._pooler.tasks)}

    def add_frame(self, frame: Frame) -> None:
        pass

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        if self._pooler:
            self._pooler.add_moment(moment, messages)
            self._save(self._pooler)
        if moment.time_s - self._pruned_s >= PRUNE_EVERY_S:
            self._pruned_s = moment.time_s
            self._store.prune()

    def finish(self) -> None:
        if self._pooler:
            self._pooler.finish()
            self._save(self._pooler)

    def erase(self, bundle: Bundle, tasks: Collection[str]) -> int:
        """Begin anew, without the stored samples or those in the making. Returns how many were stored."""
        self._pooler = None
        self.begin(bundle, tasks)
        return self._store.erase()

    def keeps(self, alert: Payload) -> bool:
        return self._pooler is not None and self._pooler.keeps(alert)

    def teach(self, fields: Payload) -> Payload:
        teach_id, label, for_s = str(fields.get("id")), str(fields.get("label")), fields.get("for_s")
        if not (is_name(teach_id) and is_label(label)):
            raise CommandError("A label is up to 64 letters, digits, hyphens and underscores.")
        if not (isinstance(for_s, int | float) and MIN_TEACH_S <= for_s <= MAX_TEACH_S):
            raise CommandError(f"Teach for {MIN_TEACH_S} s to {MAX_TEACH_S // 60} minutes.")
        task = self._task_of(label, fields.get("task"))
        if not (self._pooler and self._pooler.is_reading(task)):
            needs = _NEEDS[tuple(sorted(sensors_behind(TASKS[task])))]
            raise CommandError(f"Its {task} task is getting no readings, and needs {needs}.")
        self._pooler.teach(teach_id, task, label, for_s)
        return {"task": task}

    def collect(self, fields: Payload) -> Payload:
        """Without `wanted`, the ids that there are. With it, as many of those samples as fit one message."""
        if not isinstance(wanted := fields.get("wanted"), list):
            return {"ids": self._store.ids()}
        samples: dict[str, str] = {}
        for sample_id in map(str, wanted):
            if sum(map(len, samples.values())) < MAX_REPLY_BYTES:
                samples[sample_id] = base64.b64encode(self._store.read(sample_id) or b"").decode()
        return {"samples": samples}

    def _task_of(self, label: str, named: object) -> str:
        """A new class must name its task, so that a slip of the pen makes none."""
        tasks = [task for task, labels in self._labels.items() if label in labels and named in (None, task)]
        if named not in (None, *self._labels):
            raise CommandError(f"This device can be taught {' and '.join(self._labels) or 'nothing'}.")
        if len(tasks) > 1:
            raise CommandError(f"{label} is a class of {' and of '.join(tasks)}. Say which with --task.")
        if tasks or named in _OPEN_TASKS:
            return tasks[0] if tasks else str(named)
        known = sorted({label for labels in self._labels.values() for label in labels})
        choices = " or ".join(difflib.get_close_matches(label.lower(), known, n=1) or known)
        raise CommandError(
            f"There is no class {label}. Write {choices}; a new one needs --task {' or '.join(_OPEN_TASKS)}."
        )

    def _save(self, pooler: Pooler) -> None:
        for sample in pooler.take():
            stamp = {"device": self._device, "time": iso_time(datetime.now(timezone.utc))}
            self._store.add(sample.model_copy(update=stamp))
