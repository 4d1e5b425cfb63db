"""Which instruction each device gets for a push or a rollback, and what it would lose by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.session import Fleet
from roomseer_edge.errors import InputError
from roomseer_edge.sources.opening import is_live, open_source
from roomseer_edge.updates.instructions import (
    INSTALLED,
    MAX_ENVELOPE_BYTES,
    BundleInstruction,
    Instruction,
    Parcel,
    SettingsInstruction,
)
from roomseer_edge.updates.ledger import KeptBundle
from roomseer_edge.updates.privacy import protections
from roomseer_edge.updates.sealing import PackedSettings

BUNDLE, SETTINGS = BundleInstruction.topic_name, SettingsInstruction.topic_name
MIN_PROBATION_S = 3600.0


@dataclass(frozen=True)
class Step:
    instruction: Instruction
    loss: str = ""


def push_bundle(fleet: Fleet, names: Sequence[str] | None, parcel: Parcel, soak_s: float) -> list[Step]:
    if parcel.room and set(names or ()) - {parcel.room}:
        raise InputError(f"bundle {parcel.version}", f"is adapted to {parcel.room}", "Leave out --to")
    serial, probation_s = fleet.next_serial(BUNDLE), max(MIN_PROBATION_S, soak_s)
    return [
        Step(
            BundleInstruction(**_heading(fleet, device, serial), parcel=parcel, probation_s=probation_s),
            "" if parcel.room else _adaptation(_bundles(fleet, device)),
        )
        for device in fleet.chosen([parcel.room] if parcel.room else names)
    ]


def roll_back_bundle(fleet: Fleet, names: Sequence[str] | None) -> list[Step]:
    """Unless some are named, only the devices that got the last bundle: a rollout may have stopped early."""
    stacks = {device.name: stack for device in fleet.chosen(names) if (stack := _bundles(fleet, device))}
    newest = max((stack[-1] for stack in stacks.values()), key=lambda kept: kept.serial, default=None)
    serial = fleet.next_serial(BUNDLE)
    return [
        Step(
            BundleInstruction(
                **_heading(fleet, fleet.devices[name], serial),
                rollback_to=stack[-2].id if stack[:-1] else INSTALLED,
            ),
            "" if names else _adaptation(stack),
        )
        for name, stack in stacks.items()
        if names or (newest and stack[-1].id == newest.id)
    ]


def push_settings(fleet: Fleet, names: Sequence[str] | None, patience_s: float) -> list[Step]:
    serial, steps = fleet.next_serial(SETTINGS), []
    for device in fleet.chosen(names or fleet.site.device_names):
        config = fleet.site.device_config(device.name)
        config.broker_address()
        if is_live(config.source):
            open_source(config.source, config.microphone)
        sealed = PackedSettings.of(config).sealed_for(config)
        if len(sealed) > 0.9 * MAX_ENVELOPE_BYTES:
            path = fleet.site.device_config_path(device.name)
            raise InputError(path, "is over 60 KB with the files that it names", "Make them smaller")
        lost = [text for key, text in device.updates.protections.items() if key not in protections(config)]
        instruction = SettingsInstruction(
            **_heading(fleet, device, serial), sealed=sealed, patience_s=patience_s
        )
        steps.append(Step(instruction, f"its {', '.join(lost)}, as it stands" if lost else ""))
    return steps


def roll_back_settings(fleet: Fleet, names: Sequence[str] | None) -> list[Step]:
    last = {device.name: fleet.instruction(device, SETTINGS) for device in fleet.chosen(names)}
    pushes = {
        name: each.serial
        for name, each in last.items()
        if isinstance(each, SettingsInstruction) and each.sealed
    }
    serial = fleet.next_serial(SETTINGS)
    return [
        Step(SettingsInstruction(**_heading(fleet, fleet.devices[name], serial), undo_serial=pushed))
        for name, pushed in pushes.items()
        if names or pushed == max(pushes.values())
    ]


def _heading(fleet: Fleet, device: Device, serial: int) -> dict[str, Any]:
    return {"site": fleet.site.name, "device": device.name, "serial": serial}


def _bundles(fleet: Fleet, device: Device) -> list[KeptBundle]:
    """What the device will have kept once it has caught up. The last one runs."""
    stack, waiting = list(device.updates.kept), fleet.waiting(device, BUNDLE)
    if isinstance(waiting, BundleInstruction):
        if (parcel := waiting.parcel) is None:
            while stack and stack[-1].id != waiting.rollback_to:
                stack.pop()
        elif not stack or stack[-1].id != parcel.id:
            stack.append(
                KeptBundle(id=parcel.id, version=parcel.version, serial=waiting.serial, room=parcel.room)
            )
    return stack


def _adaptation(stack: list[KeptBundle]) -> str:
    return f"its own adaptation, {stack[-1].version}" if stack and stack[-1].room else ""
