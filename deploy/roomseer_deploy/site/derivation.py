"""The settings that follow from a room's row, the rule files and the site's defaults, and their record."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from roomseer_deploy.site import policy
from roomseer_deploy.site.cells import SETTING_COLUMNS, cell_values
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.merging import Settings, without_none
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.rule_files import RuleFiles
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.places import country_of

DERIVED_FILE = "derived.json"
"""Beside `device.toml`. It is never sent to the device."""
DEFAULT_SOURCE = "picamera"


class Derivation(Table):
    """What a room's settings were last derived from, and what came out.

    Wherever `device.toml` differs from `settings`, somebody has edited it by hand.
    """

    version: Literal[1] = 1
    time_zone: str | None = None
    wifi_country: str | None = None
    """Both are the site's when the room was added, since `site init` sets them for new rooms only."""
    row: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The values of its cells, by column."""
    settings: Settings = Field(default_factory=lambda: {"rules": {}}, repr=False)
    unread_columns: list[str] = Field(default_factory=list)
    """Of a room that roomseer 0.1.0 added: those that no list has had since, so their cells are not known."""

    @classmethod
    def blank(cls, site: Site) -> "Derivation":
        return cls(time_zone=site.settings.time_zone, wifi_country=site.settings.wifi_country)

    @classmethod
    def read(cls, site: Site, folder: Path) -> "Derivation":
        """roomseer 0.1.0 kept no record. It gave every room the site's time zone and the default camera."""
        if not (folder / DEVICE_FILE).exists():
            return cls.blank(site)
        path = folder / DERIVED_FILE
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            settings: Settings = {"source": DEFAULT_SOURCE, "time_zone": site.settings.time_zone, "rules": {}}
            unread = [column for column in SETTING_COLUMNS if column not in policy.KEYS]  # it had no policy
            return cls.blank(site).model_copy(
                update={"settings": without_none(settings), "unread_columns": unread}
            )
        except ValidationError:
            remedy = "Delete it, and run `roomseer site add --csv FILE` again"
            raise InputError(path, "is damaged, or from a newer roomseer", remedy) from None

    def with_row(self, row: RoomRow, present_network: str | None) -> "Derivation":
        """A column that the list lacks keeps its last value, and an empty cell loses it."""
        given = cell_values(row.cells)
        values = {column: value for column, value in self.row.items() if column not in row.columns} | given
        if "wifi_password" not in given and values.get("wifi_ssid") != self.row.get("wifi_ssid"):
            values.pop("wifi_password", None)
        if "wifi_password" in given and "wifi_ssid" not in values:
            if "wifi_ssid" in row.columns or not present_network:
                raise ValueError("there is a Wi-Fi password but no network. Give its name in a Wi-Fi column")
            values["wifi_ssid"] = present_network
        unread = [column for column in self.unread_columns if column not in row.columns | values.keys()]
        return self.model_copy(update={"row": values, "unread_columns": unread})

    def derive(self, site: Site, rule_files: RuleFiles) -> Settings:
        """All but the Wi-Fi's country where no cell gives it. Raises ValueError("cause. Remedy")."""
        defaults = site.settings.model_dump(include=set(policy.KEYS))
        settings = {"source": DEFAULT_SOURCE, "time_zone": self.time_zone} | defaults | self.row
        settings |= {key: settings[key] or None for key in ("pause_hours", "rotation")}
        return without_none(settings) | {"rules": rule_files.named(self.row.get("rules", ()))}

    def country(self, site: Site, time_zone: str | None) -> str | None:
        """Of a room in this time zone."""
        abroad = country_of(time_zone) if time_zone != self.time_zone else None
        return abroad or self.wifi_country or site.settings.wifi_country
