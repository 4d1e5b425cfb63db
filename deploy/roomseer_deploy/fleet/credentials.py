"""Hand devices their renewed certificates, and the newest signing key."""

from collections.abc import Sequence

from roomseer_deploy.fleet.rollout import Rollout
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.fleet.terminal import terminal_display
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.files import read_text
from roomseer_edge.updates.instructions import CredentialsInstruction


def push_credentials(site: Site, names: Sequence[str] | None) -> None:
    with surveyed(site) as fleet, terminal_display() as display:
        devices, serial = fleet.chosen(names), fleet.next_serial(CredentialsInstruction.topic_name)
        instructions = [
            CredentialsInstruction(
                site=site.name, device=device.name, serial=serial, certificate=_certificate(site, device.name)
            )
            for device in devices
        ]
        Rollout(fleet, instructions, display).run()


def _certificate(site: Site, name: str) -> str | None:
    is_ours = name in site.device_names and not site.settings.existing_broker
    path = site.device_config(name).certificate_file if is_ours else None
    return read_text(path) if path else None
