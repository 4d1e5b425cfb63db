"""Keeps finished cards from being overwritten unawares, and the site's records true when one is."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_deploy.flash.boot_partition import BootPartition
from roomseer_deploy.installer import kit
from roomseer_deploy.site.flashed import is_flashed, save_flash_record
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import printable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contents:
    """What a card is seen to hold of roomseer's."""

    identity: str | None = None
    """SITE/DEVICE of the kit that waits on it for the first boot."""
    doubt: str | None = None
    """Why it may be a room's, although it names none."""

    @classmethod
    def of(cls, boot: BootPartition) -> "Contents":
        try:
            names = boot.names()
            if kit.CARD_FOLDER in names:
                return cls(str(json.loads(boot.read(f"{kit.CARD_FOLDER}/{kit.MANIFEST}"))["identity"]))
        except FileNotFoundError:  # the kit was cut short
            return cls()
        except (InputError, OSError, ValueError, LookupError, TypeError):
            return cls(doubt="cannot be read, and may be a room's card")
        return cls(doubt="has been started as a room's device" if kit.CARD_LOG in names else None)


@dataclass(frozen=True)
class CardGuard:
    """The check that a card may be overwritten.

    It goes by what the card holds, so it also knows one that was left in from an earlier run.
    """

    site: Site
    waiting: Sequence[str]
    """The rooms that are about to get a new card anyway. The first is being flashed."""
    is_strict: bool
    """With several rooms, a forgotten swap is likely. A room that is named alone gets any card."""
    ask: Callable[[str], None] | None
    """Raises unless the user agrees to a loss. None if there is nobody to ask."""

    def check(self, place: Path, contents: Contents) -> None:
        """Raises if the card must be kept."""
        remedy = f"Insert another, or to use this one up, flash {self.waiting[0]} alone"
        if (name := self._flashed_room(contents)) and name not in self.waiting:
            if self.is_strict:
                raise InputError(place, f"is the card of {name}", remedy)
            logger.warning("%s is the card of %s, which will have to be flashed again.", place, name)
        elif self.is_strict and (doubt := self._doubt(contents)):
            if not self.ask:
                raise InputError(place, doubt, remedy)
            self.ask(f"{place} {doubt}.")

    def note_overwriting(self, contents: Contents) -> None:
        """Call it just before the first write, from which on the card is no room's."""
        if name := self._flashed_room(contents):
            save_flash_record(self.site, name, None)

    def _flashed_room(self, contents: Contents) -> str | None:
        site_name, _, name = (contents.identity or "").partition("/")
        is_ours = site_name == self.site.name and name in self.site.device_names
        return name if is_ours and is_flashed(self.site, name) else None

    def _doubt(self, contents: Contents) -> str | None:
        if contents.identity and contents.identity.partition("/")[0] != self.site.name:
            return f"is the card of {printable(contents.identity[:130])}, of another site"
        return contents.doubt
