"""Rate limits for incoming commands, so that a flood of them cannot stop a device from sensing."""

import logging
import math

from roomseer_edge.core.messages import FORGET, PAUSE, SET, TEST_ALERT, UPDATES, Command
from roomseer_edge.mqtt.limits import Rate, TokenBucket

logger = logging.getLogger(__name__)

COSTLY_COMMAND_RATE = Rate(per_s=1, burst=20)
"""For each of the commands that write to the card."""
COMMAND_RATE = Rate(per_s=20, burst=100)
"""For all the others together."""
REPORT_FOR_S = 60.0
_LASTING = (PAUSE, *UPDATES)
"""They say how things should be, so the last of a flood must count."""
_FLOOD = f"Commands come too fast, and some are dropped. Find what publishes to this device's {SET}/ topics."


class CommandQueue:
    """Holds commands until the device takes them.

    Too many are dropped, but never the last pause or update.
    """

    def __init__(self) -> None:
        self._costly = {name: TokenBucket(COSTLY_COMMAND_RATE) for name in (*_LASTING, TEST_ALERT, FORGET)}
        self._others = TokenBucket(COMMAND_RATE)
        self._admitted: list[Command] = []
        self._deferred: dict[tuple[str, bool], Command] = {}
        """A replay may be ignored, so it does not replace a live command."""
        self._dropped_s = -math.inf

    @property
    def has_any(self) -> bool:
        return bool(self._admitted)

    def fault(self, now_s: float) -> str | None:
        return _FLOOD if now_s < self._dropped_s + REPORT_FOR_S else None

    def add(self, command: Command, now_s: float) -> None:
        if command.name in _LASTING and not command.payload:  # a retained one was cleared
            return
        has_turn = all(name != command.name for name, _ in self._deferred)
        if has_turn and self._costly.get(command.name, self._others).admits(now_s):
            self._admitted.append(command)
        elif command.name in _LASTING:
            if self._deferred.pop((command.name, command.is_replay), None):
                self._note_drop(now_s)
            self._deferred[command.name, command.is_replay] = command
        else:
            self._note_drop(now_s)

    def take(self, now_s: float) -> list[Command]:
        for key, command in list(self._deferred.items()):
            if self._costly[command.name].admits(now_s):
                self._admitted.append(self._deferred.pop(key))
        commands, self._admitted = self._admitted, []
        return commands

    def _note_drop(self, now_s: float) -> None:
        if not self.fault(now_s):
            logger.warning(_FLOOD)
        self._dropped_s = now_s
