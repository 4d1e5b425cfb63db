"""The shell round the pipeline: a source at one end, and the clock, the broker and a screen at the other."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Collection, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from roomseer_edge import __version__
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Frame, Source
from roomseer_edge.core.memory import return_freed_memory
from roomseer_edge.core.messages import AVAILABILITY, OFFLINE, ONLINE, Message, topic_prefix
from roomseer_edge.core.opencv import set_up_opencv
from roomseer_edge.device.annotation import AnnotatedVideo
from roomseer_edge.device.clock import Clock, ClockSetting
from roomseer_edge.device.commands import Commands
from roomseer_edge.device.feeds import Feeds
from roomseer_edge.device.live_sensors import LiveSensors
from roomseer_edge.device.models import RunningModels
from roomseer_edge.device.mutes import Mutes
from roomseer_edge.device.pause import Pause
from roomseer_edge.device.reporting import Reporting
from roomseer_edge.device.sender import Sender, Show
from roomseer_edge.device.status import HasProblems, Status
from roomseer_edge.device.systemd import Notifier
from roomseer_edge.device.throttle import Throttle
from roomseer_edge.mqtt import home_assistant
from roomseer_edge.mqtt.former_zones import former_zones
from roomseer_edge.pipeline.output import Output
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.replay import Replay
from roomseer_edge.tasks.registry import read_sensors
from roomseer_edge.updates.probation import Work

if TYPE_CHECKING:  # a device that takes no updates is spared the memory of their cryptography
    from roomseer_edge.device.provision import Provision

logger = logging.getLogger(__name__)

TEND_EVERY_S = 0.09
TRIM_EVERY_S = 60.0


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
        prefix, state_dir = topic_prefix(job.config.site, job.config.device), job.config.resolved_state_dir()
        live = job.source if isinstance(job.source, LiveSource) else None
        self._notifier, self._clock = Notifier(job.owns_process), Clock()
        self._tended_s, self._trimmed_s = -math.inf, 0.0
        self._throttle = Throttle()
        self._is_paced = live is not None or (isinstance(job.source, Replay) and job.source.realtime)
        self._pause = Pause(state_dir, job.config.pause_hours, is_live=live is not None)

        # The outbox comes first: its lock keeps a second run from taking over the pipes.
        self._publisher = None
        if job.broker:  # a run without one is spared the MQTT client and SQLite
            from roomseer_edge.mqtt.outbox import Outbox
            from roomseer_edge.mqtt.publisher import Publisher

            announcements = _announcements(job, job.bundle, job.tasks)
            outbox = Outbox(job.outbox_dir or state_dir, takes_headroom=job.provision is not None)
            publisher = Publisher(job.broker, prefix, outbox, announcements)
            self._publisher = stack.enter_context(closing(publisher))

        keeper = self._keeper = job.provision.keeper(job.config) if job.provision else None
        self._send = Sender(
            prefix, self._clock, self._publisher, show, keeper.keeps if keeper else lambda _: False
        ).send
        self._reporting = Reporting(state_dir, self._notifier, self._send)
        if job.owns_process and (live or job.broker):
            stack.enter_context(self._reporting.pipes_served())
        self._observers = [*self._reporting.observers]
        if keeper:
            keeper.begin(job.bundle, job.tasks)
            stack.callback(keeper.finish)
            self._observers.append(keeper)
        if job.annotated_video:
            self._observers.append(stack.enter_context(closing(AnnotatedVideo(job.annotated_video))))
        with self._notifier.busy():
            self.pipeline = Pipeline(job.bundle, job.tasks, job.source, secrets.token_hex(6), job.config)
        self._feeds = stack.enter_context(closing(Feeds(self.pipeline, job.config)))
        self._sensors = None
        if live:
            sensors = LiveSensors(live, self.pipeline, state_dir if job.owns_process else None)
            self._sensors = stack.enter_context(closing(sensors))

        self._updater = None
        if job.provision and self._publisher:
            models = RunningModels(self.pipeline, self._notifier, self._switch_to)
            self._updater = job.provision.updater(self._publisher, models)
            stack.callback(self._updater.bundles.close)
        troubled: list[HasProblems] = [self._clock, self._pause, self._throttle]
        self._commands = None
        if self._publisher:
            mutes = Mutes(job.outbox_dir or state_dir, self._clock, ClockSetting(state_dir))
            troubled.append(stack.enter_context(closing(mutes)))
            health, outbox = self._reporting.health, self._publisher.outbox
            self._commands = Commands(
                self.pipeline, self._feeds, self._pause, mutes, health, outbox, self._updater, keeper
            )
        self._status = Status(self.pipeline, self._throttle, self._publisher, self._updater, troubled)

    def steps(self) -> Generator[None, None, None]:
        """Sense until the source ends or the job is stopped. The caller gets a turn after each chunk."""
        self._send([Message(AVAILABILITY, ONLINE)])
        try:
            self._notifier.ready()
            self._tend()  # a paused device never opens its sensors
            if self._sensors:  # while they open, the last run's retained state would pass for this one's
                self._send([self.pipeline.unknown_state()])
            for chunk in self._job.source:
                self._notifier.feed()  # by a frame, or by a source that is busy getting one back
                if self._throttle.admits(chunk):
                    self._push(chunk)
                if self.pipeline.time_s - self._tended_s >= TEND_EVERY_S:
                    self._tend()
                if self._job.stop.is_set() or self.wants_restart:
                    break
                yield
            self._emit(self.pipeline.finish())
            self._reporting.report(self._status)
        finally:
            self._send([Message(AVAILABILITY, OFFLINE)])  # a clean disconnect discards the will

    @property
    def wants_restart(self) -> bool:
        return self._updater is not None and self._updater.wants_restart

    def _push(self, chunk: Chunk) -> None:
        pipeline = self.pipeline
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

    def _switch_to(self, bundle: Bundle, tasks: Collection[str]) -> None:
        config = self._job.config
        if (
            self._sensors
            and self._updater
            and read_sensors(tasks, config) != read_sensors(self.pipeline.tasks, config)
        ):
            self._updater.wants_restart = True
        self._begin_anew(self.pipeline.set_bundle(bundle, tasks))
        self._status.follow_bundle()
        if self._publisher:
            self._publisher.announce(_announcements(self._job, bundle, tasks))

    def _begin_anew(self, last_output: Output) -> None:
        """No feed and no sample lasts through a pause or a change of bundle."""
        self._emit(last_output)
        self._feeds.restart()
        if self._keeper:
            self._keeper.begin(self.pipeline.bundle, self.pipeline.tasks)

    def _tend(self) -> None:
        pipeline = self.pipeline
        time_s = self._tended_s = pipeline.time_s
        pipeline.local_time = self._job.config.local_time(self._clock.now())
        if self._publisher and self._commands:
            for command in self._publisher.poll():
                self._send(self._commands.obey(command))
            self._commands.mutes.apply(pipeline.alerts, time_s)
        self._follow_pause()
        if self._updater:
            self._updater.advance()
            if self._updater.settings.awaits_proof:
                self._reporting.health.hurry()
        if self._sensors:
            self._sensors.tend()
        self._reporting.tend(self._status)
        if time_s - self._trimmed_s >= TRIM_EVERY_S:
            self._trimmed_s = time_s
            return_freed_memory()

    def _follow_pause(self) -> None:
        if self._job.owns_process:
            self._pause.remember_clock()
        reason = self._status.pause_reason = self._pause.reason(self.pipeline.local_time)
        if bool(reason) != self.pipeline.is_paused:
            logger.info(f"Paused {reason}: the sensors are closed." if reason else "The pause is over.")
            if self._sensors:
                self._sensors.source.set_paused(bool(reason))
            self._begin_anew(self.pipeline.set_paused(bool(reason)))


def _announcements(job: Job, bundle: Bundle, tasks: Collection[str]) -> dict[str, str]:
    if not job.config.home_assistant:
        return {}
    labels = {task: bundle.task(task).labels for task in tasks}
    config, source = job.config, job.source
    former = former_zones(job.outbox_dir or config.resolved_state_dir(), config.zones)
    return home_assistant.discovery(
        config.site,
        config.device,
        labels,
        __version__,
        source.has_video,
        source.has_sound,
        config.zones,
        former,
        config.active_rules,
    )
