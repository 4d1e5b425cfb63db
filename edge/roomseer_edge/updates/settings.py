"""Pushed settings hold only if the device reaches its broker with them."""

import math
import time
from typing import Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config import Config
from roomseer_edge.settings.tasks import enabled_tasks
from roomseer_edge.sources.opening import open_source
from roomseer_edge.updates import network
from roomseer_edge.updates.instructions import RefusedError, SettingsInstruction
from roomseer_edge.updates.ledger import KEPT, KeptSettings, Ledger, Outcome
from roomseer_edge.updates.privacy import protections, with_protections
from roomseer_edge.updates.sealing import PackedSettings, pushable_fields

NAME = SettingsInstruction.topic_name


class Uplink(Protocol):
    @property
    def proven_s(self) -> float: ...

    @property
    def fault(self) -> str | None: ...


def drop_settings(ledger: Ledger, installed: Config, reason: str) -> None:
    earlier = ledger.entries.settings[:-1]
    kept = [*earlier[:-1], _previous(ledger, installed)] if _hides_more(ledger, installed) else earlier
    ledger.end_trial(NAME, reason, settings=kept)


def _hides_more(ledger: Ledger, installed: Config) -> bool:
    before = ledger.merged(installed, ledger.entries.settings[:-1])
    return not protections(ledger.config(installed)).keys() <= protections(before).keys()


def _previous(ledger: Ledger, installed: Config) -> KeptSettings:
    """The settings before the current ones, with every privacy mask and pause of both."""
    earlier, own = ledger.entries.settings[:-1], pushable_fields(installed)
    previous = earlier[-1] if earlier else KeptSettings(serial=0, fields=own, installed_fields=own)
    hidden = with_protections(ledger.merged(installed, earlier), of=ledger.config(installed))
    return previous.model_copy(update={"fields": previous.fields | hidden})


class SettingsUpdates:
    """Its methods return True when the device must start again with other settings."""

    def __init__(self, ledger: Ledger, installed: Config, uplink: Uplink) -> None:
        self._ledger, self._installed, self._uplink = ledger, installed, uplink
        self._network = network.Network(ledger.folder.parent)
        self._began_s, self._applied_s = time.monotonic(), math.inf
        self._is_requested = False

    @property
    def awaits_proof(self) -> bool:
        """Some message must now get through."""
        return NAME in self._ledger.entries.trials_s and self._applied_s < math.inf

    def obey(self, instruction: SettingsInstruction, bundle: Bundle) -> bool:
        kept, own = self._ledger.entries.settings, pushable_fields(self._installed)
        if instruction.sealed is not None:
            packed = PackedSettings.unsealed(instruction.sealed, self._installed)
            fields = packed.fields | {key: self._ledger.keep_file(text) for key, text in packed.files.items()}
            new = KeptSettings(serial=instruction.serial, fields=fields, installed_fields=own)
        elif kept and kept[-1].serial == instruction.undo_serial:
            new = _previous(self._ledger, self._installed).model_copy(update={"serial": instruction.serial})
        else:
            self._ledger.record(NAME, Outcome(serial=instruction.serial, state="active"))
            return False
        self._check(self._ledger.merged(self._installed, [new]), bundle)
        outcome = Outcome(serial=instruction.serial, state="connecting")
        trials_s = self._ledger.trials_with(NAME, instruction.patience_s)
        self._ledger.record(NAME, outcome, settings=[*kept, new][-KEPT:], trials_s=trials_s)
        return True

    def advance(self) -> bool:
        patience_s = self._ledger.entries.trials_s.get(NAME)
        if not self._is_requested:
            self._is_requested = True
            self._network.request(self._ledger.config(self._installed), self._installed)
        if patience_s is None:
            return False
        try:
            if self._applied_s == math.inf and self._network.is_applied():
                self._applied_s = time.monotonic()
            if self._uplink.proven_s > self._applied_s:
                self._ledger.end_trial(NAME)
            elif time.monotonic() > self._began_s + patience_s:
                cause = (self._uplink.fault or "the network was not changed").partition(". ")[0]
                raise RefusedError(f"the broker was not reached within {patience_s:g} s ({cause})")
        except RefusedError as refusal:
            drop_settings(self._ledger, self._installed, str(refusal))
            return True
        return False

    def _check(self, config: Config, bundle: Bundle) -> None:
        enabled_tasks(config, bundle)
        open_source(config.source, config.microphone)
        if config.broker_address() is None:
            raise RefusedError("the settings name no broker, so nothing could reach the device again")
        is_new_network = network.network_of(config) != network.network_of(
            self._ledger.config(self._installed)
        )
        if is_new_network and not network.HELPER_FOLDER.is_dir():
            raise RefusedError(
                "the network cannot be changed here; only `roomseer flash` installs the helper for it"
            )
