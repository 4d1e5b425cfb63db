"""What `site.toml` holds. None of it is secret."""

import datetime
import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from roomseer_deploy.site import policy
from roomseer_deploy.site.places import country_code
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import known_time_zone
from roomseer_edge.config.hours import Hours, Week
from roomseer_edge.config.strict import Name, Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.updates.trust import Succession


def _is_a_url_without_password(url: str) -> str:
    try:
        address = BrokerAddress.parse(url)
    except InputError as error:
        raise ValueError(". ".join(error.args[1:])) from None
    if address.password:
        raise ValueError("the URL holds a password. Leave it out; roomseer asks for it")
    return url


def whole_hours(week: Week) -> Week:
    if any(minutes % 60 for span in week.spans_min for minutes in span):
        raise ValueError('usage is kept by the hour. Write whole hours, as in "mon-fri 08:00-18:00"')
    return week


BrokerUrl = Annotated[str, AfterValidator(_is_a_url_without_password)]
Stage = Literal["begun", "enforced", "replaced"]
Serial = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Revocation(Table):
    """The record of one revoked device, with its certificates' serial numbers."""

    device: Name
    date: datetime.date
    serials: list[Serial]
    stage: Stage
    """Enforced once the broker was seen to refuse it. Replaced once another device has the name."""


class SiteSettings(Table):
    """The contents of `site.toml`."""

    version: Literal[1]
    name: Name
    broker: BrokerUrl
    former_brokers: list[BrokerUrl] = Field(default_factory=list)
    existing_broker: bool = False
    account_port: int | None = Field(default=None, ge=1, le=65535)
    broker_dir: Path | None = None
    """Where a copy of `broker/` lies on the broker's machine, if that is not this one."""

    time_zone: Annotated[str, AfterValidator(known_time_zone)] | None = None
    wifi_country: Annotated[str, AfterValidator(country_code)] | None = None

    tasks: policy.TaskNames | None = None
    pause_hours: policy.PauseHours | None = None
    rotation: policy.RotationDeg | None = None
    """These three hold in every room whose row does not say otherwise."""

    working_hours: Annotated[Hours, AfterValidator(whole_hours)] = Week.parse("mon-fri 08:00-18:00")
    """Usage is measured against them, in each room's own time zone."""

    workplace_or_school: bool = True
    """If so, no bundle that infers emotions is sent to its devices."""

    restored_from: datetime.date | None = None
    """The date of the backup that this copy came from."""

    sample_key: str | None = None
    """Set if devices keep statistics for retraining."""
    signing_key: str
    successions: list[Succession] = Field(default_factory=list)
    serials: dict[Name, list[Serial]] = Field(default_factory=dict)
    """Of each key that was ever certified for a device name, even if its folder has gone."""
    revocations: list[Revocation] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _has_its_keys_at_the_top(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A line that is added at the end of the file lands in its last table."""
        last: Any = next(reversed(fields.values()), None)
        table: Any = last[-1] if isinstance(last, list) and last else last
        for key in policy.KEYS & table.keys() if isinstance(table, dict) else ():
            if not re.search("[0-9a-f]{32}", str(table[key])):  # the serials of a room of that name
                raise ValueError(f"{key} stands below a [heading]. Move it to the top of the file")
        return fields

    @model_validator(mode="after")
    def _own_broker_can_serve(self) -> "SiteSettings":
        if self.existing_broker:
            return self
        if any(address.username or not address.tls for address in self.addresses):
            raise ValueError(
                "the site's own broker has TLS and makes its own users. Write mqtts://HOST[:PORT]"
            )
        if self.account_port is None or self.account_port in {address.port for address in self.addresses}:
            raise ValueError("the accounts need a port of their own. Choose another account_port")
        if self.broker_dir and not self.broker_dir.is_absolute():
            raise ValueError("broker_dir is not a full path. Write one such as /var/lib/mosquitto/roomseer")
        return self

    @property
    def addresses(self) -> list[BrokerAddress]:
        """Where devices may call: the present address first."""
        return [BrokerAddress.parse(url) for url in (self.broker, *self.former_brokers)]

    @property
    def retained_lag_s(self) -> float:
        """How far retained messages may trail live ones. Mosquitto's never do, but EMQX queues them apart."""
        return 1.0 if self.existing_broker else 0.0


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
