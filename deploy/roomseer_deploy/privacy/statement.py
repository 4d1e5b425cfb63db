"""What one room senses, in plain words. The privacy sheet and the room's page both show it."""

from collections.abc import Iterable
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from roomseer_deploy.fleet.device import Report
from roomseer_deploy.privacy import sensing
from roomseer_deploy.privacy.differences import differences
from roomseer_deploy.privacy.policy import Policy
from roomseer_deploy.privacy.wording import day_and_time
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_deploy.site.room_details import room_details
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import printable
from roomseer_edge.device.running import Running

Basis = Literal["reported", "offline", "never seen", "not reported"]
"""What a statement rests on: a report, an offline room's last one, or nothing, in the last two cases."""


class Section(BaseModel):
    """Some sentences under a heading."""

    heading: str
    sentences: list[str]
    is_site_wide: bool = False
    """Whether it is the same for every room, so that a sheet need give it only once."""


class Statement(BaseModel):
    """What a room's device reports that it runs, and what the site does with it. All of it is plain text."""

    name: str
    title: str
    basis: Basis
    source: str
    """A sentence on when the device reported this, or on why it has not."""
    sections: list[Section]
    differences: list[str]
    """Between the device's report and the room's settings."""
    lacks_settings: bool = False
    """Whether there was a report to compare, but no settings that could be read."""


def statement(
    site: Site, name: str, report: Report, *, is_online: bool = True, policy: Policy | None = None
) -> Statement:
    """It changes nothing and asks no device. For many rooms, read the site's `policy` once."""
    room, policy, running = room_details(site, name), policy or Policy.of(site), report.running
    basis, source = _provenance(report, room.zone, is_online)
    differing = _differences(site, name, running) if running else []
    if differing is None:
        source += " The room's settings cannot be read, so they were not compared with it."
    sections = [
        *(_reported_sections(running, report) if running else []),
        _section("Who is notified", [policy.notified(name)]),
        _section("How long things are kept", policy.retention(), is_site_wide=True),
        _section("Who can read what", policy.readers(), is_site_wide=True),
    ]
    return Statement(
        name=name,
        title=printable(room.title),
        basis=basis,
        source=printable(source),
        sections=[section for section in sections if section.sentences],
        differences=differing or [],
        lacks_settings=differing is None,
    )


def _provenance(report: Report, zone: ZoneInfo, is_online: bool) -> tuple[Basis, str]:
    if report.time is None:
        return "never seen", "No report has come from its device, so what it senses is not known."
    if report.is_from_first_release:
        return "not reported", "What it senses is not reported by its device's old software. Upgrade it."
    if report.running is None:
        return "not reported", "What it senses is not known: its device's report is too long, or damaged."
    when = day_and_time(report.time, zone) + ("" if report.clock_synced else ", by a clock that may be wrong")
    if not is_online:
        return "offline", f"Its device is offline, and may still be sensing. It last reported on {when}."
    return "reported", f"Its device reported this on {when}."


def _reported_sections(running: Running, report: Report) -> list[Section]:
    return [
        _section("Sensors", sensing.sensors(running, report)),
        _section("What it works out and publishes", sensing.tasks(running)),
        _section("What is switched off", sensing.unused_tasks(running)),
        _section("Alerts", sensing.alerts(running)),
        _section("Masks", sensing.masks(running)),
        _section("Pauses", [sensing.pause_hours(running), sensing.pause_state(report)]),
        _section("Samples", [sensing.samples(running)]),
    ]


def _differences(site: Site, name: str, running: Running) -> list[str] | None:
    try:
        return [*map(printable, differences(running, wanted_config(site, name)))]
    except InputError:  # its text may quote a secret
        return None


def _section(heading: str, sentences: Iterable[str], is_site_wide: bool = False) -> Section:
    return Section(heading=heading, sentences=[*map(printable, sentences)], is_site_wide=is_site_wide)
