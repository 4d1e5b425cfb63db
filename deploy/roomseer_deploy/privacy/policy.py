"""What holds for a whole site: how long it keeps what, and who can read it."""

from collections.abc import Iterator
from dataclasses import dataclass

from roomseer_deploy import samples
from roomseer_deploy.dashboard.notices.routes import WEBHOOK, Choice, read_routing
from roomseer_deploy.dashboard.terms import DashboardTerms, recorded_terms
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import history_file
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.privacy.wording import counted
from roomseer_deploy.site.access import access_rules
from roomseer_deploy.site.folder import ALERT_READER, CONSUMER, HOME_ASSISTANT, OPERATOR, Site
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import listed
from roomseer_edge.mqtt import journal


@dataclass(frozen=True)
class Policy:
    """A site's retention and readers. It holds no route's address, since those are secrets."""

    site: Site
    terms: DashboardTerms | None
    has_history: bool
    has_usual_access: bool | None
    """None if the broker's access rules cannot be read, as by a dashboard that runs as a service."""
    routes: dict[str, Choice] | None
    """By name. None if their file cannot be read."""

    @classmethod
    def of(cls, site: Site) -> "Policy":
        terms = recorded_terms(site)
        try:
            routes = {route.name: route.choice for route in read_routing(site).routes}
        except (InputError, OSError):
            routes = None
        if routes is not None and terms and terms.has_webhook_variable:
            routes.setdefault(WEBHOOK, Choice())
        return cls(site, terms, history_file(site).exists(), _has_usual_access(site), routes)

    def retention(self) -> Iterator[str]:
        yield (
            f"A device keeps its last {journal.MAX_DELIVERIES:,} alerts for up to "
            f"{journal.KEPT_S // DAY_S} days, and an event or alert that it could not send until it has."
        )
        if self.site.settings.existing_broker:
            yield "The broker is not the site's own. Its administrator decides what it keeps."
        else:
            yield (
                "The broker keeps each room's latest state. It holds messages for up to 90 days "
                "for a program that has subscribed to them and is away."
            )
        yield self.history_retention()
        if self.terms:
            verdict_days = counted(max(self.terms.keep_days, Timing.keep_verdicts_days), "day")
            yield f"The dashboard keeps verdicts on alerts for {verdict_days}. It erases only as it runs."
        if self.site.settings.sample_key or self.site.sample_key_file.exists():  # a service sees no keys
            yield (
                f"Samples stay on the workstation for {samples.KEPT_DAYS} days after they were collected or "
                "last judged, and then until the next collection or retraining. What is learned from them "
                "stays until it is deleted. It names no time, and a room only if it is for that room alone."
            )
        yield "A backup holds verdicts and samples, but no history, for as long as its file is kept."

    def readers(self) -> Iterator[str]:
        yield from self._broker_readers()
        yield "A program that reads these messages, such as Home Assistant, may keep them for ever."
        yield from self._dashboard_readers()
        yield (
            "Whoever has the site's folder can read the history and the samples, change what a device runs, "
            "and log in to it over SSH."
        )
        yield (
            "Whoever is logged in to a device can see its live picture, with the privacy masks blanked, in a "
            "preview. The room's page on the dashboard then says so, but nothing in the room does. There is "
            "no preview in a pause. The device's administrator could get round this, as on any computer."
        )

    def notified(self, name: str) -> str:
        """Who is told of one room."""
        if self.routes is None:
            return "Who is notified of its alerts is not known, since the file of routes cannot be read."
        if not (routes := [f'"{route}"' for route, choice in self.routes.items() if choice.has_device(name)]):
            return "The dashboard notifies nobody of its alerts."
        return (
            f"The dashboard can send the room's faults and alerts, with what lay behind them, to the "
            f"route{'s' * (len(routes) > 1)} {listed(routes)}. Those who get a notice may keep it."
        )

    def history_retention(self) -> str:
        """A notice stays on its door for months, so it must allow for a dashboard that starts later."""
        if self.terms:
            return f"The dashboard keeps {_kept(self.terms.keep_days, self.terms.keep_months)}."
        if self.has_history:
            return "How long the dashboard keeps its history is not known until it is started again."
        usual = _kept(Timing.keep_days, Timing.keep_months)
        return f"No dashboard has run in the site's folder yet. By default, one keeps {usual}."

    def _broker_readers(self) -> Iterator[str]:
        if self.site.settings.existing_broker:
            yield (
                "The broker is not the site's own. Its administrator decides who can read what the devices "
                "publish and who can pause them, which cannot be checked from here."
            )
            return
        alert_reader = ALERT_READER.format(site=self.site.name)
        yield f"Whoever has the password of the broker's account {alert_reader} reads alerts alone."
        yield (
            f"The accounts {CONSUMER}, {HOME_ASSISTANT} and {OPERATOR} read all that is published. "
            "The last two can also pause and resume a room. No device can read another's messages."
        )
        if self.has_usual_access is None:
            yield "The broker's access rules cannot be read from here, so this was not checked."
        elif not self.has_usual_access:
            yield "The broker's access rules are not as roomseer writes them, so this may not hold."
        yield "Whoever administers the broker's computer can read all that is published too."

    def _dashboard_readers(self) -> Iterator[str]:
        if self.terms:
            who = "whoever has its token" if self.terms.needs_token else "every user of its computer"
            yield f"The dashboard shows states, alerts and history to {who}, who can also pause and resume."
        elif self.has_history:
            yield "The dashboard has not said whom it shows each room's state, alerts and history."


def _kept(days: int, months: int | None) -> str:
    totals = f"this month and the {months} before" if months else "as long"
    return (
        f"what a room reports of occupancy, zone counts, activity and alerts for {counted(days, 'day')}, "
        f"and hourly totals and the times of bookings for {totals}"
    )


def _has_usual_access(site: Site) -> bool | None:
    try:
        written = (site.broker_folder / "acl").read_bytes()
    except OSError:
        return None
    return written == access_rules(site.name, site.revoked_names).encode()
