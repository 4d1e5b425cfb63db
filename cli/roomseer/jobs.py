"""From settings to a job that a device can run: its source, its bundle and its tasks."""

from pathlib import Path
from typing import TYPE_CHECKING

from roomseer.bundles import load_bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.device.pause import pause_reason
from roomseer_edge.device.runtime import Job
from roomseer_edge.pipeline.selection import enabled_tasks, runnable_tasks
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.replay import Replay
from roomseer_edge.tasks.registry import read_sensors

if TYPE_CHECKING:
    from roomseer_edge.device.provision import Provision


def plan_job(
    settings: Config,
    *,
    has_config: bool,
    waits_for_sensors: bool,
    provision: "Provision | None" = None,
    realtime: bool = False,
    loop: bool = False,
    annotate: Path | None = None,
) -> Job:
    """A job without a broker. Unless it `has_config`, it runs all that the bundle can."""
    opened = open_source(settings.source, settings.microphone, settings.rotation)
    if annotate:
        _check_annotation(annotate, opened)
    if provision:
        bundle = provision.bundle()
        tasks = provision.tasks(settings, bundle)
    else:
        bundle = load_bundle(settings.bundle)
        tasks = enabled_tasks(settings, bundle) if has_config else runnable_tasks(bundle)
    if not isinstance(opened, LiveSource):
        played = Replay(opened, realtime, loop)
        return Job(settings, bundle, tasks, played, annotated_video=annotate, provision=provision)
    live = opened.limited_to(read_sensors(tasks, settings))
    if not waits_for_sensors and not pause_reason(settings):
        _check_sensors(live)
    return Job(settings, bundle, tasks, live, provision=provision)


def _check_sensors(source: LiveSource) -> None:
    """Who only tries a camera wants to hear of a mistake at once. A device waits for its camera."""
    for sensor, found in source.probe(is_patient=False).items():
        if found.cause and not (found.is_optional or found.is_pending):
            raise InputError(f"{sensor} {found.name}", found.cause, found.remedy)


def _check_annotation(out: Path, source: Recording | LiveSource) -> None:
    if not isinstance(source, Recording):
        raise InputError("--annotate", "a camera's pictures are never stored", "Use it with a video file")
    if not source.has_video:
        raise InputError(source.path, "has no pictures to annotate", "Leave out --annotate")
    if out.exists() and out.samefile(source.path):
        raise InputError(out, "is the source itself", "Give --annotate another name")
