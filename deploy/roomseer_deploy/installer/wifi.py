"""Bring the Wi-Fi back when NetworkManager has given up on it.

It takes a disconnect during the handshake for a wrong password, as when router and device boot together. With
nobody to ask for another, it blocks autoconnect until the next boot, whatever `autoconnect-retries` says.
"""

import logging

from roomseer_deploy.installer.system import StepError, run

logger = logging.getLogger(__name__)

_ATTEMPT_S = 60


def reconnect() -> None:
    """Try what autoconnect would have. A link that is up or on its way, or a radio that is off, is left."""
    states = {state for kind, state in _table("TYPE,STATE", "device") if kind == "wifi"}
    if states - {"unavailable", "unmanaged"} != {"disconnected"}:
        return
    for uuid in _automatic_profiles():
        try:
            run("nmcli", "--wait", str(_ATTEMPT_S), "connection", "up", "uuid", uuid)
        except StepError as error:
            logger.warning("The Wi-Fi is still down. %s", error)
        else:
            logger.info("The Wi-Fi is up again.")
            return


def _automatic_profiles() -> list[str]:
    """The preferred one first. A machine that was installed over SSH may have only its owner's."""
    profiles = _table("UUID,TYPE,AUTOCONNECT,AUTOCONNECT-PRIORITY", "connection")
    priorities = {
        uuid: int(priority)
        for uuid, kind, autoconnect, priority in profiles
        if (kind, autoconnect) == ("802-11-wireless", "yes")
    }
    return sorted(priorities, key=lambda uuid: -priorities[uuid])


def _table(fields: str, subject: str) -> list[list[str]]:
    """Empty on a machine without NetworkManager."""
    listing = run("nmcli", "--terse", "--fields", fields, subject, check=False)
    return [line.split(":") for line in listing.splitlines()]
