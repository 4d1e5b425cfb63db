"""One line of descent: in a site, new work starts from what the site last pushed."""

import logging
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from pathlib import Path

from roomseer.bundles import every_starter, hears_with, load_bundle, starter_under
from roomseer_deploy.site import shipped
from roomseer_deploy.site.folder import SITE_FILE, Site
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

STARTER = Path("starter")
"""As a base, it stands for the starter, unless a file has that name."""
NAME_THE_BASE = "Name the bundle to start from with --base"


def site_at(folder: Path | None) -> Site | None:
    """The site that is named, or else the one in the working directory, if any."""
    return Site.open(folder or Path()) if folder or Path(SITE_FILE).is_file() else None


def chosen_base(
    named: Path | None, site: Site | None, room: str | None, sound_embeddings: Set[str] = frozenset()
) -> Bundle:
    """The named bundle, or else the last pushed, or else a starter.

    Tasks that were trained on these embeddings of sound may fit only a starter, which then comes first.
    """
    if named is not None and (named != STARTER or named.is_file()):
        return Bundle.read(named)
    pushed = last_pushed(site, room) if site and named is None else None
    if pushed is None:
        return starter_under(sound_embeddings)
    if not hears_with(pushed, sound_embeddings):
        starter = starter_under(sound_embeddings)
        if hears_with(starter, sound_embeddings):
            logger.warning("This was not trained on %s, which this site last pushed.", pushed.version)
            return starter
    logger.info("Building on %s, which this site last pushed.", pushed.version)
    return pushed


def last_pushed(site: Site, room: str | None) -> Bundle | None:
    """If another workstation pushed it, it is fetched from the broker."""
    if (parcel := shipped.newest_parcel(site, room)) is None:
        return None
    if not (path := shipped.pushed_path(site, parcel.id)).exists():
        from roomseer_deploy.fleet.session import surveyed
        from roomseer_deploy.fleet.shelf import fetch_missing

        with suppress(InputError), surveyed(site) as fleet:
            fetch_missing(fleet, parcel)
    if not path.exists():
        raise InputError(
            site.bundles_folder, f"lacks {parcel.version!r}, which was last pushed", NAME_THE_BASE
        )
    return Bundle.read(path)


def known_bundle(site: Site, device: str, version: str) -> Bundle | None:
    """The bundle that a device reports under this version, if the workstation has it."""
    named = [bundle for bundle in _copies(site, device) if bundle.version == version]
    if len({bundle.manifest.model_dump_json() for bundle in named}) > 1:
        raise InputError(site.bundles_folder, f"several bundles have the version {version!r}", NAME_THE_BASE)
    if named or not version.startswith("starter-"):
        return next(iter(named), None)
    return next((each for each in every_starter(load_bundle(None)) if each.version == version), None)


def _copies(site: Site, device: str) -> Iterator[Bundle]:
    for path in filter(None, [*shipped.pushed_paths(site), shipped.flashed_path(site, device), STARTER_PATH]):
        with suppress(InputError):  # as if it were not here
            if (bundle := Bundle.read(path)).manifest.room in (None, device):
                yield bundle


def rules_of(site: Site | None, devices: Iterable[str] | None = None) -> list[Rule]:
    """Of these devices, or all. The default rules stand in for those that are not known."""
    configs = []
    for name in devices or (site.device_names if site else ()):
        try:
            configs.append(site.device_config(name) if site else Config())
        except InputError:
            configs.append(Config())
    return [rule for config in configs or [Config()] for rule in config.active_rules]
