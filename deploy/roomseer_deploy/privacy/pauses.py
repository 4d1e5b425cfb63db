"""Pauses and resumes a fleet's rooms, and says of each only what its device has confirmed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from roomseer_deploy.fleet.device import Device, Report
from roomseer_deploy.fleet.pause_messages import PauseMessage, pause_message, still_paused, withdrawal
from roomseer_deploy.fleet.session import Fleet
from roomseer_edge.core.messages import Payload
from roomseer_edge.device.pause import BY_COMMAND


@dataclass(frozen=True)
class PauseResult:
    """What became of one room."""

    text: str
    is_done: bool


_PAUSED = PauseResult("paused. The camera and the microphone stay closed until `roomseer resume`.", True)
_WAITS = PauseResult(
    "no answer. The pause waits on the broker, and a device senses until it has got it.", False
)
_SENSING = PauseResult("not paused any more.", True)
_UNANSWERED = PauseResult("no answer, so it may be sensing or still be paused. Run this again.", False)
_WITHDRAWN = PauseResult("offline, and not known to be paused by command. No pause waits for it now.", True)
_OUT_OF_REACH = PauseResult("offline and paused. Run this again once it is online.", False)


def pause(fleet: Fleet, devices: Sequence[Device]) -> dict[str, PauseResult]:
    command_id = fleet.expect_replies(device.name for device in devices if device.is_online)
    messages = [pause_message(fleet.site.name, device.name, True, command_id) for device in devices]
    _publish(fleet, messages)
    fleet.keep_safe({each.topic: each.payload for each in messages})
    paused = {name for name, reply in fleet.replies().items() if reply.get("paused") is True}
    return {device.name: _PAUSED if device.name in paused else _WAITS for device in devices}


def resume(fleet: Fleet, devices: Sequence[Device]) -> dict[str, PauseResult]:
    """An offline device that has got its pause cannot be reached, so its pause stays on the broker too."""
    site = fleet.site.name
    online = [device.name for device in devices if device.is_online]
    unpaused = [device.name for device in devices if not (device.is_online or _may_hold_pause(device.report))]
    _publish(fleet, [withdrawal(site, name) for name in (*online, *unpaused)])
    fleet.keep_safe()
    command_id = fleet.expect_replies(online)
    _publish(fleet, [pause_message(site, name, False, command_id) for name in online])
    outcomes = {name: _resumption(reply) for name, reply in fleet.replies().items()}
    outcomes |= dict.fromkeys(unpaused, _WITHDRAWN)
    return {device.name: outcomes.get(device.name, _OUT_OF_REACH) for device in devices}


def _may_hold_pause(report: Report) -> bool:
    """0.1.0 does not say why it is paused."""
    return report.is_paused and report.paused in (BY_COMMAND, None)


def _resumption(reply: Payload) -> PauseResult:
    if reply.get("ok"):
        return _SENSING
    return PauseResult(still_paused(str(reply.get("error"))), False) if reply.get("paused") else _UNANSWERED


def _publish(fleet: Fleet, messages: Iterable[PauseMessage]) -> None:
    for is_retained, alike in groupby(messages, key=lambda message: message.is_retained):
        fleet.brokers.publish([(each.topic, each.payload) for each in alike], retain=is_retained)
