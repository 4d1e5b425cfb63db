"""Which of a room's settings in the site's folder have not been sent to its device."""

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.plans import SETTINGS
from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.site.flashed import flash_record
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_edge.config.device import Config
from roomseer_edge.updates.instructions import RefusedError, SettingsInstruction
from roomseer_edge.updates.privacy import lost_protections
from roomseer_edge.updates.sealing import PackedSettings


def unpushed_keys(fleet: Fleet, device: Device) -> list[str] | None:
    """Against its last push, or else its card. None if what it was sent is not known."""
    config, card = wanted_config(fleet.site, device.name), flash_record(fleet.site, device.name)
    card_serial, on_card = (card.serial, card.sealed) if card else (0, None)  # 0.1.0 kept no record
    push, taken_serial = fleet.instruction(device, SETTINGS), device.updates.settings.serial
    if taken_serial > max(card_serial, push.serial if push else 0):
        return None  # it has had a push that the broker no longer holds
    if not isinstance(push, SettingsInstruction) or push.serial < card_serial:
        return _differing_keys(fleet, config, on_card)
    if _was_turned_down(fleet, device):
        # It may have missed the push before as well, so a match with that one proves nothing.
        return _differing_keys(fleet, config, push.before or on_card) or None
    keys = _differing_keys(fleet, config, push.sealed or on_card)
    if keys == [] and taken_serial == push.serial:
        return _keys_of_surplus_protections(device, config)
    return keys


def _was_turned_down(fleet: Fleet, device: Device) -> bool:
    refusal = device.updates.refused
    is_refused = refusal is not None and refusal.is_of(SETTINGS, device.envelopes[SETTINGS])
    return is_refused or fleet.has_failed(device, SETTINGS)


def _differing_keys(fleet: Fleet, config: Config, sealed: str | None) -> list[str] | None:
    if sealed is None:
        return None
    try:
        sent = _values(PackedSettings.unsealed(sealed, config))
    except RefusedError:  # they were sealed for a former unit
        return None
    wanted = _values(PackedSettings.of(config))
    # `site renew` sends the site's own certificates in an instruction of their own.
    ignored = () if fleet.site.settings.existing_broker else ("certificate_file",)
    return [key for key in wanted | sent if wanted.get(key) != sent.get(key) and key not in ignored]


def _values(settings: PackedSettings) -> dict[str, object]:
    return settings.fields | settings.files


def _keys_of_surplus_protections(device: Device, config: Config) -> list[str]:
    """A rollback leaves a device the masks and pauses of the push that it takes back."""
    surplus = lost_protections(device.updates.protections, config).values()
    return sorted({"pause_hours" if text.startswith("pause") else "privacy_masks" for text in surplus})
