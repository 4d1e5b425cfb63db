"""Tasks that stand beside the room's own. No other task reads them, and one that is off is never imported."""

import importlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk
from roomseer_edge.core.messages import Command, Payload
from roomseer_edge.core.readings import Moment

ADD_ONS = ("objects", "reactions", "topics")
"""Each is a package of the edge, with a module `addon` that has `create(bundle, config)`."""


@dataclass(frozen=True)
class Notice:
    """Something to publish. One under `events/` goes through the outbox, and gets an id if it has none."""

    topic: str
    time_s: float
    fields: Payload


class AddOn:
    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        """A frame comes after the privacy masks."""
        return ()

    def add_moment(self, moment: Moment) -> Iterable[Notice]:
        return ()

    def obey(self, command: Command) -> Payload | None:
        """The fields of the reply, or None for a command that is not its own. It may raise CommandError."""
        return None

    def finish(self) -> Iterable[Notice]:
        """The stream ends or pauses, or the bundle changes. It is not used again."""
        return ()


def create_add_ons(bundle: Bundle, tasks: Collection[str], config: Config) -> list[AddOn]:
    modules = (
        importlib.import_module(f"roomseer_edge.tasks.{task}.addon") for task in ADD_ONS if task in tasks
    )
    return [module.create(bundle, config) for module in modules]
