"""What is published to pause a room, or to resume it. The commands and the dashboard's button share it.

A pause is retained, so that it reaches a device that is offline. Its end never is: only a device that is
online can be resumed, and it then clears the retained pause. Either is answered on `reply/pause`.
"""

import json
from dataclasses import dataclass

from roomseer_edge.core.messages import PAUSE, SET, topic_prefix


@dataclass(frozen=True)
class PauseMessage:
    """One publication on a device's `set/pause`."""

    topic: str
    payload: bytes
    is_retained: bool


def pause_message(site_name: str, device: str, is_paused: bool, command_id: str) -> PauseMessage:
    """The reply has this `id`, `ok` and `paused`. If the device stays paused, its `error` says why."""
    payload = json.dumps({"id": command_id, "paused": is_paused}).encode()
    return PauseMessage(_topic(site_name, device), payload, is_retained=is_paused)


def still_paused(reason: str) -> str:
    """What to say if a device refuses a resumption. It has ended its pause by command all the same."""
    return f"{reason} No pause by command holds it any more, so it will sense when that is over."


def withdrawal(site_name: str, device: str) -> PauseMessage:
    """Clears a retained pause, and ends none that the device has already got.

    Send it with each resumption, since an existing broker may not let the device clear it.
    """
    return PauseMessage(_topic(site_name, device), b"", is_retained=True)


def _topic(site_name: str, device: str) -> str:
    return f"{topic_prefix(site_name, device)}{SET}/{PAUSE}"
