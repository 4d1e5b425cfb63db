"""`roomseer run`"""

import gc
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.options import (
    BrokerOption,
    BundleOption,
    JsonlOption,
    SourceArgument,
    StateDirOption,
)

if TYPE_CHECKING:
    from roomseer_edge.device.provision import Provision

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
    jsonl: JsonlOption = False,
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
    with _kept_for_good():
        from roomseer.bundles import load_bundle
        from roomseer.jobs import plan_job
        from roomseer.settings import installed_settings
        from roomseer_cli.display import print_json_line, print_summary
        from roomseer_edge.device import runtime
        from roomseer_edge.sources.opening import is_live

    installed = installed_settings(config, bundle=bundle, device=device, state_dir=state_dir)
    is_trial = bool(config and source and not is_live(source) and not publish)
    if is_trial and (broker or installed.broker):
        logger.warning("A trial: nothing is published as %s. Add --publish to do so.", installed.device)
    stop = threading.Event()

    def job(provision: "Provision | None") -> runtime.Job:
        settings = (provision.config() if provision else installed).overridden(source=source, broker=broker)
        address = None if is_trial else settings.broker_address()
        # What a trial could not deliver to one broker must not turn up later at another.
        is_casual = not (config or state_dir)
        outbox_dir = (
            settings.resolved_state_dir() / f"{address.host}-{address.port}"
            if address and is_casual
            else None
        )
        planned = plan_job(
            settings,
            has_config=bool(config),
            waits_for_sensors=bool(address) or not is_casual,
            provision=provision,
            realtime=realtime,
            loop=loop,
            annotate=annotate,
        )
        _stop_on_signal(stop)
        return replace(planned, broker=address, stop=stop, outbox_dir=outbox_dir)

    show = print_json_line if jsonl else (lambda *_: None) if quiet else print_summary
    if is_trial or not installed.site_key:
        runtime.run(job(None), show)
        return
    from roomseer_edge.device.provision import provisioned

    with provisioned(installed, lambda: load_bundle(installed.bundle)) as provision:
        _stop_on_signal(stop)  # a stop while loading is no crash
        while runtime.run(job(provision), show):
            logger.info("Starting again with other settings.")


@contextmanager
def _kept_for_good() -> Iterator[None]:
    """What imports create never becomes garbage, so the collector need not search it, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _stop_on_signal(stop: threading.Event) -> None:
    """The first Ctrl-C or SIGTERM ends the run in good order; a second ends it at once."""

    def on_signal(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
