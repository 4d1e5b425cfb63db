"""`events/<type>`"""

from dataclasses import replace

from roomseer_edge.core.messages import EVENTS, Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.events.detector import Event, EventDetector
from roomseer_edge.tasks.parts import Context, Notice, OpenEvent, Reporter


class EventsReporter(Reporter):
    """Announces the start and the end of each event, and shows the rules those that are going on."""

    def __init__(self, context: Context) -> None:
        self._detector = EventDetector(context.bundle)
        self._new_id = context.new_id
        self._starts: dict[str, Notice] = {}
        """The latest of each type."""
        self.reads_look = self._detector.reads_look

    def add_moment(self, moment: Moment) -> list[Notice]:
        notices = [self._announce(event) for event in self._detector.push(moment)]
        self.open_events = [self._so_far(event) for event in self._detector.ongoing]
        return notices

    def finish(self) -> list[Notice]:
        """An event that starts only now ends at once, and the rules get to see it all the same."""
        events = self._detector.finish()
        notices = [self._announce(event) for event in events]
        self.open_events = [self._so_far(event) for event in events if event.phase == "start"]
        return notices

    def _announce(self, event: Event) -> Notice:
        is_start = event.phase == "start"
        fields = {
            "id": self._new_id() if is_start else self._starts[event.type].fields["id"],
            "type": event.type,
            "phase": event.phase,
            "duration_s": round(event.duration_s, 2),
            **_strength(event),
        }
        notice = Notice(
            f"{EVENTS}/{event.type}", event.onset_s + (0 if is_start else event.duration_s), fields
        )
        if is_start:
            self._starts[event.type] = notice
        return notice

    def _so_far(self, event: Event) -> OpenEvent:
        start = self._starts[event.type]
        return OpenEvent(replace(start, fields=start.fields | _strength(event)), event.duration_s)


def _strength(event: Event) -> Payload:
    evidence = {name: round(value, 3) for name, value in event.evidence.items()}
    return {"confidence": round(event.confidence, 3), "evidence": evidence}
