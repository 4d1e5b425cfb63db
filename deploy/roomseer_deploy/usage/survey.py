"""Usage for a command, which reads the calendars itself and needs no dashboard to be running."""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence

from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import bounds_s
from roomseer_deploy.history.rooms import recorded_rooms
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import room_details
from roomseer_deploy.usage.calendars import CalendarReader
from roomseer_deploy.usage.period import ReportPeriod
from roomseer_deploy.usage.summary import Usage, summarise
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError


def survey(site: Site, period: ReportPeriod, names: Sequence[str]) -> Usage:
    """Of the named rooms, or else of all."""
    path = history_file(site)
    if not path.exists():
        raise InputError(site.folder, "has no history", "Keep `roomseer dashboard` running, which records it")
    present = site.device_names
    try:
        with open_history(site) as history:
            known = {*present, *recorded_rooms(history)}
            for name in set(names) - known:
                raise InputError(name, f"is no room of the site {site.name}", suggestion(name, sorted(known)))
            rooms = [room_details(site, name) for name in sorted(set(names) or known)]
            starts_s = {room: bounds_s(period.first, period.last, room.zone)[0] for room in rooms}
            CalendarReader(site, threading.Event(), os.cpu_count() or 1, feed_age_s=0).refresh(starts_s)
            return summarise(history, period, rooms, names or present, time.time())
    except sqlite3.OperationalError as error:
        raise InputError(
            path, f"cannot be used ({error})", "Check its owner, and the space on its disk"
        ) from None
