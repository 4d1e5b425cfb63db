"""Retrain a site's bundle, and write the result and its report."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from roomseer.descent import chosen_base
from roomseer_cli.retrain.base import comparisons, deployed_bundle
from roomseer_deploy.samples import collected
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import make_private_folder, write_private
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.messages import printable
from roomseer_edge.samples.sample import Sample
from roomseer_export.bundle import rebuild_bundle, zipped
from roomseer_export.fitted import FittedTask
from roomseer_trainer.comparison import Comparison
from roomseer_trainer.retrain import Retraining, labels, retrain, summary
from roomseer_trainer.retrain.page import report_page


@dataclass(frozen=True)
class Request:
    """A retraining whose input has been read and checked."""

    site: Site
    deployed: Bundle
    samples: Sequence[Sample]
    room: str | None
    version: str | None

    @classmethod
    def of(cls, folder: Path, base: Path | None, room: str | None, version: str | None) -> "Request":
        site = Site.open(folder)
        samples = collected(site)
        if not any(room in (None, sample.device) for sample in samples):
            if room:
                site.device_config_path(room)  # raises, with a suggestion
            cause = f"holds no samples from {room}" if room else "holds no samples"
            raise InputError(site.samples_folder, cause, "Run `roomseer collect` first")
        deployed = chosen_base(base, site, room) if base else deployed_bundle(site, room)
        if deployed.manifest.room not in (None, room):
            remedy = f"Give --room {deployed.manifest.room}, or another --base"
            raise InputError(deployed.origin, f"is for {deployed.manifest.room} alone", remedy)
        if version == deployed.version:
            raise InputError(f"--version {version}", "is the base's own", "Give a new one")
        classes = {task: entry.labels for task, entry in deployed.manifest.tasks.items()}
        return cls(site, deployed, labels.with_labels(samples, _labels_path(site), classes), room, version)


@dataclass(frozen=True)
class Outcome:
    """What a retraining found and wrote. Without a `version`, it wrote only the report."""

    request: Request
    result: Retraining
    conclusion: str
    out: Path
    version: str | None = None
    compared: Sequence[Comparison] = ()

    @property
    def page(self) -> Path:
        return self.out.with_name(f"{self.out.stem}.report.html")

    def as_json(self) -> dict[str, Any]:
        written = {"bundle": str(self.out) if self.version else None, "version": self.version}
        losses = {each.old_version: [change.text for change in each.losses] for each in self.compared}
        context = {"base": self.request.deployed.version, "report": str(self.page), "losses_against": losses}
        return written | context | summary.as_json(self.result)

    def lines(self) -> list[str]:
        findings = map(printable, summary.lines(self.result, _labels_path(self.request.site)))
        return [*findings, *(each.described() for each in self.compared), f"Report: {self.page}"]


def carry_out(request: Request, out: Path | None, seed: int) -> Outcome:
    folder = request.site.folder / "retrained"
    make_private_folder(folder)
    result = retrain(request.deployed, request.samples, request.room, seed, folder / "memory")
    outcome = (_refused if result.refusal else _written)(request, result, folder, out)
    page = report_page(result, outcome.conclusion, _labels_path(request.site))
    write_atomically(outcome.page, page.encode(errors="replace"), 0o600)
    return outcome


def _refused(request: Request, result: Retraining, folder: Path, out: Path | None) -> Outcome:
    conclusion = f"Not better than {request.deployed.version}, so no bundle was written: {result.refusal}."
    if out and out.exists():
        conclusion += f" {out} is from before, and is unchanged: do not push it as this run's result."
    return Outcome(request, result, conclusion, out or folder / "refused.zip")


def _written(request: Request, result: Retraining, folder: Path, out: Path | None) -> Outcome:
    deployed, room = request.deployed, request.room
    version = request.version or _new_version(deployed, result.tasks, room)
    out = out or folder / f"{version}.zip"
    for name, content in result.memories.items():
        write_private(folder / "memory" / name, content)
    bundle = rebuild_bundle(version, deployed, result.tasks, replace=True, room=room)
    write_atomically(out, zipped(bundle), 0o600)
    compared = comparisons(request.site, deployed, bundle)
    worse = ", ".join(each.old_version for each in compared if each.losses)
    caveat = f" on these samples, but rooms that run {worse} would lose something" if worse else ""
    conclusion = f"Better than {deployed.version}{caveat}. Wrote version {version}. Next: roomseer push {out}"
    return Outcome(request, result, conclusion, out, version, compared)


def _new_version(base: Bundle, tasks: Sequence[FittedTask], room: str | None) -> str:
    digest = hashlib.sha256(f"{base.version} {room}".encode())
    for table in (table for task in tasks for table in task.tables.values()):
        digest.update(table.tobytes())
    return f"{datetime.now(timezone.utc):%Y.%m.%d}-{digest.hexdigest()[:6]}"


def _labels_path(site: Site) -> Path:
    return site.samples_folder / labels.FILE_NAME
