"""Named pipes in the state folder, through which `preview` and `doctor` reach a running device.

A pipe is no port and stores nothing, and only who may read the state folder can open it.
"""

import fcntl
import json
import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Message, Payload
from roomseer_edge.core.readings import Moment

logger = logging.getLogger(__name__)

HEALTH_PIPE, PREVIEW_PIPE = "health.pipe", "preview.pipe"
PREVIEW_WIDTH_PX = 640
PREVIEW_INTERVAL_S = 0.25
PATIENCE_S = 3.0


class Tap:
    """A named pipe through which a local command reads from the running device.

    Its thread waits for a reader and does the writing, so a slow reader never holds up sensing.
    """

    def __init__(self, path: Path) -> None:
        self.is_read = False
        self.was_read = False
        """True from when a reader comes until somebody resets it, so that no brief reader goes unnoticed."""
        self._packets: queue.Queue[bytes | None] = queue.Queue(maxsize=1)
        self._path = path
        self._is_closed = False

    @contextmanager
    def served(self) -> Iterator[None]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.unlink(missing_ok=True)
            os.mkfifo(self._path, 0o600)
        except OSError as error:
            logger.warning("%s: %s. Local commands cannot reach this run.", self._path, error.strerror)
        threading.Thread(target=self._serve, daemon=True).start()
        try:
            yield
        finally:
            self._close()

    def offer(self, fields: Payload, jpeg: bytes = b"") -> None:
        with suppress(queue.Full):
            self._packets.put_nowait(json.dumps(fields).encode() + b"\n" + jpeg)

    def _close(self) -> None:
        self._is_closed = True
        with suppress(queue.Full):
            self._packets.put_nowait(None)
        with suppress(OSError):
            os.close(os.open(self._path, os.O_RDONLY | os.O_NONBLOCK))  # releases a thread that waits
            self._path.unlink()

    def _serve(self) -> None:
        while not self._is_closed and os.access(self._path, os.W_OK):
            with suppress(OSError), Connection(os.open(self._path, os.O_WRONLY), readable=False) as pipe:
                with suppress(queue.Empty):
                    self._packets.get_nowait()  # meant for the reader before
                self.is_read = self.was_read = True
                while not self._is_closed and (packet := self._packets.get()):
                    pipe.send_bytes(packet)
            self.is_read = False


class PreviewTap(Tap):
    """An observer of the pipeline. It offers the masked picture, and where people are counted."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._frame: Frame | None = None
        self._places_xy: list[list[float]] = []
        self._offered_s = 0.0

    def add_frame(self, frame: Frame) -> None:
        self._frame = frame if self.is_read else None

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        presence = moment.presence
        places_xy = presence.occupants.places_xy[: presence.people] if presence else []
        self._places_xy = [place.tolist() for place in places_xy]

    def show(self, time_s: float, camera: str) -> None:
        if self.is_read and time_s - self._offered_s >= PREVIEW_INTERVAL_S:
            frame, self._frame, self._offered_s = self._frame, None, time_s
            fields = {
                "camera": camera,
                "places_xy": self._places_xy,
                "rotation_deg": frame.rotation_deg if frame else 0,
            }
            self.offer(fields, _jpeg(frame.image) if frame else b"")


def _jpeg(image: Array) -> bytes:
    scale = min(PREVIEW_WIDTH_PX / image.shape[1], 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small)[1].tobytes()


@contextmanager
def reading(path: Path) -> Iterator[Iterator[tuple[Payload, Array | None]]]:
    """Packets of fields and a picture, for as long as a running device gives them: none if there is none."""
    try:
        pipe = Connection(os.open(path, os.O_RDONLY | os.O_NONBLOCK), writable=False)
    except (FileNotFoundError, NotADirectoryError):
        yield iter(())
        return
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})", "Run this with sudo") from error
    with pipe:
        try:
            fcntl.flock(pipe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(path, "somebody else is reading it", "Wait until they have finished") from None
        os.set_blocking(pipe.fileno(), True)
        yield _packets(pipe)


def _packets(pipe: Connection) -> Iterator[tuple[Payload, Array | None]]:
    with suppress(EOFError, OSError):
        while pipe.poll(PATIENCE_S):
            fields, _, jpeg = pipe.recv_bytes().partition(b"\n")
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
            yield json.loads(fields), picture
