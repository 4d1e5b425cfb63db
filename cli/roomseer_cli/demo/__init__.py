"""The command `roomseer demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="OUT.mp4", help="The annotated video.")] = Path(
        "roomseer-demo.mp4"
    ),
) -> None:
    """Play a short sample through the real pipeline into a built-in broker, and show what a subscriber gets.

    It needs no camera and no broker. Example: roomseer demo --out demo.mp4
    """
    from roomseer.bundles import load_bundle
    from roomseer_cli.demo.broker import embedded_broker, subscriber
    from roomseer_cli.demo.sample import DESCRIPTION, sample_path
    from roomseer_cli.display import print_summary
    from roomseer_edge.config.device import Config
    from roomseer_edge.device import runtime
    from roomseer_edge.pipeline.selection import runnable_tasks
    from roomseer_edge.sources.recordings import Recording

    sample, bundle = Recording(sample_path()), load_bundle(None)
    print(DESCRIPTION)
    with tempfile.TemporaryDirectory() as state_dir, embedded_broker() as broker:
        print(f"A subscriber to roomseer/# on the built-in broker, {broker}, receives:\n", flush=True)
        config = Config(site="demo", device="room", state_dir=Path(state_dir))
        with subscriber(broker, print_summary):
            runtime.run(
                runtime.Job(config, bundle, runnable_tasks(bundle), sample, broker, out), lambda *_: None
            )
    print(f"\nThe annotated video is {out}. Next, try a file of your own: roomseer run FILE")
