"""Pushed settings. They stay only if the device reaches the site's broker with them."""

import math
import time
from collections.abc import Callable, Collection
from typing import Any, Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.messages import SET, topic_prefix
from roomseer_edge.pipeline.selection import enabled_tasks
from roomseer_edge.sources.opening import open_source
from roomseer_edge.updates import network
from roomseer_edge.updates.chunks import Fetcher
from roomseer_edge.updates.instructions import RefusedError, SettingsInstruction
from roomseer_edge.updates.ledger import KeptSettings, Ledger, Outcome
from roomseer_edge.updates.privacy import with_protections
from roomseer_edge.updates.sealing import PackedSettings, pushable_fields

NAME = SettingsInstruction.topic_name
NETWORK_SETTLES_S = 10.0
"""Until then, a message may still travel over the network from before."""
ASK_EVERY_S = 2.0


class Broker(Fetcher, Protocol):
    """What an update needs of the device's connection to its broker."""

    proven_s: float
    """When the last message that the broker took was sent, in monotonic time."""

    @property
    def fault(self) -> str | None: ...


def drop_settings(ledger: Ledger, installed: Config, reason: str) -> None:
    """Back to the settings before, with every privacy mask and pause of both."""
    earlier = ledger.entries.settings[:-1]
    fields = pushable_fields(ledger.merged(installed, earlier))
    ledger.end_trial(NAME, reason, settings=[_protected(ledger, installed, fields)])


def _protected(
    ledger: Ledger, installed: Config, fields: dict[str, Any], lifted: Collection[str] = ()
) -> KeptSettings:
    new = KeptSettings(fields=fields, installed_fields=pushable_fields(installed))
    hidden = with_protections(ledger.merged(installed, [new]), ledger.config(installed), lifted)
    return new.model_copy(update={"fields": fields | hidden})


class SettingsUpdates:
    """Puts pushed settings on trial, and goes back to the earlier ones if the broker is not reached in time.

    `is_genuine` says whether a message on `set/settings` is the site's own, for this device.
    """

    def __init__(
        self, ledger: Ledger, installed: Config, broker: Broker, is_genuine: Callable[[bytes], bool]
    ) -> None:
        self._ledger, self._installed, self._broker = ledger, installed, broker
        self._is_genuine = is_genuine
        self._network = network.NetworkHelper(ledger.folder.parent)
        self._began_s, self._ask_at_s = time.monotonic(), math.inf
        self._is_requested = False
        self._heard_s = math.inf

    @property
    def awaits_proof(self) -> bool:
        """It has heard from the site, and some message must now get through the other way."""
        return self._ledger.settings_trial_s is not None and self._heard_s < math.inf

    def obey(self, instruction: SettingsInstruction, bundle: Bundle) -> None:
        fields = pushable_fields(self._installed)
        if instruction.sealed is not None:
            packed = PackedSettings.unsealed(instruction.sealed, self._installed)
            fields = packed.fields | {key: self._ledger.keep_file(text) for key, text in packed.files.items()}
        new = _protected(self._ledger, self._installed, fields, instruction.lifted)
        self._check(self._ledger.merged(self._installed, [new]), bundle)
        proven = [kept for kept in self._ledger.entries.settings if kept.trial_s is None][-1:]
        on_trial = new.model_copy(update={"trial_s": instruction.patience_s})
        self._ledger.record(
            NAME, Outcome(serial=instruction.serial, state="connecting"), settings=[*proven, on_trial]
        )

    def advance(self) -> bool:
        """True when the device must start again with the settings from before."""
        if not self._is_requested:
            self._is_requested = True
            self._network.request(self._ledger.config(self._installed), self._installed)
        if (patience_s := self._ledger.settings_trial_s) is None:
            return False
        try:
            self._seek_proof()
            if self._broker.proven_s > self._heard_s:
                proven = self._ledger.entries.settings[-1].model_copy(update={"trial_s": None})
                self._ledger.end_trial(NAME, settings=[proven])
            elif time.monotonic() > self._began_s + patience_s:
                raise RefusedError(f"the broker was not reached within {patience_s:g} s ({self._obstacle})")
        except RefusedError as refusal:
            drop_settings(self._ledger, self._installed, str(refusal))
            return True
        return False

    @property
    def _obstacle(self) -> str:
        if self._broker.fault:
            return self._broker.fault.partition(". ")[0]
        return (
            "the network was not changed"
            if self._ask_at_s == math.inf
            else "the site does not use that broker"
        )

    def _seek_proof(self) -> None:
        """Any broker may take a login. Only the site's own holds the signed instruction."""
        now_s = time.monotonic()
        if self._ask_at_s == math.inf and self._network.is_applied():
            before = self._ledger.merged(self._installed, self._ledger.entries.settings[:-1])
            self._ask_at_s = now_s + NETWORK_SETTLES_S * self._is_other_network(before)
        if now_s >= self._ask_at_s and self._heard_s == math.inf and self._broker.is_up:
            self._ask_at_s = now_s + ASK_EVERY_S
            prefix = topic_prefix(self._installed.site, self._installed.device)
            self._broker.fetch(f"{prefix}{SET}/{NAME}", self._hear)

    def _hear(self, payload: bytes) -> None:
        if self._is_genuine(payload):
            self._heard_s = time.monotonic()

    def _is_other_network(self, config: Config) -> bool:
        return network.network_of(config) != network.network_of(self._ledger.config(self._installed))

    def _check(self, config: Config, bundle: Bundle) -> None:
        enabled_tasks(config, bundle)
        open_source(config.source, config.microphone)
        if config.broker_address() is None:
            raise RefusedError("the settings name no broker, so nothing could reach the device again")
        if self._is_other_network(config) and not network.HELPER_FOLDER.is_dir():
            raise RefusedError(
                "the network cannot be changed here; only `roomseer flash` installs its helper"
            )
