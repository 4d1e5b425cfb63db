"""Install a device: take its kit to the root partition, then work through it until every step is done."""

import json
import logging
import shutil
from pathlib import Path

from roomseer_deploy.installer import access, board, kit, network, packages, proof, releases, trial
from roomseer_deploy.installer.board import BOOT
from roomseer_deploy.installer.system import StepError, flush, path, put, remove, run

logger = logging.getLogger(__name__)

UNIT = "roomseer-setup.service"
FIRST_RUN_ARGUMENTS = ("systemd.run=", "systemd.run_success_action=", "systemd.unit=")
_HOME = "/var/lib/roomseer-setup"
_KIT = f"{_HOME}/kit"
_IDENTITY = f"{_HOME}/identity"


def take_card() -> None:
    """Move the kit off the boot partition, on a card's first boot. A unit then carries on across boots."""
    card = path(BOOT) / kit.CARD_FOLDER
    if (card / kit.MANIFEST).exists():
        take(card)
    words = board.kernel_arguments()
    board.set_kernel_arguments([word for word in words if not word.startswith(FIRST_RUN_ARGUMENTS)])
    if card.exists():
        kit.destroy(card)
        logger.info("The secrets are off the boot partition.")


def take(source: Path) -> None:
    manifest = kit.read_manifest(source)
    identity = path(_IDENTITY)
    if identity.exists() and identity.read_text() != manifest.identity:
        raise StepError(
            f"This machine is {identity.read_text()}. To give it to another room, stop roomseer.service "
            f"and remove /var/lib/roomseer and {_IDENTITY}."
        )
    logger.info("Installing %s with roomseer %s.", manifest.identity, manifest.release)
    path(_HOME).mkdir(mode=0o700, parents=True, exist_ok=True)
    kit.destroy(path(_KIT))
    for name in manifest.sha256:  # and no other: macOS leaves a ._NAME beside each file on a card
        (path(_KIT) / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, path(_KIT) / name)
    put(path(_HOME) / kit.INSTALLER, (source / kit.INSTALLER).read_bytes())
    put(path("/etc/systemd/system") / UNIT, (source / kit.UNITS / UNIT).read_bytes())
    put(identity, manifest.identity.encode())
    run("systemctl", "enable", "--no-reload", UNIT)
    flush(path(_HOME))
    put(path(_KIT) / kit.MANIFEST, (source / kit.MANIFEST).read_bytes())


def finish() -> None:
    if (path(BOOT) / kit.CARD_FOLDER).exists():
        take_card()
    if (path(_KIT) / kit.MANIFEST).exists():
        _install(path(_KIT))
    kit.destroy(path(_KIT))
    packages.install_missing()
    run("systemctl", "restart", "roomseer.service")
    proof.prove()
    run("systemctl", "disable", UNIT)
    logger.info("Done: roomseer is running.")


def _install(source: Path) -> None:
    manifest = kit.read_manifest(source)
    packages.advance_clock(manifest.made_at_s)
    access.admit(manifest.admin_key)
    if manifest.host_name:
        access.dismiss_wizard()
        access.set_host_name(manifest.host_name)
        access.start_key_only_ssh(source / kit.HOST_KEY)
    if manifest.time_zone:
        access.set_time_zone(manifest.time_zone)
    board.adjust()
    settings = network.NetworkSettings.from_json(json.loads((source / kit.NETWORK).read_bytes()))
    network.apply(settings, keep_connection=not manifest.host_name)
    logger.info("The network and SSH are set up. Unpacking the software.")
    trial.revert()
    release = releases.unpack(source, manifest.release)
    releases.make_current(release)
    _install_settings(source / kit.SETTINGS)
    # Without apt's packages it has no sensors yet, but it can say so to the broker.
    run("systemctl", "start", "roomseer-network.path", "roomseer-network.service")
    run("systemctl", "restart", "--no-block", "roomseer.service")
    releases.remove_all_but_current()
    flush(path("/etc"))


def _install_settings(source: Path) -> None:
    folder = path("/etc/roomseer")
    folder.mkdir(mode=0o750, exist_ok=True)
    for file in source.iterdir():
        remove(folder / file.name)  # one that was there may have another mode
        put(folder / file.name, file.read_bytes(), 0o640)
    run("chown", "--recursive", "root:roomseer", folder)
