"""A site's routes: who is told of what, and when."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.notices.notice import TEST_RULE
from roomseer_deploy.dashboard.notices.routes_toml import ChoiceTable, FaultKind, RoutesFile, RouteTable
from roomseer_deploy.dashboard.notices.sender import Sender
from roomseer_deploy.dashboard.notices.webhook import URL_VARIABLE, Webhook, site_webhook
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails, room_details
from roomseer_deploy.site.routes_file import ROUTES_FILE, WEBHOOK_FILE
from roomseer_deploy.site.storage import read_private
from roomseer_edge.config.hours import Week
from roomseer_edge.config.rules import DEFAULT_RULES
from roomseer_edge.config.strict import suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError

WEBHOOK = "webhook"
"""The route of the webhook that is set up apart from the routes' file."""


@dataclass(frozen=True)
class Choice:
    """Some rules on some devices. None stands for all."""

    devices: frozenset[str] | None = None
    rules: tuple[str, ...] | None = None

    def has_device(self, device: str) -> bool:
        return self.devices is None or device in self.devices

    def has(self, device: str, rule: str) -> bool:
        has_rule = self.rules is None or any(_matches(pattern, rule) for pattern in self.rules)
        return has_rule and self.has_device(device)


@dataclass(frozen=True)
class Route:
    """A destination, and what goes there."""

    name: str
    sender: Sender
    choice: Choice = Choice()
    hours: Week | None = None
    faults: Collection[FaultKind] = ("silence", "problems", "broker")

    def is_open(self, time_s: float, zone: ZoneInfo) -> bool:
        return self.hours is None or datetime.fromtimestamp(time_s, zone) in self.hours

    def takes_alert(self, device: str, rule: str, time_s: float | None, zone: ZoneInfo) -> bool:
        """A test proves every route of its room. An alert whose time is unknown may be within any hours."""
        if rule == TEST_RULE:
            return self.choice.has_device(device)
        return self.choice.has(device, rule) and (time_s is None or self.is_open(time_s, zone))


@dataclass(frozen=True)
class Routing:
    """All the routes of a site."""

    routes: Sequence[Route] = ()
    page_only: Sequence[Choice] = ()
    doubts: Sequence[str] = ()
    """Sentences on rules that the site does not know. They are no error: a device may have its own."""

    def accounts_for(self, device: str, rule: str) -> bool:
        """Whether such an alert has a route at some hour, or is meant to have none."""
        choices = [*(route.choice for route in self.routes), *self.page_only]
        return not self.routes or any(choice.has(device, rule) for choice in choices)


def read_routing(site: Site) -> Routing:
    path = site.folder / ROUTES_FILE
    file = RoutesFile.checked(read_toml(path), path) if path.exists() else RoutesFile()
    if file.routes:
        read_private(path)  # refuses a file that others can read
    is_limited = any(table.rooms or table.floors for table in (*file.routes, *file.page_only))
    names = {*site.device_names, *site.revoked_names} if is_limited else set()
    rooms = [room_details(site, name) for name in sorted(names)]

    routes = [_route(table, rooms, f'{path}: route "{table.name}"') for table in file.routes]
    if webhook := site_webhook(site):
        if any(route.name == WEBHOOK for route in routes):
            cause = f'has a route "{WEBHOOK}", which is also the name for {WEBHOOK_FILE} and {URL_VARIABLE}'
            raise InputError(path, cause, "Rename the route, or remove that other webhook")
        routes.append(Route(WEBHOOK, webhook))
    page_only = [_choice(table, rooms, f"{path}: page_only") for table in file.page_only]
    return Routing(routes, page_only, list(_doubts(site, file.routes)))


def _route(table: RouteTable, rooms: Sequence[RoomDetails], origin: str) -> Route:
    sender: Sender
    if table.url is None:
        sender = Webhook((table.webhook or "").strip(), f"{origin}: webhook")
    else:
        from roomseer_deploy.dashboard.notices.service import Service  # Apprise takes 30 MB

        sender = Service(table.url.strip(), f"{origin}: url")
    return Route(table.name, sender, _choice(table, rooms, origin), table.hours, table.faults)


def _choice(table: ChoiceTable, rooms: Sequence[RoomDetails], origin: str) -> Choice:
    """Its rooms are those that it names, and those on its floors."""
    labels = {
        "room": [(label, room.name) for room in rooms for label in (room.name, room.title)],
        "floor": [(room.floor, room.name) for room in rooms if room.floor],
    }
    devices: set[str] = set()
    for noun, patterns in (("room", table.rooms), ("floor", table.floors)):
        for pattern in patterns:
            if not (found := {name for label, name in labels[noun] if _matches(pattern, label)}):
                known = dict.fromkeys(label for label, _ in labels[noun])
                remedy = suggestion(pattern, known) if known else "Add it to the list of rooms"
                raise InputError(origin, f'there is no {noun} "{pattern}"', remedy)
            devices |= found
    return Choice(frozenset(devices) or None, table.rules)


def _doubts(site: Site, tables: Sequence[RouteTable]) -> Iterator[str]:
    known, unread = {*DEFAULT_RULES, TEST_RULE}, site.device_names
    for table in tables:
        for pattern in table.rules or ():
            while not (is_known := any(_matches(pattern, rule) for rule in known)) and unread:
                with suppress(InputError):
                    known |= {rule.name for rule in site.device_config(unread.pop()).rules}
            if not is_known:
                remedy = suggestion(pattern, sorted(known))
                yield f'The route "{table.name}" names the rule "{pattern}", which no room has. {remedy}.'


def _matches(pattern: str, name: str) -> bool:
    """In any case. Only * and ? are wildcards, since a room's name may hold brackets."""
    pattern, name = (unicodedata.normalize("NFC", text).casefold() for text in (pattern, name))
    return fnmatchcase(name, pattern.replace("[", "[[]"))
