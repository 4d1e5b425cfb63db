"""`roomseer retrain`."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer.training import check_version
from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.files import write_atomically

if TYPE_CHECKING:
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_export.fitted import FittedTask


def retrain(
    site: SiteOption = Path(),
    base: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Default: the one that the devices run.")
    ] = None,
    room: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Adapt this device's sounds and presence, for it alone."),
    ] = None,
    version: Annotated[
        str | None, typer.Option(metavar="V", help="The name that devices report. Default: date and hash.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bundle to write. Default: SITE/retrained/V.zip.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="For the random draws.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Adapt the deployed bundle to the collected samples. It exits 1, with no bundle, unless that is better.

    Example: roomseer retrain --room room-101
    """
    from roomseer.descent import chosen_base
    from roomseer_cli.retrain.base import comparisons, deployed_bundle
    from roomseer_deploy.samples import collected
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.storage import make_private_folder, write_private
    from roomseer_edge.core.messages import printable
    from roomseer_export.bundle import rebuild_bundle
    from roomseer_trainer import retrain as trainer
    from roomseer_trainer.retrain import labels, summary
    from roomseer_trainer.retrain.page import report_page

    if version is not None:
        check_version(version)
    opened = Site.open(site)
    samples = collected(opened)
    if not any(room in (None, sample.device) for sample in samples):
        if room:
            opened.device_config_path(room)  # raises, with a suggestion
        cause = f"holds no samples from {room}" if room else "holds no samples"
        raise InputError(opened.samples_folder, cause, "Run `roomseer collect` first")
    deployed = chosen_base(base, opened, room) if base else deployed_bundle(opened, room)
    if deployed.manifest.room not in (None, room):
        remedy = f"Give --room {deployed.manifest.room}, or another --base"
        raise InputError(deployed.origin, f"is for {deployed.manifest.room} alone", remedy)
    if version == deployed.version:
        raise InputError(f"--version {version}", "is the base's own", "Give a new one")

    labels_path = opened.samples_folder / labels.FILE_NAME
    classes = {task: entry.labels for task, entry in deployed.manifest.tasks.items()}
    folder, labelled = opened.folder / "retrained", labels.with_labels(samples, labels_path, classes)
    make_private_folder(folder)
    result = trainer.retrain(deployed, labelled, room, seed, folder / "memory")
    compared = []
    if result.refusal:
        conclusion = f"Not better than {deployed.version}, so no bundle was written: {result.refusal}."
        if out and out.exists():
            conclusion += f" {out} is from before, and is unchanged: do not push it as this run's result."
        out = out or folder / "refused.zip"
    else:
        version = version or _new_version(deployed, result.tasks, room)
        out = out or folder / f"{version}.zip"
        for name, content in result.memories.items():
            write_private(folder / "memory" / name, content)
        bundle = rebuild_bundle(version, deployed, result.tasks, replace=True, room=room)
        write_atomically(out, _zipped(bundle), 0o600)
        compared = comparisons(opened, deployed, bundle)
        worse = ", ".join(each.old_version for each in compared if each.losses)
        caveat = f" on these samples, but rooms that run {worse} would lose something" if worse else ""
        conclusion = (
            f"Better than {deployed.version}{caveat}. Wrote version {version}. Next: roomseer push {out}"
        )
    page = out.with_name(f"{out.stem}.report.html")
    write_atomically(page, report_page(result, conclusion, labels_path).encode(errors="replace"), 0o600)

    if as_json:
        written = (
            {"bundle": None, "version": None} if result.refusal else {"bundle": str(out), "version": version}
        )
        losses = {each.old_version: [change.text for change in each.losses] for each in compared}
        context = {"base": deployed.version, "report": str(page), "losses_against": losses}
        print(json.dumps(written | context | summary.as_json(result)))
    else:
        lines = [
            *map(printable, summary.lines(result, labels_path)),
            *(each.described() for each in compared),
        ]
        print(*lines, f"Report: {page}", sep="\n", flush=True)
    if result.refusal:
        raise FailureError(conclusion)
    if not as_json:
        print(conclusion)


def _zipped(bundle: "Bundle") -> bytes:
    from roomseer_export.bundle import write_bundle

    with TemporaryDirectory() as folder:
        write_bundle(bundle, path := Path(folder, "bundle.zip"))
        return path.read_bytes()


def _new_version(base: "Bundle", tasks: Sequence["FittedTask"], room: str | None) -> str:
    digest = hashlib.sha256(f"{base.version} {room}".encode())
    for table in (table for task in tasks for table in task.tables.values()):
        digest.update(table.tobytes())
    return f"{datetime.now(timezone.utc):%Y.%m.%d}-{digest.hexdigest()[:6]}"
