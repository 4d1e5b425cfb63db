"""Which bundle a retraining starts from, unless one is named."""

import logging

from roomseer.bundles import every_starter, load_bundle
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.samples import record_versions, recorded_versions
from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

_NAME_THE_BASE = "Name the bundle to start from with --base"


def deployed_bundle(site: Site, room: str | None) -> Bundle:
    """The bundle that the devices run. Another room's own bundle is not the fleet's."""
    pushed = [Bundle.read(path) for path in sorted(site.bundles_folder.glob("[!.]*.zip"))]
    adaptations = {(bundle.manifest.room, bundle.version) for bundle in pushed}
    devices: dict[str, list[str]] = {}
    for name, running in sorted(_running_versions(site).items()):
        if name == room or (room is None and (name, running) not in adaptations):
            devices.setdefault(running, []).append(name)
    if not devices:
        cause = f"{room} has not said what it runs" if room else "no device is known to run a shared bundle"
        raise InputError(site.folder, cause, _NAME_THE_BASE)
    if len(devices) > 1:
        runs = (
            f"{each!r} in {', '.join(names[:3])}{' and more' * (len(names) > 3)}"
            for each, names in devices.items()
        )
        raise InputError(site.folder, f"its devices run different bundles: {'; '.join(runs)}", _NAME_THE_BASE)
    (version,) = devices
    suitable = [bundle for bundle in pushed if bundle.manifest.room in (None, room)]
    named = [bundle for bundle in [*suitable, Bundle.read(STARTER_PATH)] if bundle.version == version]
    if len({bundle.manifest.model_dump_json() for bundle in named}) > 1:
        raise InputError(site.bundles_folder, f"several bundles have the version {version!r}", _NAME_THE_BASE)
    candidates = named or every_starter(load_bundle(None))
    bundle = next((bundle for bundle in candidates if bundle.version == version), None)
    if bundle is None:
        raise InputError(
            site.bundles_folder, f"has no bundle {version!r}, which the devices run", _NAME_THE_BASE
        )
    return bundle


def _running_versions(site: Site) -> dict[str, str]:
    try:
        with surveyed(site) as fleet:
            record_versions(fleet)
    except InputError as error:
        logger.warning("%s Going by what the devices ran when they were last asked.", error)
    return recorded_versions(site)
