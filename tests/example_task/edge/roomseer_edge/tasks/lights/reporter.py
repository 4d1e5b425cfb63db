"""The fitted model decides."""

from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.lights.reader import FEATURES
from roomseer_edge.tasks.parts import Context, Notice, OpenEvent, Reporter


class LightsReporter(Reporter):
    """Names the likeliest class for the latest frame, and has an event for as long as that is `off`."""

    def __init__(self, context: Context) -> None:
        self._labels = context.bundle.task("lights", FEATURES).labels
        self._classifier = context.bundle.graph("lights/classifier")
        self._new_id = context.new_id
        self._label: str | None = None

    def describe(self, moment: Moment) -> Payload:
        self._label = None
        if moment.seen and (features := moment.seen.readings.get("lights")) is not None:
            self._label = self._labels[self._classifier(features=features[None])[0].argmax()]
        return {"lights": self._label}

    def add_moment(self, moment: Moment) -> list[Notice]:
        if self._label != "off":
            return self.finish()
        is_new = not self.open_events
        start = self._start(moment.time_s) if is_new else self.open_events[0].start
        self.open_events = [OpenEvent(start, moment.time_s - start.time_s)]
        return [start] if is_new else []

    def finish(self) -> list[Notice]:
        events, self.open_events = self.open_events, []
        return [_end(event) for event in events]

    def _start(self, time_s: float) -> Notice:
        fields = {"id": self._new_id(), "type": "lights_off", "phase": "start", "duration_s": 0.0}
        return Notice("events/lights_off", time_s, fields | {"confidence": 1.0, "evidence": {}})


def _end(event: OpenEvent) -> Notice:
    start, changes = event.start, {"phase": "end", "duration_s": round(event.duration_s, 2)}
    return Notice(start.topic, start.time_s + event.duration_s, start.fields | changes)
