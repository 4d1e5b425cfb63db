"""Brings the derived settings in a room's `device.toml` up to date, and leaves its hand edits alone.

It is a three-way merge. A setting that still has the value last derived takes the one derived now.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomlkit

from roomseer_deploy.site.derivation import DERIVED_FILE, Derivation
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.listed_settings import read_listed, write_listed
from roomseer_deploy.site.merging import Difference, Settings, differences, merged, without_none
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.rule_files import RuleFiles
from roomseer_deploy.site.storage import Files

Kind = Literal["added", "updated", "unchanged", "replaced", "revoked"]
Subject = tuple[str, ...]
"""One setting, as ("time_zone",), or one rule, as ("rules", "late")."""


@dataclass(frozen=True)
class RoomChange:
    """What a command did to one room."""

    kind: Kind
    lines: list[str] = field(default_factory=list)
    """Each setting that changed, and each hand edit that was kept in place of a derived setting."""
    needs_push: bool = False
    """Whether the device must be told. A room's floor, capacity and calendar stay on the workstation."""


@dataclass(frozen=True)
class Revision:
    """One room's listed settings, as they are and as they are to be. Making one writes nothing."""

    present: Settings
    revised: Settings
    hand_edits: list[Difference]
    """Those that stand in the way of something derived. The room's own settings and rules do not."""
    former: Derivation
    derivation: Derivation

    @property
    def changes(self) -> list[Difference]:
        return list(differences(self.present, self.revised))

    @property
    def changed_keys(self) -> list[str]:
        return list(dict.fromkeys(change.path[0] for change in self.changes))

    def apply(self, document: tomlkit.TOMLDocument) -> Files:
        """Change the document. Returns it, with the files that go with it."""
        files = write_listed(document, self.revised, self.changed_keys)
        # In this order, the next run finishes a change that was cut short.
        return files | {DEVICE_FILE: document.as_string(), DERIVED_FILE: self.derivation.model_dump_json()}


class Reviser:
    """Makes the revisions of a site's rooms. With `overwrite`, whatever is derived replaces a hand edit."""

    def __init__(self, site: Site, overwrite: bool = False) -> None:
        self._site = site
        self._rule_files = RuleFiles(site)
        self._overwrite = overwrite

    def revise(self, folder: Path, fields: dict[str, Any], row: RoomRow | None = None) -> Revision:
        """`fields` are those of its `device.toml`. Raises ValueError("cause. Remedy")."""
        present, former = read_listed(fields, folder), Derivation.read(self._site, folder)
        derivation = former.with_row(row, present.get("wifi_ssid")) if row else former
        derived = derivation.derive(self._site, self._rule_files)
        first_read = set(former.unread_columns) - set(derivation.unread_columns)
        governed = _governed(former, derivation, derived, row)

        not_hand_edits = self._left_by_first_release(present, first_read & derivation.row.keys())
        if "wifi_password_file" in fields and "wifi_password" not in present:  # its file has been lost
            not_hand_edits.add(("wifi_password",))
        if self._overwrite:
            not_hand_edits |= governed
        before = _as_if_derived(former.settings, present, not_hand_edits)

        derived |= self._country(derivation, before, present, derived)
        revised = _with_its_networks_password(merged(before, present, derived), present, derived)
        # Nothing tells a room's own rule from one that has left its file since 0.1.0 copied it, so both show.
        shown = governed | (_subjects({"rules": present["rules"]}) if "rules" in first_read else set())
        hand_edits = [each for each in differences(derived, revised) if each.path[:2] in shown]
        return Revision(
            present, revised, hand_edits, former, derivation.model_copy(update={"settings": derived})
        )

    def _left_by_first_release(self, present: Settings, columns: set[str]) -> set[Subject]:
        """What roomseer 0.1.0 must have derived from the cells of these columns, now first seen."""
        subjects: set[Subject] = {(column,) for column in columns - {"rules"}}
        if "rules" in columns:
            subjects |= {
                ("rules", name) for name, rule in present["rules"].items() if self._rule_files.holds(rule)
            }
        if columns & {"wifi_ssid", "time_zone"}:
            country = Derivation.blank(self._site).country(self._site, present.get("time_zone"))
            if present.get("wifi_country") == country:
                subjects.add(("wifi_country",))
        return subjects

    def _country(
        self, derivation: Derivation, before: Settings, present: Settings, derived: Settings
    ) -> Settings:
        """Where no cell gives it, it follows the time zone that the room will have, while it has Wi-Fi."""
        revised = merged(before, present, derived)
        is_needed = "wifi_ssid" in derived or ("wifi_ssid" in revised and "wifi_country" in before)
        if "wifi_country" in derived or not is_needed:
            return {}
        if country := derivation.country(self._site, revised.get("time_zone")) or present.get("wifi_country"):
            return {"wifi_country": country}
        remedy = "Add a Country column, or run `roomseer site init --wifi-country CODE`"
        raise ValueError(f"a Pi keeps its Wi-Fi off until it knows the country. {remedy}")


def _governed(
    former: Derivation, derivation: Derivation, derived: Settings, row: RoomRow | None
) -> set[Subject]:
    """What the list, the rule files or the site have a say in, even if they say "never" or "no password"."""
    subjects = _subjects(former.settings) | _subjects(derived) | _subjects(derivation.row | {"rules": {}})
    subjects -= {(column,) for column in derivation.unread_columns}
    if "wifi_ssid" in derived:
        subjects.add(("wifi_country",))
        if row and "wifi_password" in row.columns:
            subjects.add(("wifi_password",))
    return subjects


def _subjects(settings: Settings) -> set[Subject]:
    return {(key,) for key in settings if key != "rules"} | {("rules", name) for name in settings["rules"]}


def _as_if_derived(before: Settings, present: Settings, subjects: Collection[Subject]) -> Settings:
    """`before`, with the present values of these subjects, so that a merge replaces them."""
    settings, rules = dict(before), dict(before["rules"])
    for subject in subjects:
        match subject:
            case ("rules", name):
                rules[name] = present["rules"].get(name)
            case (key,):
                settings[key] = present.get(key)
    return without_none(settings) | {"rules": without_none(rules)}


def _with_its_networks_password(revised: Settings, present: Settings, derived: Settings) -> Settings:
    """A password goes with its network, whether that comes from the list or from a hand edit."""
    network = revised.get("wifi_ssid")
    if network == present.get("wifi_ssid") == derived.get("wifi_ssid"):
        return revised
    origin = derived if network == derived.get("wifi_ssid") else present
    return without_none(revised | {"wifi_password": origin.get("wifi_password")})
