"""What a push says of itself, retained on the broker for any dashboard to read.

Devices only know what they were sent. How many were meant, and why the rest got nothing, is in this record.
It is repeated while the push runs, so one that was killed shows by its silence.
"""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from pydantic import BaseModel, Field

from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.fleet.shelf_messages import ECHO
from roomseer_deploy.site.retained import BrokerError, RetainedLink
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.updates.chunks import shelf_topic
from roomseer_edge.updates.instructions import BundleInstruction, Instruction

HEARTBEAT_S = 1.0


class PushRecord(BaseModel):
    """One push or rollback. Its kind and serial are those of its instructions."""

    v: Literal[1] = 1
    kind: str
    serial: int
    title: str
    began_s: float = Field(default_factory=time.time, ge=0, lt=1e11)
    total: int = Field(gt=0)
    """The devices that it is meant for."""
    sent: int = 0
    state: Literal["running", "finished", "stopped"] = "running"
    canary: str | None = None
    """While it is watched."""
    soak_left_s: float = Field(default=0.0, allow_inf_nan=False)
    stopped_at: str | None = None
    """The device that failed, if one did."""
    reason: str = ""

    @classmethod
    def of(cls, instructions: Collection[Instruction]) -> "PushRecord":
        first = next(iter(instructions))
        return cls(
            kind=first.name, serial=first.serial, title=push_title(instructions), total=len(instructions)
        )


def records_topic(site: str) -> str:
    return f"{shelf_topic(site)}pushes/"


def push_title(instructions: Collection[Instruction]) -> str:
    """A rollback can take each room back to a different bundle."""
    titles = set(map(_title, instructions))
    return titles.pop() if len(titles) == 1 else "Rollback to earlier models"


@contextmanager
def recorded(fleet: Fleet, record: PushRecord) -> Iterator[None]:
    """Publishes the record as the push changes it, and then how the push ended. It never fails a push."""
    address, is_over = fleet.site.operator_addresses()[0], threading.Event()
    topic = _topic(fleet, record.kind, record.serial)
    heartbeat = threading.Thread(target=_repeat, args=(address, topic, record, is_over), daemon=True)
    heartbeat.start()
    try:
        yield
        record.state = "finished"
    except BaseException as error:
        record.reason = record.reason or _cause(error)
        record.state = "stopped"
        raise
    finally:
        is_over.set()
        heartbeat.join()
        with suppress(BrokerError):
            _conclude(fleet, record)


def _title(instruction: Instruction) -> str:
    if not isinstance(instruction, BundleInstruction):
        return f"Rollback of {instruction.name}" if instruction.is_rollback else instruction.name.capitalize()
    if instruction.parcel is None:
        return "Rollback to the installed models"
    return f"{'Rollback to models' if instruction.is_rollback else 'Models'} {instruction.parcel.version}"


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError | FailureError):
        return str(error).rstrip(".")
    return f"its command {'was interrupted' if isinstance(error, KeyboardInterrupt) else 'failed'}"


def _topic(fleet: Fleet, kind: str, serial: int) -> str:
    return f"{records_topic(fleet.site.name)}{kind}-{serial}"


def _repeat(address: BrokerAddress, topic: str, record: PushRecord, is_over: threading.Event) -> None:
    """From a thread, since the push may be busy."""
    while not is_over.is_set():
        with suppress(BrokerError), closing(RetainedLink(address)) as link:
            while not is_over.is_set():
                link.write([(topic, record.model_dump_json())])
                is_over.wait(HEARTBEAT_S)
        is_over.wait(HEARTBEAT_S)


def _conclude(fleet: Fleet, record: PushRecord) -> None:
    """Writes the last word, and clears the records of the pushes that this one has wholly replaced."""
    site, kind = fleet.site, record.kind
    folder, own_topic = records_topic(site.name), _topic(fleet, kind, record.serial)
    newest = (each.updates.newest(kind, fleet.instruction(each, kind)) for each in fleet.devices.values())
    wanted = {own_topic, *(_topic(fleet, kind, progress.serial) for progress in newest)}
    with closing(RetainedLink(site.operator_addresses()[0], [f"{folder}+"])) as link:
        others = link.read(folder + ECHO, lag_s=0).keys() - wanted
        link.write([(own_topic, record.model_dump_json())])
        if record.state == "finished":  # one that was overtaken does not know what the devices have now
            link.write((topic, "") for topic in others if topic.startswith(f"{folder}{kind}-"))
