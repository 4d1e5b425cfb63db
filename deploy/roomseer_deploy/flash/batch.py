"""Flash one room after another. Each is recorded as it is done, so that a later run can go on from there."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import partial

from roomseer_deploy.flash.cards import WrittenCard
from roomseer_deploy.flash.destinations import Destination, Operator
from roomseer_deploy.flash.guard import CardGuard
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)


@dataclass
class Batch:
    """The rooms of one `roomseer flash`, and the place that they go to."""

    site: Site
    rooms: Sequence[RoomSetup]
    destination: Destination
    keeps_flashed_cards: bool
    """Whether a card that holds another flashed room is refused. If not, there is a warning."""
    operator: Operator | None = None
    """Who swaps the cards, if they take turns in one place."""
    waiting: list[str] = field(init=False)
    """The names of the rooms that are not done yet."""

    def __post_init__(self) -> None:
        self.waiting = [room.name for room in self.rooms]

    def run(self) -> Generator[tuple[RoomSetup, WrittenCard], None, None]:
        with self.destination.prepared_for(self.rooms):
            for number, room in enumerate(self.rooms, 1):
                card = self._write(room, number)
                room.note_as_flashed(self.site, [card.host_key])
                self.waiting.remove(room.name)
                yield room, card

    def _write(self, room: RoomSetup, number: int) -> WrittenCard:
        ask = partial(self.operator.confirm, insist=True) if self.operator else None
        guard = CardGuard(self.site, self.waiting, self.keeps_flashed_cards, ask)
        if not self.operator:
            return self.destination.write(room, guard)
        while True:
            self.operator.await_card(room.name, self.destination.place(room.name), number, len(self.rooms))
            try:
                return self.destination.write(room, guard)
            except (InputError, OSError) as refusal:  # the next card may be better
                logger.warning("%s", refusal)
