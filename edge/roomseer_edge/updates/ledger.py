"""The record of what has been pushed to a device.

One file, `ledger.json`, says what is in force. It is replaced in one step, after all that it names is on the
disk, so a kill at any moment leaves either the old state or the new.
"""

import json
import logging
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.updates.certificates import with_certificate
from roomseer_edge.updates.instructions import BundleInstruction, SettingsInstruction, digest
from roomseer_edge.updates.probation import Baseline
from roomseer_edge.updates.sealing import NEVER_PUSHED, pushable_fields

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
KEPT_BUNDLES = 4
"""A rollback past them reaches the installed one."""

State = Literal["none", "downloading", "connecting", "probation", "active", "failed", "reverted"]


class Outcome(Table):
    """How far the newest instruction of one kind has got, and why it failed if it did."""

    serial: int = 0
    state: State = "none"
    reason: str = ""


class KeptBundle(Table):
    """A pushed bundle that the device keeps on its disk."""

    id: str = Field(pattern="^[0-9a-f]{32}$")
    version: str
    serial: int
    trial_s: float | None = None
    """Of probation, until it has passed. Meanwhile a crash counts against it."""
    before: Baseline = Baseline()


class KeptSettings(Table):
    """One set of pushed settings."""

    fields: dict[str, Any]
    installed_fields: dict[str, Any]
    """The device's own file at the time, by which a later edit to that file is told."""
    trial_s: float | None = None
    """For reaching the broker, until it has done so."""


class Entries(Table):
    """The contents of `ledger.json`."""

    version: Literal[1] = 1
    installed_key: str | None = None
    trusted_key: str | None = None
    """Reached from `installed_key` by successions."""
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    bundles: list[KeptBundle] = Field(default_factory=list)
    """The last one runs."""
    settings: list[KeptSettings] = Field(default_factory=list)
    certificate: str | None = None
    """The file that holds a renewed one."""
    is_running: bool = False


class Ledger:
    """Reads and saves a device's `updates/` folder, and applies pushed settings to its installed config."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir.absolute() / "updates"
        self._path = self.folder / "ledger.json"
        self.entries = self._read()

    def outcome(self, name: str) -> Outcome:
        return self.entries.outcomes.get(name, Outcome())

    @property
    def bundle_trial_s(self) -> float | None:
        return self.entries.bundles[-1].trial_s if self.entries.bundles else None

    @property
    def settings_trial_s(self) -> float | None:
        return self.entries.settings[-1].trial_s if self.entries.settings else None

    @property
    def trial_name(self) -> str:
        """It changes with every push of a bundle or of settings, and when a bundle is taken back."""
        serials = (
            str(self.outcome(kind.topic_name).serial) for kind in (BundleInstruction, SettingsInstruction)
        )
        return " ".join([*serials, *(kept.id for kept in self.entries.bundles[-1:])])

    def save(self, **changes: Any) -> None:
        """If the disk refuses, this raises and nothing has changed."""
        entries = self.entries.model_copy(update=changes)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self._path, entries.model_dump_json(indent=1).encode(), mode=0o600)
        self.entries = entries

    def record(self, name: str, outcome: Outcome, **changes: Any) -> None:
        """Save an outcome that puts an update into force. If the disk refuses, this raises."""
        self.save(outcomes=self.entries.outcomes | {name: outcome}, **changes)

    def settle(self, name: str, outcome: Outcome, **changes: Any) -> None:
        """Note an outcome that must hold even on a full disk, such as a rollback."""
        self.note(outcomes=self.entries.outcomes | {name: outcome}, **changes)

    def end_trial(self, name: str, failure: str = "", **changes: Any) -> None:
        outcome = self.outcome(name)
        if failure:
            logger.warning("The pushed %s failed, and the device goes back: %s.", name, failure)
        if outcome.state in ("probation", "connecting") or (failure and outcome.state == "active"):
            outcome = Outcome(
                serial=outcome.serial, state="reverted" if failure else "active", reason=failure
            )
        self.settle(name, outcome, **changes)  # any other outcome is that of a newer instruction

    def note(self, **changes: Any) -> None:
        try:
            self.save(**changes)
        except (InputError, OSError) as error:
            logger.warning("%s", error)
            self.entries = self.entries.model_copy(update=changes)

    def keep_file(self, text: str) -> str:
        """Returns its name in the folder."""
        name = f"{digest(text.encode())}.file"
        write_atomically(self.folder / name, text.encode(), mode=0o600)
        return name

    def bundle_path(self, bundle_id: str) -> Path:
        return self.folder / f"{bundle_id}.zip"

    def sweep(self, spared: str = "") -> None:
        """Remove what the saved ledger does not name, except files that begin with `spared`."""
        named = self._path.read_text() + spared if self._path.exists() else spared
        for path in self.folder.glob("*"):
            if path != self._path and (path.name.partition(".")[0] or path.name) not in named:
                path.unlink(missing_ok=True)

    def config(self, installed: Config) -> Config:
        """What the device runs with."""
        config = self.merged(installed, self.entries.settings)
        return (
            with_certificate(config, self.folder / self.entries.certificate)
            if self.entries.certificate
            else config
        )

    def merged(self, installed: Config, settings: list[KeptSettings]) -> Config:
        """The newest pushed settings. A key that was edited on the device since then keeps that edit."""
        if not settings:
            return installed
        pushed = dict(settings[-1].fields)
        pushed |= {key: self.folder / name for key, name in pushed.items() if name and key.endswith("_file")}
        own = installed.model_dump(exclude_unset=True, include=NEVER_PUSHED)
        edited = _with_edits(pushed, settings[-1].installed_fields, pushable_fields(installed))
        try:
            return Config.checked(edited | own, "settings")
        except InputError as error:
            logger.warning(
                "The device's own edits clash with the pushed %s Only its masks and pauses count.", error
            )
            hiding = {key: edited[key] for key in ("privacy_masks", "pause_hours") if key in edited}
            return Config.checked(pushed | hiding | own, "pushed settings")

    def _read(self) -> Entries:
        try:
            fields = json.loads(self._path.read_bytes())
            if fields["version"] > FORMAT_VERSION:
                raise InputError(self._path, "was written by a newer roomseer", "Upgrade, or delete it")
            return Entries.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError):
            return Entries()
        except OSError as error:
            raise InputError(
                self._path, f"cannot be read ({error.strerror})", "Run this with sudo"
            ) from error
        except (ValueError, LookupError, TypeError):
            logger.warning(
                "%s is damaged. The device starts as installed, and catches up from the broker.", self._path
            )
            return Entries()


def _with_edits(pushed: dict[str, Any], before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Zones and masks count one by one."""
    merged = dict(pushed)
    for key in before.keys() | now.keys():
        if isinstance(before.get(key, now.get(key)), dict):
            merged[key] = _with_edits(pushed.get(key, {}), before.get(key, {}), now.get(key, {}))
        elif key not in now:
            merged.pop(key, None)
        elif before.get(key) != now[key]:
            merged[key] = now[key]
    return merged
