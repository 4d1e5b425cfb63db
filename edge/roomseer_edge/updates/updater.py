"""The update client of a running device."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Command, Payload
from roomseer_edge.updates import bundles, certificates, settings
from roomseer_edge.updates.bundles import BundleUpdates, Models
from roomseer_edge.updates.instructions import (
    KINDS,
    BundleInstruction,
    CredentialsInstruction,
    Instruction,
    RefusedError,
    SettingsInstruction,
    digest,
)
from roomseer_edge.updates.ledger import Ledger, Outcome
from roomseer_edge.updates.privacy import protections
from roomseer_edge.updates.settings import Broker, SettingsUpdates
from roomseer_edge.updates.verification import verified

logger = logging.getLogger(__name__)


class Updater:
    """Verifies the instructions that a device receives, carries them out, and reports where each stands."""

    def __init__(
        self,
        installed: Config,
        ledger: Ledger,
        broker: Broker,
        models: Models,
        load_installed: Callable[[], Bundle],
    ) -> None:
        self._installed, self._ledger, self._models = installed, ledger, models
        self._config = ledger.config(installed)
        self.bundles = BundleUpdates(self._ledger, broker, models, load_installed)
        self.settings = SettingsUpdates(self._ledger, self._installed, broker, self._is_genuine_settings)
        self.wants_restart = False
        """The settings, the credentials or the sensors that are needed have changed."""
        self._refused: Payload | None = None
        expiry = certificates.expiry(self._config)
        self._constant = {
            "protections": protections(self._config),
            "certificate_expires": expiry.date().isoformat() if expiry else None,
        }

    def obey(self, command: Command) -> Payload | None:
        """The reply. The instruction in force gets none when the broker replays it."""
        message_id = digest(command.payload)
        try:
            instruction = self._verified(command)
            last = self._ledger.outcome(command.name)
            if command.name == settings.NAME and instruction.serial < self._installed.flashed_serial:
                return None
            if instruction.serial < last.serial:
                raise RefusedError("it is a replay of an older instruction")
        except RefusedError as refusal:
            logger.warning("An instruction on set/%s was refused: %s.", command.name, refusal)
            self._refused = {"id": message_id, "name": command.name, "reason": str(refusal)}
            return {"id": message_id, "ok": False, "error": str(refusal)}
        if self._refused and self._refused["name"] == command.name:
            self._refused = None
        was_cut_short = last.state == "downloading" and not self.bundles.progress
        if instruction.serial > last.serial or was_cut_short:
            with self._failures_recorded(command.name, instruction.serial):
                self._carry_out(instruction)
        elif command.is_replay:
            return None
        outcome = self._ledger.outcome(command.name)
        return {"id": message_id, "ok": not outcome.reason} | (
            {"error": outcome.reason} if outcome.reason else {}
        )

    def advance(self) -> None:
        with self._failures_recorded(bundles.NAME):
            self.bundles.advance()
        if not self.wants_restart:  # until then, the connection is that of the old settings
            with self._failures_recorded(settings.NAME):
                self.wants_restart = self.settings.advance()

    def report(self) -> Payload:
        outcomes = {name: vars(self._ledger.outcome(name)).copy() for name in KINDS}
        outcomes[bundles.NAME] |= self.bundles.progress
        return {
            **outcomes,
            "probation_left_s": self.bundles.probation_left_s,
            "refused": self._refused,
            "kept": [
                {"id": kept.id, "version": kept.version, "serial": kept.serial}
                for kept in self._ledger.entries.bundles
            ],
            "key": self._trusted_key,
            **self._constant,
        }

    @property
    def _trusted_key(self) -> str:
        """A device that is installed anew trusts the key that it is given."""
        entries, installed_key = self._ledger.entries, self._installed.site_key
        return str(entries.trusted_key if entries.installed_key == installed_key else installed_key)

    def _verified(self, command: Command) -> Instruction:
        instruction, key = verified(
            command.name, command.payload, self._trusted_key, self._installed.site, self._installed.device
        )
        if key != self._trusted_key:
            self._ledger.note(installed_key=self._installed.site_key, trusted_key=key)
        return instruction

    def _is_genuine_settings(self, payload: bytes) -> bool:
        with suppress(RefusedError):
            serial = self._verified(Command(settings.NAME, payload)).serial
            return serial >= self._ledger.outcome(settings.NAME).serial
        return False

    def _carry_out(self, instruction: Instruction) -> None:
        if isinstance(instruction, BundleInstruction):
            self.bundles.obey(instruction)
        elif isinstance(instruction, SettingsInstruction):
            self.settings.obey(instruction, self._models.bundle)
            self.wants_restart = True
        elif isinstance(instruction, CredentialsInstruction):
            pem, changes = instruction.certificate, {}
            if pem and certificates.is_renewal(pem, self._config):
                changes["certificate"] = self._ledger.keep_file(pem)
            self._ledger.record(
                instruction.name, Outcome(serial=instruction.serial, state="active"), **changes
            )
            self.wants_restart |= bool(changes)

    @contextmanager
    def _failures_recorded(self, name: str, serial: int | None = None) -> Iterator[None]:
        try:
            yield
        except (RefusedError, InputError, OSError) as error:
            logger.warning("The pushed %s failed, and the device carries on as it was: %s", name, error)
            serial = serial or self._ledger.outcome(name).serial
            outcome = Outcome(serial=serial, state="failed", reason=str(error).rstrip("."))
            self._ledger.settle(name, outcome)
            if name == bundles.NAME:
                self.bundles.close()
                self._ledger.sweep()
