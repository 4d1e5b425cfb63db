"""Which instruction each device gets for a push or a rollback, and what it would lose by it.

An instruction holds all that the device should run, and what came before. So a device that has missed some,
or is flashed anew, needs only the last, and any workstation can roll it back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.session import BUNDLE, Fleet
from roomseer_deploy.site.flashed import flash_record
from roomseer_deploy.site.operator_password import check_not_shared
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import printable
from roomseer_edge.sources.opening import is_live, open_source
from roomseer_edge.updates.instructions import (
    MAX_ENVELOPE_BYTES,
    SETTINGS_PATIENCE_S,
    BundleInstruction,
    Instruction,
    Parcel,
    SettingsInstruction,
)
from roomseer_edge.updates.ledger import KEPT_BUNDLES
from roomseer_edge.updates.privacy import lost_protections
from roomseer_edge.updates.sealing import PackedSettings

SETTINGS = SettingsInstruction.topic_name
MIN_PROBATION_S = 3600.0


@dataclass(frozen=True)
class Step:
    """One device's instruction, and what the room would lose by it, such as a privacy mask."""

    instruction: Instruction
    loss: str = ""


def push_bundle(fleet: Fleet, names: Sequence[str] | None, parcel: Parcel, soak_s: float) -> list[Step]:
    if parcel.room and set(names or ()) - {parcel.room}:
        raise InputError(f"bundle {parcel.version}", f"is adapted to {parcel.room}", "Leave out --to")
    serial, steps = fleet.next_serial(BUNDLE), []
    for device in fleet.chosen([parcel.room] if parcel.room else names):
        stack = fleet.history(device)
        earlier = [each for each in stack if each.id != parcel.id][1 - KEPT_BUNDLES :]
        instruction = BundleInstruction(
            **_heading(fleet, device, serial),
            parcel=parcel.model_copy(update={"serial": serial}),
            earlier=earlier,
            probation_s=max(MIN_PROBATION_S, soak_s),
        )
        steps.append(Step(instruction, "" if parcel.room else _adaptation(stack)))
    return steps


def roll_back_bundle(fleet: Fleet, names: Sequence[str] | None) -> list[Step]:
    """It takes back a push. A device that has already gone back by itself stays where it is."""
    stacks = {device.name: stack for device in fleet.chosen(names) if (stack := fleet.parcels(device))}
    serial, steps = fleet.next_serial(BUNDLE), []
    for name in _named_or_last({name: stack[-1].serial for name, stack in stacks.items()}, names):
        left, heading = stacks[name][:-1], _heading(fleet, fleet.devices[name], serial)
        instruction = BundleInstruction(**heading, parcel=left[-1] if left else None, earlier=left[:-1])
        steps.append(Step(instruction, "" if names else _adaptation(stacks[name])))
    return steps


def push_settings(
    fleet: Fleet, names: Sequence[str] | None, patience_s: float = SETTINGS_PATIENCE_S
) -> list[Step]:
    serial, steps = fleet.next_serial(SETTINGS), []
    for device in fleet.chosen(names or fleet.site.device_names):
        config = fleet.site.device_config(device.name)
        check_not_shared(fleet.site, config)
        if is_live(config.source):
            open_source(config.source, config.microphone)
        sealed = PackedSettings.of(config).sealed_for(config)
        if len(sealed) > 0.45 * MAX_ENVELOPE_BYTES:
            path = fleet.site.device_config_path(device.name)
            raise InputError(path, "is over 30 KB with the files that it names", "Make them smaller")
        last, before = fleet.instruction(device, SETTINGS), None
        card = flash_record(fleet.site, device.name)
        if isinstance(last, SettingsInstruction) and not (card and card.serial > last.serial):
            before = last.before if fleet.has_failed(device, SETTINGS) else last.sealed
        lost = lost_protections(device.updates.protections, config)
        heading = _heading(fleet, device, serial)
        instruction = SettingsInstruction(
            **heading, sealed=sealed, before=before, lifted=list(lost), patience_s=patience_s
        )
        steps.append(Step(instruction, loss_of(lost)))
    return steps


def roll_back_settings(fleet: Fleet, names: Sequence[str] | None) -> list[Step]:
    last = {device.name: fleet.instruction(device, SETTINGS) for device in fleet.chosen(names)}
    pushes = {
        name: each
        for name, each in last.items()
        if isinstance(each, SettingsInstruction) and not each.is_rollback
    }
    serial = fleet.next_serial(SETTINGS)
    return [
        Step(
            SettingsInstruction(**_heading(fleet, fleet.devices[name], serial), sealed=before, before=before)
        )
        for name in _named_or_last({name: each.serial for name, each in pushes.items()}, names)
        for before in [pushes[name].before]
    ]


def loss_of(protections: Mapping[str, str]) -> str:
    """A step's `loss`, for a room that gives up these privacy masks and pauses."""
    return f"its {', '.join(protections.values())}, as it stands" if protections else ""


def warning_of(device: str, loss: str) -> str:
    return printable(f"{device} would lose {loss}.")


def _named_or_last(serials: Mapping[str, int], names: Sequence[str] | None) -> list[str]:
    """Unless some are named, only the devices that got the last push: a rollout may have stopped early."""
    last = max(serials.values(), default=0)
    return [name for name, serial in serials.items() if names or serial == last]


def _heading(fleet: Fleet, device: Device, serial: int) -> dict[str, Any]:
    return {"site": fleet.site.name, "device": device.name, "serial": serial}


def _adaptation(stack: list[Parcel]) -> str:
    return f"its own adaptation, {stack[-1].version}" if stack and stack[-1].room else ""
