"""Check the rooms that are to be flashed, and choose each one's bundle."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from roomseer.bundles import load_bundle
from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.site import shipped
from roomseer_deploy.site.emotions import check_no_emotions
from roomseer_deploy.site.flashed import replacement_count
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.settings import is_loopback
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import name_list
from roomseer_edge.pipeline.selection import enabled_tasks

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckedRoom:
    """A room whose settings and bundle would start on its device."""

    setup: RoomSetup
    bundle_version: str


def checked_rooms(site: Site, names: Sequence[str], bundle: Path | None) -> dict[str, CheckedRoom]:
    load, rooms = cache(load_bundle), {}
    for name in names:
        config = site.device_config(name)
        named = bundle or config.bundle
        models = _first_that_serves(config, [named] if named else _usual_bundles(site, name), load)
        check_no_emotions(site, models)
        if bundle and len(names) > 1 and (adapted := models.manifest.room):
            raise InputError(bundle, f"is adapted to {adapted}", "Flash that room alone with it")
        rooms[name] = CheckedRoom(RoomSetup.read(site, name, Path(str(models.origin))), models.version)
    _warn_of_loopback([room.setup.config for room in rooms.values()])
    return rooms


def _usual_bundles(site: Site, name: str) -> list[Path | None]:
    """None is the starter.

    A replacement gets what the old unit was flashed with, so that a rollback ends at the same bundle.
    It fetches what was pushed from the broker, unless its rules cannot start without that.
    """
    if not replacement_count(site, name):
        return [None]
    pushed = [shipped.pushed_path(site, each.id) for each in shipped.read_histories(site).get(name, [])]
    return [shipped.flashed_path(site, name), *filter(Path.exists, pushed[-1:])]


def _first_that_serves(
    config: Config, paths: Sequence[Path | None], load: Callable[[Path | None], Bundle]
) -> Bundle:
    for models in map(load, paths):
        try:
            enabled_tasks(config, models)
        except InputError as error:
            subject, cause, remedy = error.args
        else:
            return models
    raise InputError(f"{config.device}: {subject}", cause, remedy)


def _warn_of_loopback(configs: Sequence[Config]) -> None:
    brokers = {config.device: config.broker_address() for config in configs}
    if hosts := {name: each.host for name, each in brokers.items() if each and is_loopback(each.host)}:
        logger.warning(
            "%s%s will look for its broker on itself, at %s. To have it call this computer, "
            "run `roomseer site move mqtts://HOST`, and flash again.",
            "Each of " if len(hosts) > 1 else "",
            name_list(list(hosts)),
            min(hosts.values()),
        )
