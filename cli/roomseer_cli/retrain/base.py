"""Which bundle a retraining starts from, unless one is named, and which others its result would replace."""

import logging
from contextlib import suppress

from roomseer.descent import NAME_THE_BASE, known_bundle, last_pushed, rules_of
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.samples import record_versions, recorded_versions
from roomseer_deploy.site.folder import Site
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import name_list
from roomseer_export.lineage import Ancestor, descends_from
from roomseer_trainer.comparison import Comparison, compare

logger = logging.getLogger(__name__)


def deployed_bundle(site: Site, room: str | None) -> Bundle:
    """The bundle that the devices run, or the newest if they are at several steps of one line of descent."""
    try:
        with surveyed(site) as fleet:
            record_versions(fleet)
    except InputError as error:
        logger.warning("%s Going by what the devices ran when they were last asked.", error)
    running = _running(site, room)
    if not running:
        cause = f"{room} has not said what it runs" if room else "no device is known to run a shared bundle"
        raise InputError(site.folder, cause, NAME_THE_BASE)
    bundles = [bundle for bundle, _ in running.values()]
    for bundle in filter(None, bundles):
        if all(other and descends_from(bundle, other) for other in bundles):
            return bundle
    if len(running) > 1:
        runs = "; ".join(f"{version!r} in {name_list(names)}" for version, (_, names) in running.items())
        raise InputError(site.folder, f"its devices run different bundles: {runs}", NAME_THE_BASE)
    cause = f"has no bundle {next(iter(running))!r}, which the devices run"
    raise InputError(site.bundles_folder, cause, NAME_THE_BASE)


def comparisons(site: Site, base: Bundle, retrained: Bundle) -> list[Comparison]:
    """With its base, and with whatever else the rooms are known to run, or were last pushed."""
    room = retrained.manifest.room
    replaced: list[Bundle | None] = [base]
    with suppress(InputError):  # `push` asks the devices themselves
        replaced.append(last_pushed(site, room))
        replaced += [bundle for bundle, _ in _running(site, room).values()]
    distinct = {Ancestor.of(bundle).fingerprint: bundle for bundle in filter(None, replaced)}
    rules = rules_of(site, [room] if room else None)
    return [compare(old, retrained, rules) for old in distinct.values()]


def _running(site: Site, room: str | None) -> dict[str, tuple[Bundle | None, list[str]]]:
    """By version: the bundle if it is here, and its devices. Another room's own bundle is not the fleet's."""
    devices: dict[str, list[str]] = {}
    for name, version in sorted(recorded_versions(site).items()):
        if room in (None, name):
            devices.setdefault(version, []).append(name)
    running = {version: (known_bundle(site, names[0], version), names) for version, names in devices.items()}
    return {
        version: (bundle, names)
        for version, (bundle, names) in running.items()
        if not bundle or bundle.manifest.room in (None, room)
    }
