"""A device of a site, between runs: what it was installed with, and what has been pushed since."""

import fcntl
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.mqtt.publisher import Publisher
from roomseer_edge.pipeline.selection import enabled_tasks, usable_tasks
from roomseer_edge.samples.keeper import Keeper
from roomseer_edge.samples.store import SampleStore
from roomseer_edge.updates import bundles, settings
from roomseer_edge.updates.boots import BootRecord
from roomseer_edge.updates.ledger import Ledger, Outcome
from roomseer_edge.updates.updater import Updater

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Provision:
    """What a site's device runs with: its installed settings and bundle, under what was pushed since."""

    installed: Config
    load_installed_bundle: Callable[[], Bundle]
    ledger: Ledger

    def config(self) -> Config:
        """Nothing that was pushed can keep a device from starting."""
        try:
            self.ledger.config(self.installed).broker_address()
        except InputError as error:
            if self.ledger.entries.settings:
                settings.drop_settings(self.ledger, self.installed, error.args[1])
        return self.ledger.config(self.installed)

    def bundle(self) -> Bundle:
        return bundles.current_bundle(self.ledger, self.load_installed_bundle)

    def updater(self, publisher: Publisher, models: bundles.Models) -> Updater:
        return Updater(self.installed, self.ledger, publisher, models, self.load_installed_bundle)

    def keeper(self, config: Config) -> Keeper | None:
        """When the keeping of samples is turned off, those that were kept go."""
        folder = config.resolved_state_dir() / "samples"
        if config.sample_key is None:
            shutil.rmtree(folder, ignore_errors=True)
            return None
        return Keeper(config, SampleStore(folder, config.sample_key))

    def tasks(self, config: Config, bundle: Bundle) -> set[str]:
        """An update, or the way back from one, may leave a rule without its class. Sensing then goes on."""
        try:
            return enabled_tasks(config, bundle)
        except InputError as error:
            if all(outcome.state == "none" for outcome in self.ledger.entries.outcomes.values()):
                raise
            logger.warning("%s Meanwhile the rest runs.", error)
            return usable_tasks(config, bundle)


@contextmanager
def provisioned(installed: Config, load_installed_bundle: Callable[[], Bundle]) -> Iterator[Provision]:
    """After a crash, the next start takes back whatever was on trial. After a power cut, it does not."""
    with ExitStack() as stack:
        state_dir = installed.resolved_state_dir()
        try:
            state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.callback(os.close, lock := os.open(state_dir, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                state_dir, "is in use by another run", "Stop it, or give another --state-dir"
            ) from None
        except OSError:
            pass  # the outbox says what is wrong with the disk, and sensing goes on
        ledger, boots = Ledger(state_dir), BootRecord(state_dir)
        if ledger.entries.is_running and (reason := boots.blame(ledger.trial_name)):
            if ledger.bundle_trial_s is not None:
                bundles.drop_bundle(ledger, reason)
            if ledger.settings_trial_s is not None:
                settings.drop_settings(ledger, installed, reason)
        if installed.flashed_serial > ledger.outcome(settings.NAME).serial:
            ledger.settle(settings.NAME, Outcome(serial=installed.flashed_serial), settings=[])
        boots.note_start()
        ledger.note(is_running=True)
        try:
            yield Provision(installed, load_installed_bundle, ledger)
        except Exception:
            boots.note_exception()
            raise
        ledger.note(is_running=False)
