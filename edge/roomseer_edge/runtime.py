"""The shell round the pipeline: a source at one end, and the clock, the broker and a screen at the other."""

import secrets
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

import cv2

from roomseer_edge.annotation import AnnotatedVideo
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config import Config
from roomseer_edge.health import Health
from roomseer_edge.messages import (
    AVAILABILITY,
    HEALTH,
    KEYBOARD,
    OFFLINE,
    ONLINE,
    REPLY,
    Command,
    Message,
    Payload,
    topic_prefix,
)
from roomseer_edge.mqtt.address import BrokerAddress
from roomseer_edge.mqtt.outbox import Outbox
from roomseer_edge.mqtt.publisher import Publisher
from roomseer_edge.pipeline import Pipeline
from roomseer_edge.sources.chunks import Frame, Source

Show = Callable[[str, Payload | str], None]
"""Is given the whole topic and the payload of every message."""


@dataclass(frozen=True)
class Job:
    config: Config
    bundle: Bundle
    tasks: Collection[str]
    source: Source
    broker: BrokerAddress | None = None
    annotated_video: Path | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    """Set it to end the run in good order."""


def run(job: Job, show: Show) -> None:
    """Returns when the source ends and its messages are delivered, or safe in the outbox."""
    cv2.setNumThreads(1)  # on pictures this small, more threads only spin
    prefix = topic_prefix(job.config.site, job.config.device)
    with ExitStack() as stack:
        video = (
            stack.enter_context(closing(AnnotatedVideo(job.annotated_video))) if job.annotated_video else None
        )
        observer = video.add_moment if video else None
        pipeline = Pipeline(job.bundle, job.tasks, job.source, secrets.token_hex(6), job.config, observer)
        publisher = None
        if job.broker:
            outbox = Outbox(job.config.resolved_state_dir())
            publisher = stack.enter_context(closing(Publisher(job.broker, prefix, outbox)))
        health = Health(job.source, job.bundle.version)

        def send(messages: Iterable[Message]) -> None:
            for message in map(_with_time, messages):
                if publisher:
                    publisher.send(message)
                show(prefix + message.topic, message.payload)

        def send_health() -> None:
            report = health.report(pipeline.failed_sensors, publisher.outbox if publisher else None)
            send([Message(HEALTH, pipeline.stamped(health.time_s, report))])

        send([Message(AVAILABILITY, ONLINE)])
        stack.callback(send, [Message(AVAILABILITY, OFFLINE)])  # a clean disconnect discards the will
        send_health()
        for chunk in job.source:
            if video and isinstance(chunk, Frame):
                video.add_frame(chunk)
            failed_before = set(pipeline.failed_sensors)
            send(pipeline.push(chunk))
            health.count(chunk)
            if health.is_due or pipeline.failed_sensors != failed_before:
                send_health()
            if publisher:
                _obey(publisher.poll(), pipeline, health.time_s, send)
            if job.stop.is_set():
                break
        send(pipeline.finish())
        send_health()


def _obey(
    commands: list[Command], pipeline: Pipeline, time_s: float, send: Callable[[list[Message]], None]
) -> None:
    for command in commands:
        if command.name == KEYBOARD and not command.is_replay:
            pipeline.note_keyboard()
            if command.id is not None:
                send(
                    [Message(f"{REPLY}/{KEYBOARD}", pipeline.stamped(time_s, {"id": command.id, "ok": True}))]
                )


def _with_time(message: Message) -> Message:
    if isinstance(message.payload, str):
        return message
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return replace(message, payload={**message.payload, "time": now})
