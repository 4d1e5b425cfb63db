"""What a capture process tells the runtime, over a socket pair: a JSON header, then raw bytes.

Times are `time.monotonic()`, which all processes share.
"""

import json
import socket
import struct
from dataclasses import dataclass, field
from typing import Literal, get_args


@dataclass(frozen=True)
class Opened:
    """The driver has opened the sensor of this name."""

    name: str
    reopen_with: dict[str, str] = field(default_factory=dict)
    """Arguments that make the driver find this very device again."""


@dataclass(frozen=True)
class Picture:
    """The raw pixels of one frame."""

    time_s: float
    layout: Literal["bgr", "i420"]
    """I420 is BT.601 with limited range."""
    width: int
    height: int
    stride_bytes: int
    data: memoryview
    is_overview: bool = False
    """An overview comes just before its main picture."""


@dataclass(frozen=True)
class Samples:
    """One block of raw sound."""

    time_s: float
    """Of the first sample."""
    rate_hz: int
    channels: int
    data: memoryview
    """Interleaved float32."""


@dataclass(frozen=True)
class Pending:
    """Data arrives that cannot be used yet. It is sent for as long as that lasts."""

    cause: str
    remedy: str


@dataclass(frozen=True)
class SensorFault:
    """Why a capture has ended."""

    cause: str
    remedy: str = ""
    """Empty where the usual remedy for this kind of sensor applies."""


class SensorError(Exception):
    """Raised by a driver to end its capture. Its arguments are the fields of a `SensorFault`."""


Delivery = Opened | Pending | Picture | Samples
CaptureReport = Delivery | SensorFault

_TYPES: dict[str, type[CaptureReport]] = {kind.__name__: kind for kind in get_args(CaptureReport)}
_SIZES = struct.Struct("=II")


def send(link: socket.socket, report: CaptureReport) -> None:
    fields = dict(vars(report))
    data = fields.pop("data", memoryview(b""))
    header = json.dumps([type(report).__name__, fields]).encode()
    link.sendall(_SIZES.pack(len(header), data.nbytes) + header)
    if data.nbytes:
        link.sendall(data)


def receive(link: socket.socket) -> CaptureReport:
    """Raises EOFError once either end has closed the link."""
    header_bytes, data_bytes = _SIZES.unpack(_read(link, _SIZES.size))
    kind, fields = json.loads(_read(link, header_bytes))
    if data_bytes:
        fields["data"] = memoryview(_read(link, data_bytes))
    return _TYPES[kind](**fields)


def _read(link: socket.socket, size: int) -> bytearray:
    content = bytearray(size)
    unfilled = memoryview(content)
    while unfilled:
        # One call for a whole picture. Through a pipe, every 64 kB would queue for the interpreter's lock.
        if not (count := link.recv_into(unfilled, 0, socket.MSG_WAITALL)):
            raise EOFError
        unfilled = unfilled[count:]
    return content
