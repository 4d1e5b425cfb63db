"""The workstation's copy of what must wait on the broker for a device: its pause and its instructions.

Each change of the copy ends by retaining a higher number on the broker. One that hands back a lower number
has gone back to an earlier save, so what it lacks is lost, and is put back. Otherwise somebody removed it.
"""

import json
import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from roomseer_deploy.fleet.device import Device, trusted_keys
from roomseer_deploy.fleet.shelf_messages import ECHO, publications
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import RetainedLink
from roomseer_deploy.site.shipped import pushed_path
from roomseer_deploy.site.storage import keep_out_of_git, locked_folder, write_private
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import AS_OF, PAUSE, SET, UPDATES, Command, topic_prefix
from roomseer_edge.device.pause import wants_pause
from roomseer_edge.updates.chunks import shelf_topic
from roomseer_edge.updates.instructions import MAX_ENVELOPE_BYTES, BundleInstruction, Instruction

logger = logging.getLogger(__name__)

KEPT = (PAUSE, *UPDATES)
Messages = Mapping[str, str]
"""Payloads by their topics."""


class _Copy(BaseModel):
    v: Literal[1] = 1
    keeper: str = Field(default_factory=lambda: secrets.token_hex(8), pattern="^[0-9a-f]+$")
    """Each workstation has a number of its own on the broker."""
    number: int = 0
    messages: Messages = Field(default_factory=dict)


class Safekeeper:
    """Copies the pauses and instructions that a site's broker retains, and puts back those that it loses.

    The fleet commands and the dashboard share the copy's file. If that cannot be written, memory serves.
    """

    def __init__(self) -> None:
        self._copy = _Copy()

    def look(self, site: Site, sent: Mapping[str, bytes] | None = None) -> Messages:
        """Returns what was put back, or raises `BrokerError`. `sent` has just been published."""
        path = site.dashboard_folder / "retained.json"  # where the dashboard's service may write
        with locked_folder(site.folder, waits=True):
            self._read(path)
            shelf = f"{shelf_topic(site.name)}{self._copy.keeper}/"
            filters = [f"{topic_prefix(site.name, '+')}{SET}/{name}" for name in KEPT]
            with closing(RetainedLink(site.operator_addresses()[0], [*filters, f"{shelf}+"])) as link:
                retained = link.read(shelf + ECHO, site.settings.retained_lag_s)
                digits = retained.pop(f"{shelf}number", b"")
                number = int(digits) if digits.isdigit() else 0
                has_gone_back = number < self._copy.number
                present = _worth_keeping(site, retained)
                earlier = self._copy.messages if has_gone_back else {}
                owed = {topic: text.encode() for topic, text in earlier.items()} | dict(sent or {})
                lost = _lost(site, _worth_keeping(site, owed), present)
                if has_gone_back or {**present, **lost} != self._copy.messages:
                    self._write(path, max(number, self._copy.number) + 1, {**present, **lost})
                    _put_back(site, link, lost)
                    link.write([(f"{shelf}number", str(self._copy.number))])
                return lost

    def _read(self, path: Path) -> None:
        with suppress(OSError, ValueError):  # a new copy begins from what the broker has
            saved = _Copy.model_validate_json(path.read_bytes())
            self._copy = max(saved, self._copy, key=lambda copy: copy.number)

    def _write(self, path: Path, number: int, messages: Messages) -> None:
        self._copy = _Copy(keeper=self._copy.keeper, number=number, messages=messages)
        try:
            keep_out_of_git(path.parent)
            write_private(path, self._copy.model_dump_json())
        except (InputError, OSError) as error:
            logger.warning("The copy of the waiting pauses and updates was not saved. %s", error)


def _worth_keeping(site: Site, payloads: Mapping[str, bytes]) -> Messages:
    """Pauses, and instructions that the site signed, in the form in which they would be put back."""
    kept, revoked = {}, site.revoked_names
    for topic, payload in payloads.items():
        device, name = _addressee(topic)
        if device in revoked or not is_name(device) or len(payload) > MAX_ENVELOPE_BYTES:
            continue
        if name == PAUSE and wants_pause(command := Command(name, payload)):
            kept[topic] = json.dumps({"paused": True, AS_OF: command.fields.get(AS_OF, time.time())})
        elif _instruction(site, topic, payload):
            kept[topic] = payload.decode()
    return kept


def _lost(site: Site, owed: Messages, present: Messages) -> Messages:
    """Those that the broker lacks, unless another workstation has sent a newer instruction."""

    def is_lost(topic: str) -> bool:
        if topic not in present or owed[topic] == present[topic]:
            return topic not in present
        ours, theirs = (_instruction(site, topic, each[topic].encode()) for each in (owed, present))
        return ours is not None and theirs is not None and ours.serial >= theirs.serial

    return {topic: text for topic, text in owed.items() if is_lost(topic)}


def _put_back(site: Site, link: RetainedLink, lost: Messages) -> None:
    """The bundles go first, since a device that is online starts to download at once."""
    instructions = (_instruction(site, topic, text.encode()) for topic, text in lost.items())
    named = (each.parcels for each in instructions if isinstance(each, BundleInstruction))
    for parcel in {parcel.id: parcel for parcels in named for parcel in parcels}.values():
        if (path := pushed_path(site, parcel.id)).exists():
            link.write(publications(site.name, parcel, path.read_bytes()))
    for name in KEPT:
        messages = [(topic, text) for topic, text in lost.items() if _addressee(topic)[1] == name]
        refused = link.write(messages)
        if devices := [_addressee(topic)[0] for topic, _ in messages if topic not in refused]:
            what = "pause" if name == PAUSE else f"{name} update"
            logger.warning("The broker had lost the %s of %s. It is put back.", what, ", ".join(devices))


def _instruction(site: Site, topic: str, payload: bytes) -> Instruction | None:
    device, name = _addressee(topic)
    return Device(device, envelopes={name: payload}).instruction(name, trusted_keys(site))


def _addressee(topic: str) -> tuple[str, str]:
    """The device, and the command's name."""
    levels = topic.split("/")
    return levels[2], levels[-1]
