"""A device's settings, from its TOML file and the command line."""

import os
import re
import socket
import zoneinfo
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.hours import Hours
from roomseer_edge.config.regions import Region
from roomseer_edge.config.rules import DEFAULT_RULES, Rule, WrittenRule
from roomseer_edge.config.strict import Name, Table, suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.files import read_text

INSTALLED_CONFIG = Path("/etc/roomseer/device.toml")
INSTALLED_STATE_DIR = Path("/var/lib/roomseer")
SWITCH_WORDS = dict.fromkeys(("yes", "y", "true", "on", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "off", "none"), False
)


def _host_name() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0]) or "device"


class Config(Table):
    """A device's settings. docs/configuration.md describes each key."""

    version: Literal[1] = 1
    site: Name = "local"
    device: Name = Field(default_factory=_host_name)
    time_zone: str | None = None

    source: str = Field(default="0", repr=False)
    rotation: int = 0
    """Clockwise, in degrees. Zones and masks are regions of the turned picture."""
    microphone: bool | str = True
    microphone_spacing_m: float | None = Field(default=None, gt=0.01, le=0.34)
    pause_hours: Hours | None = None

    broker: str | None = Field(default=None, repr=False)
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    password_file: Path | None = None
    home_assistant: bool = True

    wifi_ssid: str | None = None
    wifi_password_file: Path | None = None
    wifi_country: str | None = Field(default=None, pattern="^[A-Z]{2}$")
    time_server: str | None = Field(default=None, pattern=r"^[A-Za-z0-9:][A-Za-z0-9.:-]{0,252}$")

    site_key: str | None = Field(default=None, pattern="^[A-Za-z0-9+/]{43}=$")
    """The public key that signs updates. Without it the device takes none."""
    seal_key_file: Path | None = None
    """A secret shared with the workstation, under which pushed settings travel."""
    flashed_serial: int = 0
    """Settings that were pushed before the device was flashed are older than this file."""
    sample_key: str | None = Field(default=None, pattern="^[A-Za-z0-9+/]{43}=$")
    """The public key to which statistics for retraining are encrypted. Without it none are kept."""

    bundle: Path | None = None
    state_dir: Path | None = None
    tasks: list[str] | None = None
    off_unless_listed: list[str] = Field(default_factory=list)
    """Tasks that would otherwise run when `tasks` is not given."""

    words_file: str | None = None
    speech_model: str | None = None
    """Both are places on the device. As a Path, each would be a file that travels with the settings."""
    speech_language: str = "en"

    zones: dict[Name, Region] = Field(default_factory=dict)
    ignore_masks: dict[Name, Region] = Field(default_factory=dict)
    privacy_masks: dict[Name, Region] = Field(default_factory=dict)
    rules: list[WrittenRule] = Field(default_factory=list)

    @field_validator("time_zone")
    @classmethod
    def _is_a_time_zone(cls, name: str | None) -> str | None:
        return name if name is None else known_time_zone(name)

    @field_validator("rotation", mode="before")
    @classmethod
    def _is_quarter_turns(cls, degrees: Any) -> Any:
        if degrees not in (0, 90, 180, 270, "0", "90", "180", "270"):
            raise ValueError(f"cannot be {degrees!r}. Write 0, 90, 180 or 270, for degrees clockwise")
        return degrees

    @field_validator("microphone")
    @classmethod
    def _may_be_a_switch(cls, value: bool | str) -> bool | str:
        return SWITCH_WORDS.get(value.lower(), value) if isinstance(value, str) else value

    @field_validator("wifi_country", mode="before")
    @classmethod
    def _in_capitals(cls, code: Any) -> Any:
        return code.upper() if isinstance(code, str) else code

    @field_validator("*")
    @classmethod
    def _has_forward_slashes(cls, value: Any) -> Any:
        if not isinstance(value, Path):
            return value
        if re.search(r"[\x00-\x1f]", str(value)):
            raise ValueError("a backslash has turned a letter into a control character. Write / instead")
        return Path(str(value).replace("\\", "/"))

    @field_validator("words_file", "speech_model")
    @classmethod
    def _is_a_whole_path(cls, path: str | None) -> str | None:
        if path is not None and not (path.startswith("/") and path.isprintable()):
            raise ValueError("is not a whole path. Write it from /, as it is on the device")
        return path

    @model_validator(mode="after")
    def _no_turn_is_no_setting(self) -> "Config":
        """Only what is set gets pushed, and a device from before `rotation` refuses that key."""
        if not self.rotation:
            self.model_fields_set.discard("rotation")
        return self

    @model_validator(mode="after")
    def _rules_fit(self) -> "Config":
        for name, count in Counter(rule.name for rule in self.rules).items():
            if count > 1:
                raise ValueError(f"two rules are named {name}. Rename one")
        for rule in self.rules:
            if rule.zone is not None and rule.zone not in self.zones:
                remedy = suggestion(rule.zone, self.zones) if self.zones else "Add it under [zones]"
                raise ValueError(f"rule {rule.name}: there is no zone {rule.zone}. {remedy}")
        return self

    @classmethod
    def read(cls, path: Path) -> "Config":
        """Paths in the file count from its folder."""
        config = cls.checked(read_toml(path), path)
        folder = path.absolute().parent
        paths = {key: folder / value.expanduser() for key, value in config if isinstance(value, Path)}
        beside = folder / config.source
        is_file = "://" not in config.source and beside.is_file()
        return config.model_copy(update=paths | ({"source": str(beside)} if is_file else {}))

    def overridden(self, **options: Any) -> "Config":
        given = {key: value for key, value in options.items() if value is not None}
        return self.checked(self.model_dump(exclude_unset=True) | given, "command line")

    @property
    def active_rules(self) -> list[Rule]:
        """The file's rules join the default ones, so that adding a rule cannot silence breaking glass."""
        rules = DEFAULT_RULES | {rule.name: rule for rule in self.rules}
        return [rule for rule in rules.values() if rule.enabled]

    def is_off(self, sensor: str) -> bool:
        return {"camera": self.source == "none", "microphone": self.microphone is False}[sensor]

    def broker_address(self) -> BrokerAddress | None:
        if self.broker is None:
            return None
        return BrokerAddress.parse(self.broker).with_files(
            self.ca_file, self.certificate_file, self.key_file, self.password_file
        )

    def read_wifi_password(self) -> str | None:
        return read_text(self.wifi_password_file).strip("\r\n") if self.wifi_password_file else None

    def local_time(self, time: datetime) -> datetime:
        return time.astimezone(zoneinfo.ZoneInfo(self.time_zone) if self.time_zone else None)

    def resolved_state_dir(self) -> Path:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return self.state_dir or home / "roomseer" / self.site / self.device


def known_time_zone(name: str) -> str:
    """As the time zone database spells it."""
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if zone := zones.get(name.strip().lower().replace(" ", "_")):
        return zone
    raise ValueError(f"there is no time zone {name}. Write one such as Europe/Berlin")
