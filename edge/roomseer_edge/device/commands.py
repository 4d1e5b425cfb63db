"""What a running device does with a message under `set/`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roomseer_edge.core import messages
from roomseer_edge.core.errors import CommandError
from roomseer_edge.core.messages import PAUSE, REPLY, SET, UPDATES, Command, Message, Payload
from roomseer_edge.device.feeds import Feeds
from roomseer_edge.device.health import Health
from roomseer_edge.device.mutes import Mutes
from roomseer_edge.device.pause import Pause, wants_pause
from roomseer_edge.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from roomseer_edge.mqtt.outbox import Outbox
    from roomseer_edge.samples.keeper import Keeper
    from roomseer_edge.updates.updater import Updater

MAX_MUTE_S = 7 * 86_400


@dataclass(frozen=True)
class Commands:
    """Hands each command to the part of the device that it concerns, and makes the reply."""

    pipeline: Pipeline
    feeds: Feeds
    pause: Pause
    mutes: Mutes
    health: Health
    outbox: "Outbox"
    updater: "Updater | None"
    keeper: "Keeper | None"

    def obey(self, command: Command) -> Iterator[Message]:
        """A pause and an update say how things should be, and so may be replayed. The others act once."""
        reply: Payload | None = None
        if command.name in UPDATES and self.updater:
            reply = self.updater.obey(command)
        elif command.name == PAUSE and self.pause.is_outdated(command):
            yield Message(f"{SET}/{PAUSE}", "")
        elif command.name == PAUSE:
            outcome = self.pause.obey(command, self.pipeline.local_time)
            reply = None if command.is_replay else {"id": command.id, **outcome}
            if wants_pause(command) is False and not command.is_replay:
                # An older retained ON would come again at the next connect, and look like a new one.
                yield Message(f"{SET}/{PAUSE}", "")
        elif command.name == messages.TEST_ALERT and not command.is_replay:
            yield self.pipeline.test_alert(command.id)
            reply = None if command.id is None else {"id": command.id, "ok": True}
        elif not command.is_replay:
            outcome = self._act(command)
            reply = None if command.id is None else {"id": command.id, **outcome}
        if reply:
            yield self.pipeline.message(f"{REPLY}/{command.name}", reply)

    def _act(self, command: Command) -> Payload:
        actions: dict[str, Callable[[], Payload | None]] = {
            messages.KEYBOARD: self.pipeline.note_keyboard,
            messages.LIVE: lambda: self.health.go_live(self.pipeline.time_s),
            messages.REPORT: self.health.hurry,
            messages.MUTE: lambda: self._mute(command.fields),
            messages.JOURNAL: lambda: self.outbox.journal.page(command.fields),
            messages.FORGET: self._forget,
            messages.TEACH: lambda: self._teach(command.fields),
            messages.COLLECT: lambda: self._keeper.collect(command.fields),
        }
        try:
            if command.name in actions:
                return {"ok": True, **(actions[command.name]() or {})}
            if (reply := self.feeds.obey(command)) is not None:
                return {"ok": True, **reply}
            raise CommandError("There is no such command, or its task is off or paused.")
        except CommandError as error:
            return {"ok": False, "error": str(error)}

    def _mute(self, fields: Payload) -> Payload:
        if not (isinstance(for_s := fields.get("for_s"), int | float) and 0 <= for_s <= MAX_MUTE_S):
            raise CommandError(f"Give for_s from 0, which ends a mute, to {MAX_MUTE_S}.")
        rule = str(fields.get("rule"))
        self.pipeline.alerts.mute(rule, self.pipeline.time_s + for_s)
        self.mutes.set(rule, for_s)
        self.health.hurry()
        return {"warning": self.mutes.problems[0]} if self.mutes.problems else {}

    def _forget(self) -> Payload:
        try:
            samples = self.keeper.erase(self.pipeline.bundle, self.pipeline.tasks) if self.keeper else 0
            return {"samples": samples, "messages": self.outbox.erase()}
        except OSError as error:
            raise CommandError(f"Its disk does not let it erase: {error.strerror}.") from None

    def _teach(self, fields: Payload) -> Payload:
        if self.pipeline.is_paused:
            raise CommandError("The device is paused.")
        return self._keeper.teach(fields)

    @property
    def _keeper(self) -> "Keeper":
        if self.keeper is None:
            raise CommandError(
                "It keeps no samples. Run `roomseer site init --keep-samples`, and push the settings."
            )
        return self.keeper
