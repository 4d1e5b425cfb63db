"""The dashboard's figures as Prometheus gauges. What is not known has no sample, rather than a zero."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric

from roomseer_deploy.dashboard.payloads import shortened
from roomseer_deploy.dashboard.room import UNKNOWN, Room
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.messages import ONLINE, SensorStatus

GAUGES = {
    "broker_connected": "Whether the dashboard is connected to its broker.",
    "history_writable": "Whether the disk took the last write to the history.",
    "notices_waiting": "Notices that a route has yet to take.",
    "room_info": "A room's real name and floor, and the versions that its device last reported.",
    "room_online": "Whether the room's device answers.",
    "room_needs_attention": "Whether the device is missing or has a fault.",
    "room_last_seen_timestamp_seconds": "When the device was last heard.",
    "room_occupied": "Whether somebody is in the room.",
    "room_people": "People in the room.",
    "room_zone_people": "People in a zone of the room.",
    "room_sensor_status": "1 for the status that a sensor has.",
    "room_temperature_celsius": "The temperature of the device's processor.",
    "room_outbox_messages": "Events and alerts that the device has yet to send.",
    "room_unreviewed_alerts": "Alerts that await a verdict.",
}


@dataclass(frozen=True)
class GaugeReading:
    """One sample of one of the `GAUGES`."""

    gauge: str
    value: float | None
    labels: dict[str, str] = field(default_factory=dict)


def families(site: str, readings: Iterable[GaugeReading]) -> list[Metric]:
    by_gauge = {gauge: GaugeMetricFamily(f"roomseer_{gauge}", meaning) for gauge, meaning in GAUGES.items()}
    for reading in readings:
        if reading.value is not None:
            family = by_gauge[reading.gauge]
            family.add_sample(family.name, {"site": site, **reading.labels}, reading.value)
    return list(by_gauge.values())


def room_readings(room: Room) -> Iterator[GaugeReading]:
    vitals, own = room.vitals(time.time()), {"room": room.name}
    about = {key: shortened(vitals[key] or "") for key in ("title", "floor", "bundle", "software")}
    yield GaugeReading("room_info", 1, own | about)
    yield GaugeReading("room_last_seen_timestamp_seconds", room.last_seen_s, own)
    if room.status != UNKNOWN:
        yield GaugeReading("room_online", room.status == ONLINE, own)
        yield GaugeReading("room_needs_attention", vitals["needs_attention"], own)
    if room.status != ONLINE:
        return
    if (is_occupied := {"occupied": True, "empty": False}.get(vitals["occupancy"])) is not None:
        yield GaugeReading("room_occupied", is_occupied, own)
        yield GaugeReading("room_people", vitals["people"], own)
    for zone, people in room.present_state.zone_counts.items():
        yield GaugeReading("room_zone_people", people, own | {"zone": zone})
    yield GaugeReading("room_temperature_celsius", vitals["temperature_c"], own)
    yield GaugeReading("room_outbox_messages", vitals["outbox_depth"], own)
    for sensor in get_args(Sensor):  # known words only, or a device could make series without end
        if (status := vitals["sensors"].get(sensor)) in get_args(SensorStatus):
            yield GaugeReading("room_sensor_status", 1, own | {"sensor": sensor, "status": status})
