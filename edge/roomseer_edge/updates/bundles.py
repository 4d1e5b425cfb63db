"""A pushed bundle: download, trial, switch, probation, and the way back."""

import logging
import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from roomseer_edge.bundle.manifest import FORMAT_VERSION
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Chunk
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import sync_folder
from roomseer_edge.core.messages import Payload
from roomseer_edge.updates.chunks import Download, Fetcher
from roomseer_edge.updates.instructions import (
    MAX_BUNDLE_BYTES,
    BundleInstruction,
    Parcel,
    RefusedError,
)
from roomseer_edge.updates.ledger import KEPT_BUNDLES, KeptBundle, Ledger, Outcome, State
from roomseer_edge.updates.probation import Performance, Work
from roomseer_edge.updates.storms import Host, StormWatch
from roomseer_edge.updates.verification import TOO_NEW

logger = logging.getLogger(__name__)

NAME = BundleInstruction.topic_name
SPARE_DISK_BYTES = 20_000_000
"""Left for the outbox."""


class RunningTest(Protocol):
    """A self-test of a new bundle that is under way."""

    def has_passed(self) -> bool:
        """False while it goes on. Raises RefusedError if the bundle fails."""

    def close(self) -> None: ...


class Models(Host, Protocol):
    """What an update needs of the running device: to test a bundle, and to change to it."""

    @property
    def bundle(self) -> Bundle: ...

    def start_self_test(self, path: Path) -> RunningTest: ...

    def prepare(self, bundle: Bundle) -> None:
        """Loads it, and raises InputError unless the device's tasks and rules work with it."""

    def switch_to(self, bundle: Bundle) -> None: ...


def current_bundle(ledger: Ledger, load_installed: Callable[[], Bundle]) -> Bundle:
    """The newest bundle that loads. Nothing that was pushed can keep a device from starting."""
    while kept := ledger.entries.bundles:
        try:
            bundle = Bundle.read(ledger.bundle_path(kept[-1].id))
            bundle.self_test()
        except InputError as error:
            drop_bundle(ledger, f"it no longer loads ({error.args[1]})")
        else:
            return bundle
    return load_installed()


def drop_bundle(ledger: Ledger, reason: str) -> None:
    *earlier, dropped = ledger.entries.bundles
    ledger.end_trial(NAME, f"{dropped.version}: {reason}", bundles=earlier)


class BundleUpdates:
    """Downloads and tests a pushed bundle, switches to it, and goes back if it fails its probation."""

    def __init__(
        self, ledger: Ledger, fetcher: Fetcher, models: Models, load_installed: Callable[[], Bundle]
    ) -> None:
        self._ledger, self._fetcher, self._models = ledger, fetcher, models
        self._load_installed = load_installed
        self._incoming: tuple[BundleInstruction, Parcel] | None = None
        self._download: Download | None = None
        self._self_test: RunningTest | None = None
        self._performance = Performance()
        self._storms = StormWatch(models, self._load_previous)

    @property
    def progress(self) -> Payload:
        if self._download:
            return {"percent": self._download.percent}
        return {"state": "testing"} if self._self_test else {}

    @property
    def probation_left_s(self) -> int | None:
        """Of sensing. In whole minutes, since every change is news that is reported at once."""
        if (trial_s := self._ledger.bundle_trial_s) is None:
            return None
        return 60 * math.ceil((trial_s - self._performance.sensed_s) / 60)

    def obey(self, instruction: BundleInstruction) -> None:
        self.close()
        parcel, kept = instruction.parcel, self._ledger.entries.bundles
        ids = [each.id for each in kept]
        if parcel is None or parcel.id in ids:
            self._return_to(kept[: ids.index(parcel.id) + 1] if parcel else [], instruction.serial)
        else:
            self._ledger.record(NAME, Outcome(serial=instruction.serial, state="downloading"))
            self._ledger.sweep(spared=parcel.id)
            self._check(parcel, instruction.device)
            self._download = Download(instruction.site, parcel, self._partial(parcel), self._fetcher)
            self._incoming = instruction, parcel

    def advance(self) -> None:
        self._storms.tend()
        if self._incoming is None:
            return
        instruction, parcel = self._incoming
        if self._download and self._download.advance():
            self._download, self._self_test = None, self._models.start_self_test(self._partial(parcel))
        if self._self_test and self._self_test.has_passed():
            self._adopt(instruction, parcel)
            self.close()

    def compare(self, chunk: Chunk) -> None:
        """Call it with each chunk that the pipeline has just taken. The previous bundle may run on it."""
        if self._ledger.bundle_trial_s is not None:
            self._storms.follow(chunk)

    def note(self, work: Work) -> None:
        self._performance.note(work)
        if (trial_s := self._ledger.bundle_trial_s) is None:
            return
        *earlier, running = self._ledger.entries.bundles
        if reason := self._storms.storm or self._performance.regression_from(running.before):
            drop_bundle(self._ledger, reason)
            self._switch(current_bundle(self._ledger, self._load_installed))
        elif self._performance.sensed_s >= trial_s:
            self._ledger.end_trial(NAME, bundles=[*earlier, running.model_copy(update={"trial_s": None})])
            self._storms = StormWatch(self._models, self._load_previous)  # lets the previous bundle go

    def close(self) -> None:
        if self._self_test:
            self._self_test.close()
        self._incoming = self._download = self._self_test = None

    def _check(self, parcel: Parcel, device: str) -> None:
        if parcel.size_bytes > MAX_BUNDLE_BYTES:
            raise RefusedError(f"the bundle is oversized, at more than {MAX_BUNDLE_BYTES // 10**6} MB")
        if parcel.format_version > FORMAT_VERSION:
            raise RefusedError(TOO_NEW)
        if parcel.room not in (None, device):
            raise RefusedError(f"the bundle is adapted to another room, {parcel.room}")
        if shutil.disk_usage(self._ledger.folder).free < parcel.size_bytes + SPARE_DISK_BYTES:
            raise RefusedError("the disk has no room for the bundle")

    def _adopt(self, instruction: BundleInstruction, parcel: Parcel) -> None:
        path = self._ledger.bundle_path(parcel.id)
        with self._partial(parcel).open("rb") as file:
            os.fsync(file.fileno())
        self._partial(parcel).replace(path)
        sync_folder(path.parent)
        bundle = Bundle.read(path)
        self._models.prepare(bundle)
        new = KeptBundle(
            id=parcel.id,
            version=bundle.version,
            serial=parcel.serial,
            trial_s=instruction.probation_s,
            before=self._performance.baseline,
        )
        bundles = [*self._ledger.entries.bundles, new][-KEPT_BUNDLES:]
        self._ledger.record(NAME, Outcome(serial=instruction.serial, state="probation"), bundles=bundles)
        self._switch(bundle)

    def _return_to(self, kept: list[KeptBundle], serial: int) -> None:
        is_change = kept != self._ledger.entries.bundles
        state: State = "probation" if kept and kept[-1].trial_s is not None else "active"
        self._ledger.settle(NAME, Outcome(serial=serial, state=state), bundles=kept)
        if is_change:
            self._switch(current_bundle(self._ledger, self._load_installed))

    def _switch(self, bundle: Bundle) -> None:
        self._models.switch_to(bundle)
        self._performance = Performance()
        self._storms = StormWatch(self._models, self._load_previous)
        self._ledger.sweep(spared=self._incoming[1].id if self._incoming else "")
        logger.info("Bundle %s is running.", bundle.version)

    def _load_previous(self) -> Bundle:
        earlier = self._ledger.entries.bundles[:-1]
        return Bundle.read(self._ledger.bundle_path(earlier[-1].id)) if earlier else self._load_installed()

    def _partial(self, parcel: Parcel) -> Path:
        return self._ledger.folder / f"{parcel.id}.part"
