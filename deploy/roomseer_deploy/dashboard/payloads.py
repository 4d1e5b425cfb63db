"""The fields of devices' messages that the dashboard reads. All are bounded, since a device may be stolen."""

from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from roomseer_deploy.fleet.device import Report
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.messages import Payload, printable
from roomseer_edge.mqtt.journal import PAGE_ALERTS

MAX_TEXT = 500
MAX_ZONES = 32


def shortened(text: str) -> str:
    return printable(text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 1] + "…")


Text = Annotated[str, AfterValidator(shortened)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Count = Annotated[int, Field(ge=0, le=10**9)]
AlertId = Annotated[str, Field(min_length=1, max_length=200)]
Occupancy = Literal["occupied", "empty", "paused", "unknown"]
ZoneCounts = dict[str, Count | None]


def _first_zones(counts: ZoneCounts) -> ZoneCounts:
    """To refuse the whole state instead would cost a room with too many zones its occupancy."""
    return {zone: counts[zone] for zone in islice(filter(is_name, counts), MAX_ZONES)}


class State(BaseModel):
    """A `state` message."""

    occupied: bool | None = None
    people: Count | None = None
    activity: Text | None = None
    sound: Text | None = None
    camera: Text | None = None
    microphone: Text | None = None
    paused: bool | None = None
    zones: Annotated[ZoneCounts, AfterValidator(_first_zones)] | None = Field(default=None, exclude=True)
    """The copy of a state that an alert carries is stored and sent on without them."""

    @property
    def zone_counts(self) -> ZoneCounts:
        return {zone: None if self.paused else people for zone, people in (self.zones or {}).items()}

    @property
    def occupancy(self) -> Occupancy:
        if self.paused:
            return "paused"
        return "unknown" if self.occupied is None else "occupied" if self.occupied else "empty"


class Event(BaseModel):
    """The event that lies behind an alert."""

    type: Text | None = None
    confidence: Number | None = None
    evidence: dict[Text, Number] = Field(default_factory=dict, max_length=64)
    bundle: Text | None = None


class Alert(BaseModel):
    """A message on `alerts`."""

    id: AlertId
    rule: Text
    message: Text = ""
    time: AwareDatetime | None = None
    clock_synced: bool | None = None
    late: bool = False
    repeat: bool = Field(default=False, exclude=True)
    sample: bool = False
    suppressed: Count = 0
    zone: Text | None = None
    event: Event | None = None
    state: State | None = None


class Health(Report):
    """A `health` message, with the further fields that a room's page shows."""

    last_alert: AlertId | None = None
    preview: bool | None = None
    scores: dict[Text, Number] = Field(default_factory=dict, max_length=200)
    level_dbfs: Number | None = None
    rules: dict[Text, Text] = Field(default_factory=dict, max_length=200)
    muted: dict[Text, Number] = Field(default_factory=dict, max_length=200)
    fps: Number | None = None
    cpu_percent: Number | None = None


class Reply(BaseModel):
    """A device's reply to a command."""

    id: str
    ok: bool
    error: Text = "it gave no reason"
    warning: Text | None = None


class JournalPage(BaseModel):
    """A device's reply to `set/journal`."""

    id: str
    alerts: list[Payload] = Field(max_length=PAGE_ALERTS)
    last: AlertId | None
