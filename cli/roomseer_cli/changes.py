"""Show, room by room, how the settings in a site's folder change."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.site.revision import RoomChange


def print_outcomes(outcomes: Mapping[str, "RoomChange"]) -> None:
    for name, outcome in outcomes.items():
        print(f"{outcome.kind:10}{name}", *(f"{'':12}{line}" for line in outcome.lines), sep="\n", flush=True)


def refresh_rooms(site: "Site", names: Iterable[str]) -> bool:
    """Follow the rule files and the site's defaults. Returns whether that changed anything."""
    from roomseer_deploy.site.refreshing import refresh

    outcomes = refresh(site, names)
    print_outcomes(outcomes)
    return any(outcome.kind == "updated" for outcome in outcomes.values())
