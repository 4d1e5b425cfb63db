"""Install a room on a machine that is already running, such as a Jetson."""

import logging
from pathlib import Path

from roomseer_deploy.flash import ssh
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.flash.software import Software
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import read_document, write_private

logger = logging.getLogger(__name__)


def install(site: Site, name: str, bundle: Path, destination: str) -> None:
    room = RoomSetup.read(site, name, bundle)
    with ssh.SshConnection.as_user(destination) as connection:
        machine = connection.machine()
        software = Software.gather(machine.target)
        if machine.is_jetson and room.config.source.partition(":")[0] == "picamera":
            _set_source(site.device_config_path(name), room.config.source.replace("picamera", "jetson"))
            room = RoomSetup.read(site, name, bundle)
        packed = software.kit(room.files, identity=room.identity, admin_key=site.ssh_public_key)
        is_finished = connection.install(packed, machine)
    room.note_as_flashed(site, machine.host_keys)
    address = destination.rpartition("@")[2]
    write_private(site.device_config_path(name).with_name(ssh.ADDRESS_FILE), f"{address}\n")
    if not is_finished:
        raise ssh.RemoteError(
            "The install is not finished, for the reason above. It is tried again every minute."
        )


def _set_source(path: Path, source: str) -> None:
    """In the site's file, or the next push of settings would undo it."""
    document = read_document(path)
    document["source"] = source
    write_private(path, document.as_string())
    logger.info('It is a Jetson, so %s now says source = "%s".', path, source)
