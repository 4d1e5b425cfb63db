"""Which settings a command or a program uses."""

from pathlib import Path
from typing import Any

from roomseer_edge.config.device import INSTALLED_CONFIG, INSTALLED_STATE_DIR, Config
from roomseer_edge.pipeline.rule_checks import read_config


def config_file(named: Path | None) -> Path | None:
    """For commands that look at a device: the file named, else the service's if it is installed."""
    return named or (INSTALLED_CONFIG if INSTALLED_CONFIG.parent.is_dir() else None)


def installed_settings(path: Path | None, **overrides: Any) -> Config:
    config = read_config(path) if path else Config()
    if path and path.resolve() == INSTALLED_CONFIG.resolve():
        config = config.overridden(state_dir=INSTALLED_STATE_DIR)  # as the unit does
    return config.overridden(**overrides)


def device_settings(path: Path | None, state_dir: Path | None = None, **overrides: Any) -> Config:
    """What the device runs with: its file, what has been pushed since, and the command line."""
    config = installed_settings(path, state_dir=state_dir)
    if config.site_key:
        from roomseer_edge.updates.ledger import Ledger

        ledger = Ledger(config.resolved_state_dir())
        pushed = ledger.bundle_path(ledger.entries.bundles[-1].id) if ledger.entries.bundles else None
        config = ledger.config(config).overridden(bundle=pushed)
    return config.overridden(**overrides)
