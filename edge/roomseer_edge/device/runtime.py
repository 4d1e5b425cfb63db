"""The shell round the pipeline: a source at one end, and the clock, the broker and a screen at the other."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Collection, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from roomseer_edge import __version__
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Frame, Source
from roomseer_edge.core.messages import AVAILABILITY, HEALTH, OFFLINE, ONLINE, Message, Payload, topic_prefix
from roomseer_edge.core.opencv import set_up_opencv
from roomseer_edge.device.annotation import AnnotatedVideo
from roomseer_edge.device.clock import Clock
from roomseer_edge.device.commands import Commands
from roomseer_edge.device.feeds import Feeds
from roomseer_edge.device.health import Health
from roomseer_edge.device.pause import Pause
from roomseer_edge.device.sender import Sender, Show
from roomseer_edge.device.systemd import Notifier
from roomseer_edge.device.taps import HEALTH_PIPE, PREVIEW_PIPE, PreviewTap, Tap
from roomseer_edge.device.throttle import Throttle
from roomseer_edge.mqtt import home_assistant
from roomseer_edge.pipeline.output import Observer, Output
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.rule_needs import DeadRule, dead_rules
from roomseer_edge.pipeline.selection import enabled_tasks, read_sensors, usable_tasks
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.replay import Replay
from roomseer_edge.updates.probation import Work

if TYPE_CHECKING:  # a device that takes no updates is spared the memory of their cryptography
    from roomseer_edge.device.provision import Provision
    from roomseer_edge.device.self_test import SelfTest

logger = logging.getLogger(__name__)

TEND_EVERY_S = 0.09
REOPEN_FROZEN_S = 300.0


@dataclass(frozen=True)
class Job:
    """All that one run of a device is given."""

    config: Config
    bundle: Bundle
    tasks: Collection[str]
    source: Source
    broker: BrokerAddress | None = None
    annotated_video: Path | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    """Set it to end the run in good order."""
    provision: "Provision | None" = None
    """With it, the device takes updates."""
    outbox_dir: Path | None = None
    """If not the state folder itself."""
    owns_process: bool = True
    """False inside somebody else's program, which must not speak to systemd or take a service's pipes."""


def run(job: Job, show: Show) -> bool:
    """Run a device until its source ends and its messages are delivered, or safe in the outbox.

    True means that it has ended early, to be run again with settings that were pushed.
    """
    with ExitStack() as stack:
        device = Device(job, show, stack)
        for _ in device.steps():
            pass
        return device.wants_restart and not job.stop.is_set()


class Device:
    """A pipeline with its source, clock, broker and files. Closing `stack` releases them."""

    def __init__(self, job: Job, show: Show, stack: ExitStack) -> None:
        set_up_opencv()
        self._job = job
        self._live = job.source if isinstance(job.source, LiveSource) else None
        prefix = topic_prefix(job.config.site, job.config.device)
        self._notifier, self._clock, self._health = Notifier(job.owns_process), Clock(), Health()
        self._tended_s = self._reopened_s = -math.inf
        self._throttle = Throttle()
        self._is_paced = self._live is not None or (isinstance(job.source, Replay) and job.source.realtime)
        state_dir = job.config.resolved_state_dir()
        self._pause = Pause(state_dir, job.config.pause_hours)

        # The outbox comes first: its lock keeps a second run from taking over the pipes.
        self._publisher = None
        if job.broker:  # a run without one is spared the MQTT client and SQLite
            from roomseer_edge.mqtt.outbox import Outbox
            from roomseer_edge.mqtt.publisher import Publisher

            publisher = Publisher(
                job.broker, prefix, Outbox(job.outbox_dir or state_dir), _announcements(job)
            )
            self._publisher = stack.enter_context(closing(publisher))
        self._preview, self._health_tap = PreviewTap(state_dir / PREVIEW_PIPE), Tap(state_dir / HEALTH_PIPE)
        if job.owns_process and (self._live or job.broker):
            for tap in (self._preview, self._health_tap):
                stack.enter_context(tap.served())

        keeper = self._keeper = job.provision.keeper(job.config) if job.provision else None
        self._send = Sender(
            prefix, self._clock, self._publisher, show, keeper.keeps if keeper else lambda _: False
        ).send
        self._observers: list[Observer] = [self._health, self._preview]
        if keeper:
            keeper.begin(job.bundle, job.tasks)
            stack.callback(keeper.finish)
            self._observers.append(keeper)
        if job.annotated_video:
            self._observers.append(stack.enter_context(closing(AnnotatedVideo(job.annotated_video))))
        with self._notifier.busy():
            stream = secrets.token_hex(6)
            self._pipeline = Pipeline(job.bundle, job.tasks, job.source, stream, job.config)
        self._dead_rules = dead_rules(job.config, job.bundle, job.tasks)
        self._feeds = stack.enter_context(closing(Feeds(self._pipeline, job.config)))

        self._updater = None
        if job.provision and self._publisher:
            self._updater = job.provision.updater(self._publisher, models=self)
            stack.callback(self._updater.bundles.close)
        self._commands = Commands(
            self._pipeline, self._feeds, self._pause, self._health, self._updater, keeper
        )

    @property
    def bundle(self) -> Bundle:
        return self._pipeline.bundle

    @property
    def pipeline(self) -> Pipeline:
        return self._pipeline

    def start_shadow(self, bundle: Bundle, tasks: Collection[str]) -> Pipeline:
        with self._notifier.busy():
            return self._pipeline.fork(bundle, tasks)

    def start_self_test(self, path: Path) -> "SelfTest":
        from roomseer_edge.device.self_test import SelfTest

        return SelfTest(path, self.bundle)

    def prepare(self, bundle: Bundle) -> None:
        enabled_tasks(self._job.config, bundle)
        with self._notifier.busy():
            bundle.self_test()

    def switch_to(self, bundle: Bundle) -> None:
        tasks = usable_tasks(self._job.config, bundle)
        sensors, sensors_before = (read_sensors(each, self._job.config) for each in (tasks, self._job.tasks))
        if self._live and self._updater and sensors != sensors_before:
            self._updater.wants_restart = True
        job = self._job = replace(self._job, bundle=bundle, tasks=tasks)
        with self._notifier.busy():
            self._begin_anew(self._pipeline.set_bundle(bundle, tasks))
        self._dead_rules = dead_rules(job.config, bundle, tasks)
        if self._publisher:
            self._publisher.announce(_announcements(job))

    def steps(self) -> Generator[None, None, None]:
        """Sense until the source ends or the job is stopped. The caller gets a turn after each chunk."""
        self._send([Message(AVAILABILITY, ONLINE)])
        try:
            self._notifier.ready()
            self._tend()  # a paused device never opens its sensors
            for chunk in self._job.source:
                self._notifier.feed()  # by a frame, or by a source that is busy getting one back
                if self._throttle.admits(chunk):
                    self._push(chunk)
                if self._pipeline.time_s - self._tended_s >= TEND_EVERY_S:
                    self._tend()
                if self._job.stop.is_set() or self.wants_restart:
                    break
                yield
            self._emit(self._pipeline.finish())
            self._send_health(self._condition())
        finally:
            self._send([Message(AVAILABILITY, OFFLINE)])  # a clean disconnect discards the will

    @property
    def wants_restart(self) -> bool:
        return self._updater is not None and self._updater.wants_restart

    def _push(self, chunk: Chunk) -> None:
        pipeline = self._pipeline
        self._feeds.serve(chunk)
        before_s, before_wall_s, before_cpu_s = pipeline.time_s, time.monotonic(), time.thread_time()
        output = pipeline.push(chunk)
        cpu_s = time.thread_time() - before_cpu_s
        if self._updater:  # the throttle allows for this time, and the bundle is not charged with it
            self._updater.bundles.compare(chunk)
        if self._is_paced:  # otherwise a file waits for the analysis
            self._throttle.note(chunk, time.monotonic() - before_wall_s)
        self._emit(output)
        if self._updater and not pipeline.is_paused:
            self._updater.bundles.note(Work(pipeline.time_s - before_s, cpu_s, isinstance(chunk, Frame)))

    def _emit(self, output: Output) -> None:
        output.show_to(self._observers)
        self._send(output.messages)

    def _begin_anew(self, last_output: Output) -> None:
        """No feed and no sample lasts through a pause or a change of bundle."""
        self._emit(last_output)
        self._feeds.restart()
        if self._keeper:
            self._keeper.begin(self._job.bundle, self._job.tasks)

    def _tend(self) -> None:
        pipeline = self._pipeline
        time_s = self._tended_s = pipeline.time_s
        pipeline.local_time = self._job.config.local_time(self._clock.now())
        for command in self._publisher.poll() if self._publisher else []:
            self._send(self._commands.obey(command))
        self._follow_pause()
        if self._updater:
            self._updater.advance()
            if self._updater.settings.awaits_proof:
                self._health.hurry()
        if self._live:
            self._tend_sensors(self._live, time_s)
        condition = self._condition()
        if self._health.is_due(time_s, condition):
            self._send_health(condition)
        self._preview.show(time_s, condition["sensors"]["camera"])
        if self._health_tap.is_read:
            self._health_tap.offer(self._health.latest)

    def _follow_pause(self) -> None:
        reason = self._pause.reason(self._pipeline.local_time)
        if bool(reason) != self._pipeline.is_paused:
            logger.info(f"Paused {reason}: the sensors are closed." if reason else "The pause is over.")
            if self._live:
                self._live.set_paused(bool(reason))
            self._begin_anew(self._pipeline.set_paused(bool(reason)))

    def _tend_sensors(self, source: LiveSource, time_s: float) -> None:
        sensors = self._pipeline.sensors
        sensors.absent, sensors.is_muted = source.absent_sensors, source.is_muted
        if sensors.seen.camera == "frozen" and time_s - self._reopened_s >= REOPEN_FROZEN_S:
            self._reopened_s = time_s
            source.reopen("camera", "it repeats one picture")

    def _faults(self) -> list[str]:
        faults = [self._publisher.fault, self._publisher.outbox.fault] if self._publisher else []
        problems = [*self._pipeline.sensors.problems, *filter(None, faults)]
        return [*problems, *self._clock.problems, *self._pause.problems, *self._throttle.problems]

    def _condition(self) -> Payload:
        return {
            "sensors": self._pipeline.sensors.statuses,
            "fps_limit": self._throttle.fps_limit,
            "preview": self._preview.is_read or self._preview.was_read,
            "problems": [*self._faults(), *(dead.problem for dead in self._dead_rules if dead.is_missed)],
            "screens": self._pipeline.sensors.screens,
            "bundle": self.bundle.version,
            "updates": self._updater.report() if self._updater else None,
        }

    def _send_health(self, condition: Payload) -> None:
        outbox = self._publisher.outbox if self._publisher else None
        unfit = {dead.rule.name: f"it {dead.explanation}" for dead in self._dead_rules}
        details = {
            "provider": self._pipeline.bundle.provider,
            "rules": self._pipeline.alerts.explanations() | unfit,
            "muted": self._pipeline.alerts.mutes_s(self._pipeline.time_s),
            "outbox_depth": 0 if outbox is None else len(outbox),
            "outbox_dropped": 0 if outbox is None else outbox.dropped,
        }
        self._send(
            [self._pipeline.message(HEALTH, self._health.report(self._pipeline.time_s, condition, details))]
        )
        if condition["preview"]:
            self._preview.was_read = False
        self._notifier.status(_service_status(self._faults(), self._dead_rules))


def _service_status(faults: list[str], dead: list[DeadRule]) -> str:
    """An upgrade fails if this gains a sentence. Dead rules get none, since 0.1.0 left them unsaid."""
    names = ", ".join(each.rule.name for each in dead if each.is_missed)
    return " ".join([*faults, f"Rules that cannot fire: {names}"] if names else faults) or "All is well."


def _announcements(job: Job) -> dict[str, str]:
    if not job.config.home_assistant:
        return {}
    labels = {task: job.bundle.task(task).labels for task in job.tasks}
    return home_assistant.discovery(
        job.config.site, job.config.device, labels, __version__, job.source.has_video, job.source.has_sound
    )
