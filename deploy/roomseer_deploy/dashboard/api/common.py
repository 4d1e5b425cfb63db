"""What several routes take: a day, and a room's name."""

from datetime import date
from http import HTTPStatus
from typing import Annotated

from fastapi import HTTPException, Query

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.room import Room

EARLIEST, LATEST = date(2000, 1, 1), date(2200, 1, 1)
Day = Annotated[date | None, Query(ge=EARLIEST, le=LATEST)]


def known_room(overview: Overview, name: str) -> Room:
    """A revoked one too."""
    if room := overview.rooms.get(name) or overview.revoked.get(name):
        return room
    raise HTTPException(HTTPStatus.NOT_FOUND, "This site has no such room.")
