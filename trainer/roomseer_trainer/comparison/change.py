"""The findings of a comparison, in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from roomseer_edge.core.messages import printable
from roomseer_edge.core.names import name_list


@dataclass(frozen=True)
class Change:
    """One way in which the new bundle differs from the old."""

    text: str
    is_loss: bool = False

    def __str__(self) -> str:
        return printable(f"{'LOSS: ' * self.is_loss}{self.text}")


@dataclass(frozen=True)
class Comparison:
    """All the ways in which it does."""

    old_version: str
    changes: Sequence[Change]

    @property
    def losses(self) -> list[Change]:
        return [change for change in self.changes if change.is_loss]

    def described(self, rooms: Sequence[str] = ()) -> str:
        """For the terminal. `rooms` are those that have the old bundle."""
        where = f", in {name_list(rooms)}" if rooms else ""
        lines = sorted(self.changes, key=lambda change: change.is_loss) or [Change("nothing changes")]
        return "\n  ".join([printable(f"Compared with {self.old_version}{where}:"), *map(str, lines)])
