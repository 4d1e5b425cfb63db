"""The commands `roomseer site backup`, `restore`, `revoke` and `renew`."""

import sys
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import SiteOption
from roomseer_cli.site.prompts import read_passphrase
from roomseer_edge.core.errors import InputError

PassphraseOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Default: ROOMSEER_PASSPHRASE, or else ask for it.")
]


def backup(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: SITE-DATE.backup")] = None,
    passphrase_file: PassphraseOption = None,
    site: SiteOption = Path(),
) -> None:
    """Write the site's keys, settings, bundles, samples and verdicts to one encrypted file.

    Example: roomseer site backup --out /media/usb/hq.backup
    """
    from roomseer_deploy.site.backup import write_backup
    from roomseer_deploy.site.folder import Site

    opened = Site.open(site)
    out = out or Path(f"{opened.name}-{date.today()}.backup")
    write_backup(opened, out, read_passphrase(passphrase_file, confirm=True))
    print(f"Wrote {out}. Keep it away from this machine. Without the passphrase it cannot be restored.")


def restore(
    file: Annotated[Path, typer.Argument(help="What `roomseer site backup` wrote.")],
    passphrase_file: PassphraseOption = None,
    site: SiteOption = Path(),
) -> None:
    """Unpack a backup into a folder that holds no site, and ask the broker what was revoked since.

    Example: roomseer site restore hq.backup --site hq
    """
    from roomseer_deploy.site.backup import restore_backup
    from roomseer_deploy.site.revocation import learn_revocations

    restored = restore_backup(file, site, read_passphrase(passphrase_file, confirm=False))
    learn_revocations(restored)
    print(f"Restored the site {restored.name} as of {restored.settings.restored_from} in {restored.folder}.")


def revoke(
    name: Annotated[
        str, typer.Argument(help="The device that was lost or stolen. For a dead one, see replace.")
    ],
    site: SiteOption = Path(),
) -> None:
    """Cut a device off, clear its retained topics, and list the passwords that it held.

    It exits 1 until the broker is seen to refuse the device. Example: roomseer site revoke room-101
    """
    from roomseer_deploy.site import revocation
    from roomseer_deploy.site.exposure import exposed_passwords
    from roomseer_deploy.site.folder import Site

    opened = Site.open(site)
    what_is_left = None
    try:
        revocation.revoke(opened, name)
        print(f"The broker refuses {name}, and its retained topics are cleared.")
    except revocation.StillAdmitted as error:
        what_is_left = error
    print(f"{name} held its own keys and the site's models, but no key that signs updates.")
    for password, others in exposed_passwords(opened, name).items():
        print(f"Change {password}" + (f", also used by: {', '.join(others)}" if others else "."), flush=True)
    if what_is_left:
        sys.exit(f"{name} IS NOT CUT OFF YET. {what_is_left}\nThen run `roomseer site revoke {name}` again.")
    print(f"To give the name to a new device: roomseer site add {name} --replace")


def renew(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every device, and the broker.")
    ] = None,
    signing_key: Annotated[
        bool, typer.Option("--signing-key", help="Also replace the key that signs updates.")
    ] = False,
    site: SiteOption = Path(),
) -> None:
    """Renew certificates for ten years, and send them to the devices. Nothing is flashed again.

    Example: roomseer site renew --signing-key
    """
    from roomseer_deploy.fleet.credentials import push_credentials
    from roomseer_deploy.site import renewal
    from roomseer_deploy.site.broker_process import broker_instructions
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.revocation import learn_revocations

    opened = Site.open(site)
    has_certificates = not opened.settings.existing_broker
    if not (has_certificates or signing_key):
        raise InputError(
            opened.folder, "has no certificates, being on an existing broker", "Give --signing-key"
        )
    if names and signing_key:
        raise InputError("--signing-key", "concerns every device", "Leave the names out")
    learn_revocations(opened)
    devices = names or opened.device_names
    if has_certificates:
        renewal.renew_devices(opened, devices)
        if not (names or renewal.renew_broker(opened)):
            steps = broker_instructions(opened)
            sys.exit(
                f"The broker does not show its new certificate yet. {steps}\nThen run this command again."
            )
        print(f"Renewed the certificates of {', '.join(names) if names else 'the broker and every device'}.")
    if signing_key:
        renewal.rotate_signing_key(opened)
        print(
            "Replaced the signing key. Older backups can no longer push, so run `roomseer site backup` now."
        )
    if devices:
        push_credentials(opened, devices)
