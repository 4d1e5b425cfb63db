"""A room's zones and masks as the page has them, and their place in `device.toml`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import tomlkit
from pydantic import BaseModel

from roomseer_deploy.site.storage import read_document, write_private
from roomseer_edge.config.device import Config
from roomseer_edge.config.regions import Polygon
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.errors import InputError

Kind = Literal["zones", "ignore_masks", "privacy_masks"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NOT_SAVED = "Not saved"


class NamedRegion(BaseModel):
    """One zone or mask."""

    kind: Kind
    name: str
    corners: Polygon


class Layout(BaseModel):
    """A room's regions, and the rotation of the picture on which they lie."""

    rotation_deg: int
    regions: list[NamedRegion]

    @classmethod
    def of(cls, config: Config) -> "Layout":
        regions = [
            NamedRegion(kind=kind, name=name, corners=corners)
            for kind in KINDS
            for name, corners in getattr(config, kind).items()
        ]
        return cls(rotation_deg=config.rotation, regions=regions)


def with_regions(config: Config, regions: Sequence[NamedRegion]) -> Config:
    """The settings with these regions in place of their own, checked as a file would be."""
    for (_, name), count in Counter((region.kind, region.name) for region in regions).items():
        if not is_name(name):
            remedy = "Use up to 64 letters from A to Z, digits, hyphens and underscores"
            raise InputError(NOT_SAVED, f"{name[:70]!r} cannot name a region", remedy)
        if count > 1:
            raise InputError(NOT_SAVED, f"two regions of one kind are named {name}", "Rename one")
    tables = {kind: {each.name: each.corners for each in regions if each.kind == kind} for kind in KINDS}
    for rule in config.rules:
        if rule.zone is not None and rule.zone not in tables["zones"]:
            remedy = "Keep a zone of that name, or change the rule first"
            raise InputError(NOT_SAVED, f"the rule {rule.name} needs the zone {rule.zone}", remedy)
    return Config.checked(config.model_dump(exclude_unset=True) | tables, NOT_SAVED)


def write_regions(path: Path, before: Config, after: Config) -> None:
    """Only what differs is touched. All else stays as it was typed, with its comments."""
    document = read_document(path)
    for kind in KINDS:
        _change(document, kind, getattr(before, kind), getattr(after, kind))
    write_private(path, document.as_string())


def _change(
    document: tomlkit.TOMLDocument, kind: Kind, old: Mapping[str, Polygon], new: Mapping[str, Polygon]
) -> None:
    def table() -> Any:
        """Fetched for each change: tomlkit's view of scattered dotted keys does not outlast one."""
        return document.setdefault(kind, tomlkit.table())

    gone = {old[name]: table().pop(name) for name in old if name not in new}
    for name, corners in new.items():
        if corners != old.get(name):
            table()[name] = gone.pop(corners, None) or _as_written(corners)  # a renamed one keeps its comment


def _as_written(corners: Polygon) -> list[float] | list[list[float]]:
    (left, top), (right, bottom) = min(corners), max(corners)
    is_rectangle = corners == ((left, top), (right, top), (right, bottom), (left, bottom)) and top < bottom
    return [left, top, right, bottom] if is_rectangle else [list(corner) for corner in corners]
