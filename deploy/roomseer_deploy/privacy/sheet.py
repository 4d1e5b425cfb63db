"""The privacy sheet and the door notices, each as one printable HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from roomseer_deploy.fleet.device import Device, Report
from roomseer_deploy.privacy import sensing
from roomseer_deploy.privacy.policy import Policy
from roomseer_deploy.privacy.statement import Statement, statement
from roomseer_deploy.privacy.wording import counted, day_and_time
from roomseer_deploy.site.folder import Site
from roomseer_deploy.templating import html_templates
from roomseer_edge.core.messages import printable

_TEMPLATES = html_templates("roomseer_deploy.privacy")
_TEMPLATES.filters |= {"counted": counted, "printable": printable}


@dataclass(frozen=True)
class StatedRoom:
    """A room's statement, and the report that it was made from."""

    statement: Statement
    report: Report

    @property
    def marks(self) -> list[str]:
        """Why its statement may not tell the whole truth, or may soon not."""
        stated = self.statement
        applies = {
            stated.basis: stated.basis != "reported",
            "differs": bool(stated.differences),
            "not compared": stated.lacks_settings,
        }
        return [mark for mark in applies if applies[mark]]


class Sheet:
    """The statements of some or all of a site's rooms."""

    def __init__(self, site: Site, devices: Sequence[Device]) -> None:
        self._site, self._policy = site, Policy.of(site)
        self.rooms = [self._stated(device) for device in devices]

    def marked(self, mark: str) -> list[str]:
        return [room.statement.name for room in self.rooms if mark in room.marks]

    def first_alike(self, stated: Statement) -> Statement:
        """The sheet refers to it, or forty rooms under one policy would fill forty pages."""
        return next(room.statement for room in self.rooms if room.statement.sections == stated.sections)

    def as_html(self) -> str:
        left_out = set(self._site.device_names) - {room.statement.name for room in self.rooms}
        now = day_and_time(datetime.now(timezone.utc), self._site.zone)
        return self._render("sheet.html", sheet=self, left_out=len(left_out), now=now)

    def door_notices_as_html(self) -> str:
        return self._render("door-notices.html", sensing=sensing, policy=self._policy)

    def _stated(self, device: Device) -> StatedRoom:
        name, report = device.name, device.report
        stated = statement(self._site, name, report, is_online=device.is_online, policy=self._policy)
        return StatedRoom(stated, report)

    def _render(self, template: str, **values: object) -> str:
        return _TEMPLATES.get_template(template).render(site_name=self._site.name, rooms=self.rooms, **values)
