"""Brings the derived settings in a room's `device.toml` up to date, and leaves its hand edits alone."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomlkit

from roomseer_deploy.site import policy
from roomseer_deploy.site.cells import SETTING_COLUMNS, cell_values
from roomseer_deploy.site.derivation import DERIVED_FILE, Derivation
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.merging import Difference, Settings, differences, merged, without_none
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.rule_files import RuleFiles, by_name
from roomseer_deploy.site.storage import Files, set_values
from roomseer_edge.core.files import read_text

WIFI_PASSWORD_FILE = "wifi.password"

Kind = Literal["added", "updated", "unchanged", "replaced", "revoked"]


@dataclass(frozen=True)
class Outcome:
    """What a command did to one room."""

    kind: Kind
    lines: list[str] = field(default_factory=list)
    """Each setting that changed, and each hand edit that was kept in place of a derived setting."""


@dataclass(frozen=True)
class Revision:
    """One room's listed settings, as they are and as they are to be. Making one writes nothing."""

    present: Settings
    revised: Settings
    former: Derivation
    derivation: Derivation

    @property
    def changes(self) -> list[Difference]:
        return list(differences(self.present, self.revised))

    @property
    def hand_edits(self) -> list[Difference]:
        """Those that stand in the way of something derived. The room's own settings and rules are not."""
        derived = (self.former.settings, self.derivation.settings)
        return [
            each
            for each in differences(self.derivation.settings, self.revised)
            if any(_has(settings, each.path[:2]) for settings in derived)
        ]

    def apply(self, document: tomlkit.TOMLDocument) -> Files:
        """Change the document. Returns it, with the files that go with it."""
        files: Files = {}
        for key in dict.fromkeys(change.path[0] for change in self.changes):
            value = self.revised.get(key)
            if key == "rules":
                _set_rules(document, value or {})
            elif key == "wifi_password":
                set_values(document, {"wifi_password_file": value and WIFI_PASSWORD_FILE})
                if value or WIFI_PASSWORD_FILE not in document.values():
                    files[WIFI_PASSWORD_FILE] = value and f"{value}\n"
            else:
                set_values(document, {key: value})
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
        is_new = not (folder / DEVICE_FILE).exists()
        former = Derivation.blank(self._site) if is_new else Derivation.read(self._site, folder)
        present = _listed_settings(fields, folder)
        derivation = _with_row(former, row, present) if row else former
        derived = derivation.derive(self._site, self._rule_files)

        before: Settings = {"rules": {}} | former.settings
        if self._overwrite:
            keys = {*before, *derived, *["wifi_country"] * ("wifi_ssid" in derived)}
            before = _taken_over(before, present, keys, before["rules"] | derived["rules"])
        elif row and not former.knows_row:
            before = self._as_first_released(before, present, row)
        if "wifi_ssid" in derived and "wifi_country" not in derived:
            time_zone = merged(before, present, derived).get("time_zone")
            derived["wifi_country"] = self._country(derivation, time_zone, present)

        revised = merged(before, present, derived)
        # A password goes with its network, wherever that comes from.
        if revised.get("wifi_ssid") != derived.get("wifi_ssid"):
            revised = revised | {"wifi_password": present.get("wifi_password")}
        elif revised.get("wifi_ssid") != present.get("wifi_ssid"):
            revised = revised | {"wifi_password": derived.get("wifi_password")}
        return Revision(
            present, without_none(revised), former, derivation.model_copy(update={"settings": derived})
        )

    def _as_first_released(self, before: Settings, present: Settings, row: RoomRow) -> Settings:
        """What roomseer 0.1.0 must have derived: all that the row gives, and each copy of a shared rule."""
        keys = cell_values(row.cells).keys() - policy.KEYS  # it had no columns for those
        country = Derivation.blank(self._site).country(self._site, present.get("time_zone"))
        if "wifi_ssid" in keys and present.get("wifi_country") == country:
            keys.add("wifi_country")
        copies = [name for name, rule in present["rules"].items() if self._rule_files.holds(rule)]
        return _taken_over(before, present, keys, copies if "rules" in keys else ())

    def _country(self, derivation: Derivation, time_zone: str | None, present: Settings) -> str:
        if country := derivation.country(self._site, time_zone) or present.get("wifi_country"):
            return country
        remedy = "Add a Country column, or run `roomseer site init --wifi-country CODE`"
        raise ValueError(f"a Pi keeps its Wi-Fi off until it knows the country. {remedy}")


def _listed_settings(fields: dict[str, Any], folder: Path) -> Settings:
    """Those that a row can give, with the Wi-Fi's password in place of its file, and the rules by name."""
    settings = {key: fields.get(key) for key in SETTING_COLUMNS} | {"rules": by_name(fields.get("rules", ()))}
    if (file := fields.get("wifi_password_file")) and (folder / file).is_file():
        settings["wifi_password"] = read_text(folder / file).strip("\r\n")
    return without_none(settings)


def _with_row(derivation: Derivation, row: RoomRow, present: Settings) -> Derivation:
    """A column that the list lacks keeps its last value, and an empty cell loses it."""
    given = cell_values(row.cells)
    values = {column: value for column, value in derivation.row.items() if column not in row.columns} | given
    if "wifi_password" not in given and values.get("wifi_ssid") != derivation.row.get("wifi_ssid"):
        values.pop("wifi_password", None)
    if "wifi_password" in given and "wifi_ssid" not in values:
        if "wifi_ssid" in row.columns or "wifi_ssid" not in present:
            raise ValueError("there is a Wi-Fi password but no network. Give its name in a Wi-Fi column")
        values["wifi_ssid"] = present["wifi_ssid"]
    return derivation.model_copy(update={"row": values, "knows_row": derivation.knows_row or bool(row.sheet)})


def _taken_over(
    before: Settings, present: Settings, keys: Collection[str], rules: Collection[str]
) -> Settings:
    """`before`, as if the present values of these settings and rules had been derived."""
    taken_rules = without_none(before["rules"] | {name: present["rules"].get(name) for name in rules})
    return without_none(before | {key: present.get(key) for key in keys}) | {"rules": taken_rules}


def _has(settings: Settings, path: tuple[str, ...]) -> bool:
    key, *rest = path
    return key in settings and (not rest or _has(settings[key], tuple(rest)))


def _set_rules(document: tomlkit.TOMLDocument, rules: Settings) -> None:
    """A rule that stays keeps its place and its comments."""
    written, unwritten = document.setdefault("rules", tomlkit.aot()), dict(rules)
    for number, table in reversed(list(enumerate(written))):
        if rule := unwritten.pop(str(table["name"]), None):
            set_values(table, dict.fromkeys(table) | rule)
        else:
            del written[number]
    for rule in unwritten.values():
        written.append(rule)
    if not rules:
        del document["rules"]
