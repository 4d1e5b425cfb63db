"""Looks for the known objects in turn, and says when one comes into view and when it has gone."""

import math
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Frame
from roomseer_edge.core.errors import CommandError, InputError
from roomseer_edge.core.messages import EVENTS, Command, Payload
from roomseer_edge.tasks.objects.library import Library, object_name
from roomseer_edge.tasks.objects.recogniser import GRAPH, MIN_FIRST_MATCH, MIN_MATCH, Recogniser, Sighting
from roomseer_edge.tasks.objects.search import Search
from roomseer_edge.tasks.objects.smoothing import Belief
from roomseer_edge.tasks.objects.views import trained_objects
from roomseer_edge.tasks.parts import AddOn, Notice
from roomseer_edge.vision.masks import Masks

EVENT_TYPE = "object"
ASSOCIATE, DISCARD = "associate", "discard"
SUSPECTED, SEEN = 0.15, 0.7
GONE_AFTER_S = 3.0
"""Long enough for somebody to walk past it."""
REREAD_EVERY_S = 1.0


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


class ObjectSpotter(AddOn):
    def __init__(self, bundle: Bundle, library: Library, masks: Masks) -> None:
        self._graph = bundle.graph(GRAPH)
        self._library = library
        self._masks = masks
        self._beliefs: dict[str, Belief] = {}
        self._onsets_s: dict[str, float] = {}
        self._stays: dict[str, _Stay] = {}
        self._checked_s = -math.inf
        self._read_library()

    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        if chunk.time_s - self._checked_s >= REREAD_EVERY_S:
            self._checked_s = chunk.time_s
            if self._library.revision() != self._revision:
                self._read_library()
        starts = list(self._look(chunk)) if isinstance(chunk, Frame) and self._beliefs else []
        gone = [name for name, stay in self._stays.items() if chunk.time_s - stay.last_seen_s > GONE_AFTER_S]
        return [*starts, *(self._stays.pop(name).notice("end") for name in gone)]

    def obey(self, command: Command) -> Payload | None:
        if command.name not in (ASSOCIATE, DISCARD):
            return None
        changes = {key: value for key, value in command.fields.items() if key in ("note", "clip")}
        try:
            name = object_name(str(command.fields.get("object") or ""))
            if command.name == DISCARD:
                self._library.discard(name)
            elif changes:
                self._library.associate(name, changes)
            else:
                raise CommandError("Give a note, a clip or both.")
        except InputError as error:
            raise CommandError(str(error)) from error
        return {"object": name}

    def finish(self) -> Iterable[Notice]:
        return [stay.notice("end") for stay in self._stays.values()]

    def _read_library(self) -> None:
        self._revision = self._library.revision()
        self._recogniser = Recogniser(self._graph, self._library.objects())
        self._beliefs = {name: self._beliefs.get(name, Belief()) for name in self._recogniser.names}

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
        association = self._library.association(seen.name)
        return {
            "id": secrets.token_hex(8),
            "type": EVENT_TYPE,
            "object": seen.name,
            "note": association.note,
            "clip": association.clip,
            "confidence": round(self._beliefs[seen.name].probability, 3),
            "evidence": {"match": round(seen.match, 3)},
        }


def create(bundle: Bundle, config: Config) -> AddOn:
    library = Library(config.resolved_state_dir(), trained_objects(bundle))
    return ObjectSpotter(bundle, library, Masks.of(config))
