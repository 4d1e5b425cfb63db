"""`roomseer retrain`."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.options import JsonOption, SiteOption
from roomseer_edge.errors import FailureError, InputError

if TYPE_CHECKING:
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_edge.samples.sample import Sample
    from roomseer_export.fitted import FittedTask
    from roomseer_trainer.retrain import Retraining


def retrain(
    site: SiteOption = Path(),
    base: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Default: the one that the newest samples name.")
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
    from roomseer_deploy.samples import collected
    from roomseer_deploy.site.folder import Site
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_export.bundle import rebuild_bundle, write_bundle
    from roomseer_trainer import retrain as trainer
    from roomseer_trainer.report.page import write_report
    from roomseer_trainer.retrain import labels, summary

    if version is not None and not re.fullmatch(r"\w[\w.+-]{0,63}", version):
        raise InputError(
            f"--version {version}", "is not a version", "Use up to 64 letters, digits and . + - _"
        )
    opened = Site.open(site)
    samples = collected(opened)
    own = [sample for sample in samples if room in (None, sample.device)]
    if not own:
        cause = f"holds no samples from {room}" if room else "holds no samples"
        raise InputError(opened.samples_folder, cause, "Run `roomseer collect` first")
    deployed = Bundle.read(base) if base else _deployed(opened.bundles_folder, own, room)
    if deployed.manifest.room not in (None, room):
        remedy = f"Give --room {deployed.manifest.room}, or another --base"
        raise InputError(deployed.origin, f"is for {deployed.manifest.room} alone", remedy)
    if version == deployed.version:
        raise InputError(f"--version {version}", "is the base's own", "Give a new one")

    labels_path = opened.samples_folder / labels.FILE_NAME
    classes = {task: entry.labels for task, entry in deployed.manifest.tasks.items()}
    result = trainer.retrain(deployed, labels.with_labels(samples, labels_path, classes), room, seed)
    if result.refusal:
        conclusion = f"Not better than {deployed.version}, so no bundle was written: {result.refusal}."
        out = out or opened.folder / "retrained" / "refused.zip"
    else:
        version = version or _new_version(deployed, result.tasks, room)
        out = out or opened.folder / "retrained" / f"{version}.zip"
        write_bundle(rebuild_bundle(version, deployed, result.tasks, replace=True, room=room), out)
        conclusion = f"Better than {deployed.version}. Wrote version {version}. Next: roomseer push {out}"
    page = out.with_name(f"{out.stem}.report.html")
    write_report(page, "Retraining report", summary.report(result, conclusion, labels_path))

    if as_json:
        written = (
            {"bundle": None, "version": None} if result.refusal else {"bundle": str(out), "version": version}
        )
        print(
            json.dumps({**written, "base": deployed.version, "report": str(page), **summary.as_json(result)})
        )
    else:
        _show(result, labels_path, page)
    if result.refusal:
        raise FailureError(conclusion)
    if not as_json:
        print(conclusion)


def _show(result: "Retraining", labels_path: Path, page: Path) -> None:
    from roomseer_edge.messages import printable
    from roomseer_trainer.retrain import summary

    lines = list(summary.findings(result))
    if doubts := summary.doubts(result):
        lines.append("Most worth labelling:")
        lines += [f"  {d.origin}  {d.likeliest} ({d.probability:.0%}), or {d.runner_up}" for d in doubts]
        lines.append(summary.how_to_label(labels_path))
    print(*map(printable, lines), f"Report: {page}", sep="\n", flush=True)


def _deployed(pushed_folder: Path, samples: Sequence["Sample"], room: str | None) -> "Bundle":
    """The bundle that the newest sample names. Another room's own bundle is not the fleet's."""
    from roomseer_cli.bundles import load_bundle
    from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
    from roomseer_edge.device.clock import iso_time

    pushed = {path: Bundle.read(path) for path in sorted(pushed_folder.glob("*.zip"))}
    suitable = {path: bundle for path, bundle in pushed.items() if bundle.manifest.room in (None, room)}
    foreign = {bundle.version for path, bundle in pushed.items() if path not in suitable}
    remedy = "Name the deployed bundle with --base"
    newest = max(
        (each for each in samples if each.bundle not in foreign), key=lambda each: each.time, default=None
    )
    if newest is None:
        raise InputError(
            pushed_folder, "every sample is from a room with its own bundle", f"{remedy}, or give --room"
        )
    for path, bundle in suitable.items():
        pushed_at = iso_time(datetime.fromtimestamp(path.stat().st_mtime, timezone.utc))
        if pushed_at > newest.time and bundle.version != newest.bundle:
            cause = (
                f"version {bundle.version} was pushed after the newest sample, which names {newest.bundle!r}"
            )
            raise InputError(path, cause, remedy)
    named = [
        bundle
        for bundle in [*suitable.values(), Bundle.read(STARTER_PATH)]
        if bundle.version == newest.bundle
    ]
    if len({bundle.manifest.model_dump_json() for bundle in named}) > 1:
        raise InputError(pushed_folder, f"several bundles have the version {newest.bundle!r}", remedy)
    bundle = named[0] if named else load_bundle(None)
    if bundle.version != newest.bundle:
        raise InputError(
            pushed_folder, f"has no bundle {newest.bundle!r}, which the newest sample names", remedy
        )
    return bundle


def _new_version(base: "Bundle", tasks: Sequence["FittedTask"], room: str | None) -> str:
    digest = hashlib.sha256(f"{base.version} {room}".encode())
    for table in (table for task in tasks for table in task.tables.values()):
        digest.update(table.tobytes())
    return f"{datetime.now(timezone.utc):%Y.%m.%d}-{digest.hexdigest()[:6]}"
