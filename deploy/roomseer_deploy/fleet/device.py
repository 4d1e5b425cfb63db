"""One device as the fleet commands see it. It may be stolen, so what it reports is checked before use."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from typing import cast

from pydantic import AwareDatetime, BaseModel, Field, ValidatorFunctionWrapHandler, field_validator

from roomseer_deploy.fleet.board import MAX_PAYLOAD_BYTES
from roomseer_deploy.site.folder import Site
from roomseer_edge.device.running import Running
from roomseer_edge.updates.instructions import KINDS, Envelope, Instruction, digest
from roomseer_edge.updates.ledger import KeptBundle
from roomseer_edge.updates.trust import is_signed

WAITING = "waiting"


class UpdateProgress(BaseModel):
    """How far a device has got with its newest update of one kind."""

    serial: int = 0
    state: str = "none"
    reason: str = ""
    percent: int = 0


class Refusal(BaseModel):
    """The last instruction that a device refused, and why."""

    id: str
    name: str
    reason: str

    def is_of(self, name: str, envelope: bytes) -> bool:
        """Whether it answers this very instruction, and not an earlier one of its kind."""
        return (self.name, self.id) == (name, digest(envelope))


class Updates(BaseModel):
    """The `updates` part of a device's `health`."""

    bundle: UpdateProgress = UpdateProgress()
    settings: UpdateProgress = UpdateProgress()
    credentials: UpdateProgress = UpdateProgress()
    probation_left_s: float | None = Field(default=None, allow_inf_nan=False)
    """Of sensing, for the running bundle. 0.1.0 does not say."""
    refused: Refusal | None = None
    kept: list[KeptBundle] = Field(default_factory=list)
    key: str | None = None
    protections: dict[str, str] = Field(default_factory=dict)
    certificate_expires: date | None = None

    def of(self, name: str) -> UpdateProgress:
        return {"bundle": self.bundle, "settings": self.settings, "credentials": self.credentials}[name]

    def newest(self, name: str, retained: Instruction | None) -> UpdateProgress:
        """The newest update of a kind: as the device reports it, or else as it waits on the broker."""
        if retained and retained.serial > self.of(name).serial:
            return UpdateProgress(serial=retained.serial, state=WAITING)
        return self.of(name)


class Report(BaseModel):
    """The fields of `health` that the fleet commands read."""

    time: AwareDatetime | None = None
    bundle: str | None = None
    software: str | None = None
    sensors: dict[str, str] = Field(default_factory=dict)
    problems: list[str] = Field(default_factory=list)
    temperature_c: float | None = Field(default=None, allow_inf_nan=False)
    clock_synced: bool | None = None
    outbox_depth: int | None = Field(default=None, ge=0, lt=2**63)
    outbox_dropped: int | None = None
    updates: Updates | None = None
    running: Running | None = None
    paused: str | None = None
    """Why it is. 0.1.0 says neither this nor what it is running."""

    @field_validator("running", mode="wrap")
    @classmethod
    def _unknown_if_unreadable(cls, value: object, read: ValidatorFunctionWrapHandler) -> Running | None:
        """The rest of the report still counts."""
        try:
            return cast(Running | None, read(value))
        except ValueError:
            return None

    @property
    def is_from_first_release(self) -> bool:
        return self.software is not None and "running" not in self.model_fields_set

    @property
    def is_paused(self) -> bool:
        return bool(self.paused) or "paused" in self.sensors.values()


@dataclass
class Device:
    """One device's latest health report, availability and retained instructions."""

    name: str
    report: Report = field(default_factory=Report)
    heard_at: datetime | None = None
    """When its last live report came, by this computer's clock."""
    claims_online: dict[int, bool] = field(default_factory=dict)
    """On each of the site's brokers."""
    envelopes: dict[str, bytes] = field(default_factory=dict)
    """What is retained for it under `set/`."""

    @property
    def is_online(self) -> bool:
        """It must also answer: a broker that lost power together with it never published its will."""
        return any(self.claims_online.values()) and self.heard_at is not None

    @property
    def updates(self) -> Updates:
        return self.report.updates or Updates()

    def note_health(self, payload: bytes, is_live: bool) -> None:
        with suppress(ValueError, RecursionError):
            report = Report.model_validate_json(payload[:MAX_PAYLOAD_BYTES])
            is_newer = not self.report.time or (report.time and report.time > self.report.time)
            if is_live or (is_newer and not self.heard_at):
                self.report = report
                self.heard_at = datetime.now(timezone.utc) if is_live else None

    def instruction(self, name: str, keys: list[str]) -> Instruction | None:
        """The retained one, if one of the site's own keys signed it for this device."""
        with suppress(KeyError, ValueError):
            envelope = Envelope.model_validate_json(self.envelopes[name])
            if any(is_signed(envelope.instruction, envelope.signature, key) for key in keys):
                instruction: Instruction = KINDS[name].model_validate_json(envelope.instruction)
                return instruction if instruction.device == self.name else None
        return None


def trusted_keys(site: Site) -> list[str]:
    """The site's public signing key, and then its earlier ones."""
    return [site.settings.signing_key, *(each.signed_by for each in site.settings.successions)]
