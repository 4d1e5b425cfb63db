"""`events/object`: the known objects are looked for in turn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from roomseer_edge.core.chunks import Chunk, Frame
from roomseer_edge.core.messages import EVENTS, Payload
from roomseer_edge.tasks.objects import EVENT_TYPE
from roomseer_edge.tasks.objects.library import Association, Catalogue
from roomseer_edge.tasks.objects.recogniser import GRAPH, MIN_FIRST_MATCH, MIN_MATCH, Recogniser, Sighting
from roomseer_edge.tasks.objects.search import Search
from roomseer_edge.tasks.objects.smoothing import Belief
from roomseer_edge.tasks.objects.views import trained_objects
from roomseer_edge.tasks.parts import Context, Notice, Reporter
from roomseer_edge.vision.masks import Masks

SUSPECTED, SEEN = 0.15, 0.7
GONE_AFTER_S = 3.0
"""Long enough for somebody to walk past it."""


@dataclass
class _Stay:
    fields: Payload
    onset_s: float
    last_seen_s: float

    def notice(self, phase: str) -> Notice:
        fields = {**self.fields, "phase": phase, "duration_s": round(self.last_seen_s - self.onset_s, 2)}
        return Notice(
            f"{EVENTS}/{EVENT_TYPE}", self.onset_s if phase == "start" else self.last_seen_s, fields
        )


class ObjectsReporter(Reporter):
    """Looks for the bundle's objects, or for those of the catalogue that its feed last brought."""

    def __init__(self, context: Context) -> None:
        self._graph = context.bundle.graph(GRAPH)
        self._masks = Masks.of(context.config)
        self._new_id = context.new_id
        self._beliefs: dict[str, Belief] = {}
        self._onsets_s: dict[str, float] = {}
        self._stays: dict[str, _Stay] = {}
        self.receive(Catalogue(trained_objects(context.bundle), {}))

    def receive(self, news: Catalogue) -> None:
        self._associations = news.associations
        self._recogniser = Recogniser(self._graph, news.objects)
        self._beliefs = {name: self._beliefs.get(name, Belief()) for name in self._recogniser.names}

    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        starts = list(self._look(chunk)) if isinstance(chunk, Frame) and self._beliefs else []
        gone = [name for name, stay in self._stays.items() if chunk.time_s - stay.last_seen_s > GONE_AFTER_S]
        return [*starts, *(self._stays.pop(name).notice("end") for name in gone)]

    def finish(self) -> Iterable[Notice]:
        return [stay.notice("end") for stay in self._stays.values()]

    def _look(self, frame: Frame) -> Iterator[Notice]:
        search = Search(frame.image, self._masks)
        for name in self._due():
            belief, min_match = self._beliefs[name], MIN_MATCH if name in self._stays else MIN_FIRST_MATCH
            seen = self._recogniser.look_for(name, frame.image, search, min_match)
            if belief.probability < SUSPECTED or frame.time_s - belief.looked_s > GONE_AFTER_S:
                self._onsets_s[name] = frame.time_s
            belief.update(frame.time_s, seen.probability if seen else 0.0)
            if seen and name in self._stays:
                self._stays[name].last_seen_s = frame.time_s
            elif seen and belief.probability >= SEEN:
                self._stays[name] = _Stay(self._describe(seen), self._onsets_s[name], frame.time_s)
                yield self._stays[name].notice("start")

    def _due(self) -> list[str]:
        """Two looks a frame, however many objects there are. One that may be in view has the first."""
        waiting = sorted(self._beliefs, key=lambda name: self._beliefs[name].looked_s)
        suspected = [name for name in waiting if self._beliefs[name].probability >= SUSPECTED]
        return list(dict.fromkeys([*suspected[:1], *waiting]))[:2]

    def _describe(self, seen: Sighting) -> Payload:
        association = self._associations.get(seen.name, Association())
        return {
            "id": self._new_id(),
            "type": EVENT_TYPE,
            "object": seen.name,
            "note": association.note,
            "clip": association.clip,
            "confidence": round(self._beliefs[seen.name].probability, 3),
            "evidence": {"match": round(seen.match, 3)},
        }
