"""Protections: privacy masks and pause hours. A device gives one up only if an instruction names it."""

import json
from collections.abc import Collection
from typing import Any

from roomseer_edge.config.device import Config
from roomseer_edge.updates.instructions import digest


def protections(config: Config) -> dict[str, str]:
    """A description of each, by a fingerprint that changes with it."""
    masks = {_fingerprint(mask): f"privacy mask {name}" for name, mask in config.privacy_masks.items()}
    return masks | {_fingerprint(period): f"pause {period}" for period in _pauses(config)}


def with_protections(config: Config, of: Config, lifted: Collection[str]) -> dict[str, Any]:
    """The fields to change so that one config also hides what another does."""
    settled = {*protections(config), *lifted}
    masks = dict(config.privacy_masks)
    for name, mask in of.privacy_masks.items():
        if _fingerprint(mask) not in settled:
            masks[f"{name[:50]}-{_fingerprint(mask)}" if name in masks else name] = mask
    periods = [*_pauses(config), *(period for period in _pauses(of) if _fingerprint(period) not in settled)]
    return {"privacy_masks": masks, "pause_hours": "; ".join(periods) or None}


def _pauses(config: Config) -> list[str]:
    return list(config.pause_hours.periods) if config.pause_hours else []


def _fingerprint(value: object) -> str:
    return digest(json.dumps(value).encode())[:8]
