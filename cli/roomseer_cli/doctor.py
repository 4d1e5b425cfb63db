"""The command `roomseer doctor`."""

import json
from dataclasses import asdict

import typer

from roomseer_cli.options import (
    BrokerOption,
    BundleOption,
    InstalledConfigOption,
    JsonOption,
    SourceArgument,
    StateDirOption,
)


def doctor(
    source: SourceArgument = None,
    config: InstalledConfigOption = None,
    bundle: BundleOption = None,
    broker: BrokerOption = None,
    state_dir: StateDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the sensors, clock, broker, permissions, swap, bundle, which way is up and the frame rate.

    It exits 1 if a check fails. Example: sudo -u roomseer roomseer doctor
    """
    from roomseer.bundles import load_bundle
    from roomseer.settings import config_file, device_settings
    from roomseer_edge.device.checkup import Checkup

    settings = device_settings(
        config_file(config), source=source, bundle=bundle, broker=broker, state_dir=state_dir
    )
    findings = []
    for finding in Checkup(settings, lambda: load_bundle(settings.bundle)).findings():
        findings.append(finding)
        if not as_json:
            print(f"{finding.verdict:8}{finding.check:13}{finding.detail}", flush=True)
            if finding.remedy:
                print(f"{'':21}{finding.remedy}.", flush=True)
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings]))
    if any(finding.verdict == "failed" for finding in findings):
        raise typer.Exit(1)
