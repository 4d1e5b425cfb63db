"""The settings that hide something. Going back never takes one away, and a push asks first."""

import json
from typing import Any

from roomseer_edge.config import Config
from roomseer_edge.updates.instructions import digest


def protections(config: Config) -> dict[str, str]:
    """A description of each, by a fingerprint that changes with it."""
    found = {
        digest(json.dumps(mask).encode())[:8]: f"privacy mask {name}"
        for name, mask in config.privacy_masks.items()
    }
    for period in _pauses(config):
        found[digest(period.encode())[:8]] = f"pause {period}"
    return found


def with_protections(config: Config, of: Config) -> dict[str, Any]:
    """The fields to change so that one config also hides all that another does."""
    masks = dict(config.privacy_masks)
    for name, mask in of.privacy_masks.items():
        if mask not in masks.values():
            masks[f"{name[:50]}-{len(masks)}" if name in masks else name] = mask
    fields: dict[str, Any] = {"privacy_masks": masks}
    if periods := list(dict.fromkeys([*_pauses(config), *_pauses(of)])):
        fields["pause_hours"] = "; ".join(periods)
    return fields


def _pauses(config: Config) -> list[str]:
    return list(config.pause_hours.periods) if config.pause_hours else []
