"""Protections: privacy masks and pause hours. A device gives one up only if an instruction names it.

Under another `rotation`, the same region hides another part of the room, and so is another protection.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

from roomseer_edge.config.device import Config
from roomseer_edge.config.regions import Polygon
from roomseer_edge.updates.instructions import digest


def protections(config: Config) -> dict[str, str]:
    """A description of each, by a fingerprint that changes with it."""
    masks = {
        _mask_fingerprint(mask, config.rotation): f"privacy mask {name}"
        for name, mask in config.privacy_masks.items()
    }
    return masks | {_fingerprint(period): f"pause {period}" for period in _pauses(config)}


def lost_protections(held: Mapping[str, str], config: Config) -> dict[str, str]:
    """Those that a room would give up under these settings."""
    kept = protections(config)
    return {fingerprint: text for fingerprint, text in held.items() if fingerprint not in kept}


def with_protections(config: Config, of: Config, lifted: Collection[str]) -> dict[str, Any]:
    """The fields to change so that one config also hides what another does."""
    settled = {*protections(config), *lifted}
    masks = dict(config.privacy_masks)
    for name, mask in of.privacy_masks.items():
        fingerprint = _mask_fingerprint(mask, of.rotation)
        carried = _turned(mask, config.rotation - of.rotation)
        if fingerprint not in settled and carried not in config.privacy_masks.values():
            masks[f"{name[:50]}-{fingerprint}" if name in masks else name] = carried
    periods = [*_pauses(config), *(period for period in _pauses(of) if _fingerprint(period) not in settled)]
    return {"privacy_masks": masks, "pause_hours": "; ".join(periods) or None}


def _turned(mask: Polygon, clockwise_deg: int) -> Polygon:
    """Rounded, so that turning it back gives the numbers that were written."""
    for _ in range(clockwise_deg % 360 // 90):
        mask = tuple((round(1 - y, 9), x) for x, y in mask)
    return mask


def _pauses(config: Config) -> list[str]:
    return list(config.pause_hours.periods) if config.pause_hours else []


def _mask_fingerprint(mask: Polygon, rotation_deg: int) -> str:
    """Without a rotation, it is what released devices report."""
    return _fingerprint([mask, rotation_deg] if rotation_deg else mask)


def _fingerprint(value: object) -> str:
    return digest(json.dumps(value).encode())[:8]
