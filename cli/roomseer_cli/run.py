"""`roomseer run`"""

import logging
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.options import BrokerOption, BundleOption, SourceArgument, StateDirOption, device_settings
from roomseer_edge.errors import InputError

if TYPE_CHECKING:
    from roomseer_edge.sources.live import LiveSource

logger = logging.getLogger(__name__)


def run(
    source: SourceArgument = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The device's TOML settings.")] = None,
    bundle: BundleOption = None,
    broker: BrokerOption = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name in topics. Default: the host's.")
    ] = None,
    state_dir: StateDirOption = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Print each message as a line of JSON.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print no messages, only problems.")] = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Write a file's annotated video.")
    ] = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Play a file at its own pace.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Play a file until interrupted.")] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="With --config, publish a file's messages.")
    ] = False,
) -> None:
    """Turn a camera and a microphone, or a file, into MQTT messages.

    Example: roomseer run meeting.mp4 --broker mqtt://127.0.0.1:1883
    """
    from roomseer_cli.bundles import load_bundle
    from roomseer_cli.display import print_json_line, print_summary
    from roomseer_edge import runtime
    from roomseer_edge.settings.tasks import enabled_tasks, runnable_tasks
    from roomseer_edge.sources.live import LiveSource
    from roomseer_edge.sources.opening import open_source
    from roomseer_edge.sources.replay import Replay

    settings = device_settings(
        config, source=source, bundle=bundle, broker=broker, device=device, state_dir=state_dir
    )
    address = settings.broker_address()
    opened = open_source(settings.source, settings.microphone)
    is_live = isinstance(opened, LiveSource)
    if address and config and source and not is_live and not publish:
        logger.warning("A trial: nothing is published as %s. Add --publish to do so.", settings.device)
        address = None
    if address and not (config or state_dir):
        # What a trial could not deliver to one broker must not turn up later at another.
        settings = settings.overridden(
            state_dir=settings.resolved_state_dir() / f"{address.host}-{address.port}"
        )
    if annotate and is_live:
        raise InputError("--annotate", "a camera's pictures are never stored", "Use it with a video file")
    if annotate:
        _check_annotation(annotate, Path(settings.source), opened.has_video)
    if isinstance(opened, LiveSource) and not (config or state_dir or address):
        _check_sensors(opened)
    models = load_bundle(settings.bundle)
    tasks = enabled_tasks(settings, models) if config else runnable_tasks(models)
    played = opened if is_live else Replay(opened, realtime, loop)
    job = runtime.Job(settings, models, tasks, played, address, annotate, _stop_on_signal())
    runtime.run(job, print_json_line if jsonl else (lambda *_: None) if quiet else print_summary)


def _check_sensors(source: "LiveSource") -> None:
    """Who only tries a camera wants to hear of a mistake at once. A device waits for its camera."""
    for sensor, found in source.probe().items():
        if found.cause and not found.is_optional:
            raise InputError(f"{sensor} {found.name}", found.cause, found.remedy)


def _check_annotation(out: Path, source: Path, has_video: bool) -> None:
    if not has_video:
        raise InputError(source, "has no pictures to annotate", "Leave out --annotate")
    if out.exists() and out.samefile(source):
        raise InputError(out, "is the source itself", "Give --annotate another name")


def _stop_on_signal() -> threading.Event:
    """The first Ctrl-C or SIGTERM ends the run in good order; a second ends it at once."""
    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return stop
