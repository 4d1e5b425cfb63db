"""A running device's library of objects, which commands and other processes may change."""

import math
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import CommandError, InputError
from roomseer_edge.core.messages import Command, Payload
from roomseer_edge.core.stamps import Stamp
from roomseer_edge.tasks.objects.library import Catalogue, Library, object_name
from roomseer_edge.tasks.objects.views import trained_objects
from roomseer_edge.tasks.parts import Feed

ASSOCIATE, DISCARD = "associate", "discard"
CHECK_EVERY_S = 1.0


class LibraryFeed(Feed):
    """Brings the catalogue at the start, and again whenever the files in the state folder have changed."""

    def __init__(self, bundle: Bundle, config: Config) -> None:
        self._library = Library(config.resolved_state_dir(), trained_objects(bundle))
        self._checked_s = -math.inf
        self._stamps: dict[Path, Stamp] | None = None

    def poll(self, time_s: float) -> Catalogue | None:
        if time_s - self._checked_s < CHECK_EVERY_S:
            return None
        self._checked_s, before, self._stamps = time_s, self._stamps, self._library.stamps()
        return None if self._stamps == before else self._library.catalogue()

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
        self._checked_s = -math.inf
        return {"object": name}
