"""Which of a room's settings in the site's folder have not been sent to its device."""

from contextlib import suppress

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.plans import SETTINGS
from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.site.flashed import flash_record
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_edge.updates.instructions import RefusedError, SettingsInstruction
from roomseer_edge.updates.sealing import PackedSettings

_RENEWED_APART = {"certificate_file"}
"""`site renew` sends it in an instruction of its own."""


def unpushed_keys(fleet: Fleet, device: Device) -> list[str] | None:
    """None if what it was sent is not known: roomseer 0.1.0 kept no record of a card's settings."""
    config = wanted_config(fleet.site, device.name)
    if sealed := _last_sent(fleet, device):
        with suppress(RefusedError):  # they were sealed for a former unit
            sent, wanted = (
                _values(PackedSettings.unsealed(sealed, config)),
                _values(PackedSettings.of(config)),
            )
            return [
                key for key in wanted | sent if wanted.get(key) != sent.get(key) and key not in _RENEWED_APART
            ]
    return None


def _last_sent(fleet: Fleet, device: Device) -> str | None:
    """The settings of its last push, or else those of its card. A push that failed was taken back."""
    card, push = flash_record(fleet.site, device.name), fleet.instruction(device, SETTINGS)
    pushed = None
    if isinstance(push, SettingsInstruction) and not (card and card.serial > push.serial):
        pushed = push.before if fleet.has_failed(device, SETTINGS) else push.sealed
    return pushed or (card.sealed if card else None)


def _values(settings: PackedSettings) -> dict[str, object]:
    return settings.fields | settings.files
