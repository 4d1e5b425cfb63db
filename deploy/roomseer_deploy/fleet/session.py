"""What a fleet command knows of a site's devices, and how it sends them commands and instructions."""

import json
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache

from roomseer_deploy.fleet.board import MAX_DEVICES
from roomseer_deploy.fleet.brokers import Brokers, broker_error
from roomseer_deploy.fleet.device import WAITING, Device, trusted_keys
from roomseer_deploy.fleet.safekeeping import Safekeeper
from roomseer_deploy.fleet.shelf_messages import ECHO, INDEX
from roomseer_deploy.site import shipped
from roomseer_deploy.site.broker_process import make_broker_save, with_advice
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import BrokerError
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import (
    AVAILABILITY,
    HEALTH,
    ONLINE,
    REPLY,
    REPORT,
    SET,
    UPDATES,
    Payload,
    topic_prefix,
)
from roomseer_edge.core.names import in_reading_order
from roomseer_edge.mqtt.connection import (
    Connection,
    Received,
)
from roomseer_edge.updates.chunks import shelf_topic
from roomseer_edge.updates.instructions import MAX_ENVELOPE_BYTES, BundleInstruction, Instruction, Parcel

ANSWER_S = 8.0
"""For a device to report when it is asked."""
BUNDLE = BundleInstruction.topic_name
_FOLLOWED = (AVAILABILITY, HEALTH, f"{REPLY}/+", *(f"{SET}/{name}" for name in UPDATES))


class Fleet:
    """A site's devices as its brokers know them, and the means to send them commands and instructions."""

    def __init__(self, site: Site, connections: list[Connection]) -> None:
        self.site = site
        self.signer = site.signer()
        self.own_keys = trusted_keys(site)
        self.devices = {name: Device(name) for name in site.device_names}
        """Also those that only the broker knows, since the site's folder may be an old copy."""
        self.shelves: list[dict[str, bytes]] = [{} for _ in connections]
        """On each broker, the index of every bundle there, by its id."""
        self.can_broker_save = True
        """It is found out when the session ends."""
        self.brokers = Brokers(site, connections, self._take, self.keep_safe)
        self._safekeeper = Safekeeper()
        self._replies: dict[tuple[str, str], Payload | None] = {}
        """To the commands that are awaited, by device and id."""
        self._revoked = site.revoked_names
        self._instructions: dict[tuple[str, str, bytes | None], Instruction | None] = {}
        self._recorded = shipped.read_histories(site)
        self._parcel_of = cache(shipped.parcel_of)
        self.brokers.poll()  # takes the first `Connected`, at which what the broker has lost is put back

    def survey(self) -> None:
        """Read all that the broker has retained, and ask each device that claims to be online to prove it."""
        self.brokers.read_retained()
        asked = [device for device in self.devices.values() if any(device.claims_online.values())]
        self.brokers.publish(
            [(self.command_topic(device.name, REPORT), b"{}") for device in asked], retain=False
        )
        self.brokers.wait_while_falling(lambda: sum(not device.heard_at for device in asked), ANSWER_S)
        self.record_histories()

    def is_answering(self, device: Device, patience_s: float) -> bool:
        device.heard_at = None
        self.brokers.publish([(self.command_topic(device.name, REPORT), b"{}")], retain=False)
        return self.brokers.wait_until(lambda: device.is_online, patience_s)

    def ask(self, name: str, fields_by_device: Mapping[str, Payload]) -> dict[str, Payload]:
        """Send each device a command, and wait for its reply."""
        command_id = self.expect_replies(fields_by_device)
        commands = [
            (self.command_topic(device, name), json.dumps({"id": command_id, **fields}).encode())
            for device, fields in fields_by_device.items()
        ]
        self.brokers.publish(commands, retain=False)
        return self.replies()

    def expect_replies(self, devices: Iterable[str]) -> str:
        """Returns the id to give the command that they are about to be sent."""
        command_id = secrets.token_hex(6)
        self._replies = {(device, command_id): None for device in devices}
        return command_id

    def replies(self) -> dict[str, Payload]:
        """Wait for those that are expected, and return them by device."""
        self.brokers.wait_while_falling(lambda: list(self._replies.values()).count(None), ANSWER_S)
        silence = {"ok": False, "error": "It does not answer."}
        return {device: reply or silence for (device, _), reply in self._replies.items()}

    def chosen(self, names: Iterable[str] | None) -> list[Device]:
        """The named devices, or all of them if none is named."""
        for name in names or ():
            if name not in self.devices:
                self.site.device_config_path(name)  # raises, with a suggestion
        if not self.devices:
            raise InputError(self.site.folder, "has no devices", "Add some with `roomseer site add`")
        return [self.devices[name] for name in dict.fromkeys(names or in_reading_order(self.devices))]

    def command_topic(self, device: str, name: str) -> str:
        return f"{topic_prefix(self.site.name, device)}{SET}/{name}"

    def instruction(self, device: Device, name: str) -> Instruction | None:
        """Its signature is checked once, since a large fleet's are read at every wave."""
        key = device.name, name, device.envelopes.get(name)
        if key not in self._instructions:
            self._instructions[key] = device.instruction(name, self.own_keys)
        return self._instructions[key]

    def waiting(self, device: Device, name: str) -> Instruction | None:
        """The instruction that the device has yet to carry out."""
        instruction = self.instruction(device, name)
        progress = device.updates.newest(name, instruction)
        is_open = progress.state in (WAITING, "downloading", "testing")
        return instruction if instruction and instruction.serial == progress.serial and is_open else None

    def has_failed(self, device: Device, name: str) -> bool:
        """Whether its last instruction of this kind did."""
        return bool(
            device.updates.of(name).reason
            and self.instruction(device, name)
            and not self.waiting(device, name)
        )

    def parcels(self, device: Device) -> list[Parcel]:
        """What it was pushed, oldest first, as the broker says, or else the device, or else the record."""
        if isinstance(last := self.instruction(device, BUNDLE), BundleInstruction):
            return last.parcels
        if device.report.updates is None:
            return self._recorded.get(device.name, [])
        copies = [(kept, shipped.pushed_path(self.site, kept.id)) for kept in device.updates.kept]
        return [
            self._parcel_of(path).model_copy(update={"serial": kept.serial})
            for kept, path in copies
            if path.exists()
        ]

    def history(self, device: Device) -> list[Parcel]:
        """The same, without a last push that failed."""
        return self.parcels(device)[: -1 if self.has_failed(device, BUNDLE) else None]

    def record_histories(self) -> None:
        """For `train` and `export` to start from, and for a broker that has forgotten."""
        with suppress(InputError, OSError):  # a folder that cannot be written must not stop `status`
            histories = {name: self.history(device) for name, device in self.devices.items()}
            is_instructed = any(BUNDLE in device.envelopes for device in self.devices.values())
            if self._recorded or is_instructed or any(histories.values()):
                shipped.write_histories(self.site, histories)
                self._recorded = histories

    def next_serial(self, name: str) -> int:
        """A serial above any that a device has seen, whichever workstation sent it and whatever the time."""
        seen = [device.updates.of(name).serial for device in self.devices.values()]
        sent = [each.serial for device in self.devices.values() if (each := self.instruction(device, name))]
        return max(int(time.time() * 1000), *(serial + 1 for serial in [0, *seen, *sent]))

    def instruct(self, instructions: Sequence[Instruction]) -> None:
        """A device that follows a new key refuses what the old one signed, so that is signed again first."""
        outdated = [
            old
            for each in instructions
            for device in [self.devices[each.device]]
            for name in set(UPDATES) - {each.name}
            if not device.instruction(name, self.own_keys[:1]) and (old := self.instruction(device, name))
        ]
        publications = []
        for each in (*outdated, *instructions):
            envelope = self.devices[each.device].envelopes[each.name] = each.signed_by(self.signer)
            publications.append((self.command_topic(each.device, each.name), envelope))
        self.brokers.publish(publications, retain=True)
        self.keep_safe(dict(publications))
        self.record_histories()

    def keep_safe(self, sent: Mapping[str, bytes] | None = None) -> None:
        """Bring the copy of what waits on the broker up to date. `sent` is what has just been retained."""
        with suppress(BrokerError):  # the next link looks again
            for topic in self._safekeeper.look(self.site, sent):
                self.brokers.ask_for_retained(topic)

    def _note_reply(self, device: str, payload: bytes) -> None:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            reply = json.loads(payload)
            if (device, reply["id"]) in self._replies:
                self._replies[device, reply["id"]] = reply

    def _is_followed(self, name: str) -> bool:
        has_room = name in self.devices or len(self.devices) < MAX_DEVICES
        return has_room and is_name(name) and name not in self._revoked

    def _take(self, number: int, message: Received) -> None:
        root, _, name, topic = message.topic.split("/", 3)
        if len(message.payload) > MAX_ENVELOPE_BYTES and not topic.startswith(REPLY):
            return
        if topic == INDEX:
            self.shelves[number][name] = message.payload
        elif root == "roomseer" and message.payload and self._is_followed(name):
            device = self.devices.setdefault(name, Device(name))
            if topic == AVAILABILITY:
                device.claims_online[number] = message.payload == ONLINE.encode()
            elif topic == HEALTH:
                device.note_health(message.payload, is_live=not message.was_retained)
            elif topic.startswith(REPLY):
                self._note_reply(name, message.payload)
            elif message.was_retained and number == 0:
                device.envelopes[topic.rpartition("/")[2]] = message.payload


@contextmanager
def surveyed(site: Site) -> Iterator[Fleet]:
    """The fleet as the brokers have it, and as the devices that are online say they are."""
    prefix, shelf = topic_prefix(site.name, "+"), shelf_topic(site.name)
    filters = [*(prefix + topic for topic in _FOLLOWED), f"{shelf}+/{INDEX}", f"{shelf}+/{ECHO}"]
    with ExitStack() as stack:
        connections = [
            stack.enter_context(closing(Connection(address, filters, is_quiet=True)))
            for address in site.operator_addresses()
        ]
        for connection in connections:
            connection.wait_for_first_attempt()
        if not connections[0].is_up or connections[0].fault:
            raise with_advice(broker_error(connections[0]), site)
        fleet = Fleet(site, [connection for connection in connections if connection.is_up])
        fleet.survey()
        try:
            yield fleet
        finally:
            fleet.record_histories()
            fleet.can_broker_save = make_broker_save(site)
