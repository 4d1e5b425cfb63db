"""A video that shows what the pipeline made of a file."""

from collections import deque
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import ALERTS, EVENTS, STATE, Message, Payload
from roomseer_edge.core.readings import TICKS_PER_S, Moment, Seen
from roomseer_edge.tasks.expressions.reader import expressions_in
from roomseer_edge.tasks.registry import STATE_FIELDS
from roomseer_edge.vision.detections import scale_xywh

WIDTH_PX = 960
LINE_PX = 30
NOTICE_S = 2.5
_WHITE, _GREEN, _AMBER, _RED = (255, 255, 255), (90, 220, 90), (60, 190, 255), (90, 90, 255)
Colour = tuple[int, int, int]


class AnnotatedVideo:
    """An observer of the pipeline that writes its frames to a video, with what was found.

    Frames wait here until the moment that describes them is complete.
    """

    def __init__(self, path: Path) -> None:
        try:
            path.touch()
            self._container = av.open(f"file:{path}", "w", format="mp4")
        except OSError as error:
            raise InputError(path, f"cannot write ({error.strerror})", "Choose another place") from error
        self._stream = self._container.add_stream("h264", rate=TICKS_PER_S, options={"preset": "veryfast"})
        self._frames: deque[Frame] = deque()
        self._picture_height_px = 0
        self._state: Payload = {}
        self._notices: dict[tuple[str, Colour], float] = {}

    def add_frame(self, frame: Frame) -> None:
        self._frames.append(frame)

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        for message in messages:
            self._note(message, moment.time_s)
        while len(self._frames) > 1 and self._frames[1].time_s < moment.time_s + 0.5 / TICKS_PER_S:
            self._frames.popleft()
        if self._frames:
            canvas = np.vstack(
                [self._picture(self._frames[0].image, moment.seen), self._caption(moment.time_s)]
            )
            frame = av.VideoFrame.from_ndarray(canvas, format="bgr24")
            frame.pts, frame.time_base = round(moment.time_s * TICKS_PER_S), Fraction(1, TICKS_PER_S)
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()

    def _note(self, message: Message, time_s: float) -> None:
        payload = message.payload
        assert isinstance(payload, dict)
        if message.topic == STATE:
            self._state = payload
        elif message.topic == ALERTS:
            self._notices[f"ALERT: {payload['message']}", _RED] = time_s
        elif message.topic.startswith(EVENTS) and payload["phase"] == "start":
            self._notices[f"event: {payload['type']}", _AMBER] = time_s

    def _picture(self, image: Array, seen: Seen | None) -> Array:
        if not self._picture_height_px:
            self._picture_height_px = 2 * round(WIDTH_PX * image.shape[0] / image.shape[1] / 2)
            codec = self._stream.codec_context
            codec.width, codec.height = WIDTH_PX, self._picture_height_px + 2 * LINE_PX
        size = (WIDTH_PX, self._picture_height_px)
        picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        scale = np.tile(np.divide(size, image.shape[1::-1]), 2)
        for box_xywh in seen.occupants.boxes_xywh if seen and seen.occupants else []:
            cv2.rectangle(picture, np.rint(box_xywh * scale_xywh(picture)).astype(int).tolist(), _AMBER, 2)
        for box_xywh in seen.screens_xywh if seen else []:
            cv2.rectangle(picture, np.rint(box_xywh * scale_xywh(picture)).astype(int).tolist(), _WHITE, 1)
        expressions = expressions_in(seen) or {}
        for track in seen.tracks or [] if seen else []:
            x, y, width, height = (round(value) for value in track.box_xywh * scale)
            cv2.rectangle(picture, (x, y, width, height), _GREEN, 2 if track.seen else 1)
            _write(picture, f"{track.id} {expressions.get(track.id) or ''}", (x, max(y - 8, 16)), _GREEN)
        return picture

    def _caption(self, time_s: float) -> Array:
        caption = np.zeros((2 * LINE_PX, WIDTH_PX, 3), np.uint8)
        values = {name: self._state.get(name) for name, each in STATE_FIELDS.items() if each.kind != "detail"}
        fields = [f"{key}: {'?' if value is None else str(value).lower()}" for key, value in values.items()]
        _write(caption, "  ".join([f"{time_s:.1f} s", *fields]), (10, LINE_PX - 8), _WHITE)
        self._notices = {
            notice: since_s for notice, since_s in self._notices.items() if time_s < since_s + NOTICE_S
        }
        x = 10
        for text, colour in self._notices:
            x += _write(caption, text, (x, 2 * LINE_PX - 10), colour) + 30
        return caption


def _write(image: Array, text: str, origin_xy: tuple[int, int], colour: Colour) -> int:
    """Returns the text's width in pixels."""
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)
    cv2.rectangle(
        image, (origin_xy[0], origin_xy[1] - height - 2, width, height + descent + 2), (0, 0, 0), cv2.FILLED
    )
    cv2.putText(image, text, origin_xy, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return width
