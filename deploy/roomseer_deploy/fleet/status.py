"""How each device is, and what needs doing."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from rich.table import Table
from rich.text import Text

from roomseer_deploy.fleet.attention import WRONG_CLOCK_S, faults
from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.fleet.unpushed import unpushed_keys
from roomseer_deploy.site.flashed import is_flashed
from roomseer_deploy.site.folder import DEVICE_FILE
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import UPDATES, Payload, iso_time, printable
from roomseer_edge.updates.instructions import BundleInstruction

WARN_AHEAD = timedelta(days=90)


def device_status(fleet: Fleet, device: Device) -> Payload:
    report = device.report
    last_seen = device.heard_at or report.time
    skew_s, reasons = _clock_skew_s(device), _reasons_for_attention(fleet, device)
    flashed = bool(last_seen) or is_flashed(fleet.site, device.name)  # perhaps by another workstation
    is_pushed, note = _settings_status(fleet, device) if flashed else (None, "Not yet flashed.")
    silence = "Flashed, but never seen." if flashed and not last_seen else ""
    return {
        "device": device.name,
        "online": device.is_online,
        "last_seen": iso_time(last_seen) if last_seen else None,
        **report.model_dump(exclude={"time", "updates", "problems"}),
        "clock_skew_s": None if skew_s is None else round(skew_s),
        "flashed": flashed,
        "settings_pushed": is_pushed,
        "notes": [*_update_notes(fleet, device), *filter(None, [silence, note]), *report.problems],
        "needs_attention": bool(reasons),
        "faults": reasons,
    }


def expiry_warnings(fleet: Fleet) -> list[str]:
    """A device's own word counts, since a renewal may not have reached it."""
    dates = {holder: end.date() for holder, end in fleet.site.expiries().items()}
    dates |= {
        name: end for name, device in fleet.devices.items() if (end := device.updates.certificate_expires)
    }
    today = datetime.now(timezone.utc).date()
    return [
        f"The certificate of {holder} is valid until {end}. Run `roomseer site renew`."
        for holder, end in dates.items()
        if end <= today + WARN_AHEAD
    ]


def status_table(statuses: list[Payload]) -> Table:
    table = Table(
        "device", "last seen", "bundle", "sensors", "temp", "clock", "outbox", box=None, pad_edge=False
    )
    for column in table.columns:
        column.overflow = "fold"
    for status in statuses:
        unwell = [f"{sensor} {state}" for sensor, state in status["sensors"].items() if state != "ok"]
        cells = [
            status["device"],
            _last_seen(status),
            status["bundle"] or "",
            ", ".join(unwell) or ("ok" if status["sensors"] else ""),
            "" if status["temperature_c"] is None else f"{status['temperature_c']:.0f} °C",
            _clock(status),
            _outbox(status),
        ]
        table.add_row(*(Text(printable(cell)) for cell in cells), style="" if status["online"] else "red")
    return table


def _reasons_for_attention(fleet: Fleet, device: Device) -> list[str]:
    """Sentences, or none if all is well."""
    report = device.report
    if device.is_online:
        instructions = {name: fleet.instruction(device, name) for name in UPDATES}
        return list(faults(report, _clock_skew_s(device) or 0, instructions))
    if any(device.claims_online.values()):
        return ["The device does not answer."]
    return [
        "The device is offline." if device.claims_online or report.time else "The device has never reported."
    ]


def _settings_status(fleet: Fleet, device: Device) -> tuple[bool | None, str]:
    """Whether its settings were sent as they stand, and what to say if not."""
    if not (fleet.site.devices_folder / device.name / DEVICE_FILE).exists():
        return None, "It is not in this site folder, which may be an old copy."
    try:
        keys = unpushed_keys(fleet, device)
    except InputError as error:
        return None, str(error)
    if keys is None:
        return None, "Whether it has its present settings is not known until the next push."
    if keys:
        return False, f"Settings not yet pushed: {', '.join(keys)}. Run `roomseer push --settings`."
    return True, ""


def _clock_skew_s(device: Device) -> float | None:
    claimed = device.report.time
    return (claimed - device.heard_at).total_seconds() if claimed and device.heard_at else None


def _update_notes(fleet: Fleet, device: Device) -> Iterator[str]:
    updates = device.updates
    if any(device.claims_online.values()) and not device.is_online:
        yield "The broker has it as online, but it does not answer."
    if updates.refused:
        yield f"The {updates.refused.name} update was refused: {updates.refused.reason}."
    for name in UPDATES:
        progress, waiting = updates.of(name), fleet.waiting(device, name)
        if waiting:
            parcel = waiting.parcel if isinstance(waiting, BundleInstruction) else None
            state = updates.newest(name, waiting).state
            yield f"The {name} update{f' to {parcel.version}' if parcel else ''} is {state}."
        elif progress.reason:
            fate = "failed" if progress.state == "failed" else "was reverted"
            yield f"The {name} update {fate}: {progress.reason}."
        elif progress.state == "probation":
            yield "The bundle is on probation."
    if updates.key not in (None, fleet.signer.public_key):
        if updates.key in fleet.own_keys:
            yield "It still trusts an earlier signing key. Run `roomseer site renew`."
        else:
            yield "It trusts a signing key that this site folder lacks. Restore a newer backup."


def _last_seen(status: Payload) -> str:
    if status["online"]:
        return "now"
    if (last_seen := status["last_seen"]) is None:
        return "never"
    age = datetime.now(timezone.utc) - datetime.fromisoformat(last_seen.replace("Z", "+00:00"))
    minutes = max(age.total_seconds(), 0) / 60
    if minutes < 120:
        return f"offline, {minutes:.0f} min"
    return f"offline, {minutes / 60:.0f} h" if age.days < 2 else f"offline, {age.days} days"


def _clock(status: Payload) -> str:
    if abs(skew_s := status["clock_skew_s"] or 0) > WRONG_CLOCK_S:
        return f"{timedelta(seconds=abs(skew_s))} {'ahead' if skew_s > 0 else 'behind'}"
    return {True: "synced", False: "not synced", None: ""}[status["clock_synced"]]


def _outbox(status: Payload) -> str:
    dropped = f", {status['outbox_dropped']} dropped" if status["outbox_dropped"] else ""
    return "" if status["outbox_depth"] is None else f"{status['outbox_depth']}{dropped}"
