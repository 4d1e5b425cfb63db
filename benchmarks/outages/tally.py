"""What was raised in a run, what arrived where, and the figures that follow from that."""

import json
from collections import Counter
from dataclasses import dataclass, field

import jinja2

from roomseer_edge.mqtt.home_assistant import discovery


@dataclass
class Outcome:
    """The payloads of alerts and events are in the order in which each party had them."""

    raised: list[dict] = field(default_factory=list)
    received: list[dict] = field(default_factory=list)
    """By the subscriber with a persistent session."""
    heard: list[dict] = field(default_factory=list)
    """By a subscriber without one, as Home Assistant is."""
    recorded_ids: list[str] = field(default_factory=list)
    """In the dashboard's history."""
    posted_ids: list[str] = field(default_factory=list)
    """To the webhook."""
    troubles: Counter[str] = field(default_factory=Counter)


def figures(outcome: Outcome) -> dict[str, int]:
    raised, arrivals = {_key(each): each for each in outcome.raised}, {}
    for payload in outcome.received:
        arrivals.setdefault(_key(payload), payload)
    alerts = [key for key in raised if key[1] is None]
    ids, events = {alert_id for alert_id, _ in alerts}, raised.keys() - set(alerts)
    in_sent_order = [key for key in alerts if key in arrivals]
    in_arrival_order = [key for key in arrivals if key[1] is None and key in raised]
    received_alerts = [payload for payload in outcome.received if "phase" not in payload]
    starts, ends = ({id for id, its in arrivals if its == phase} for phase in ("start", "end"))
    fired = _fired_in_home_assistant(outcome.heard)
    return {
        **dict(sorted(outcome.troubles.items())),
        "alerts raised": len(alerts),
        "lost for the dashboard": len(ids - set(outcome.recorded_ids)),
        "lost for the webhook": len(ids - set(outcome.posted_ids)),
        "lost for the subscriber": len(alerts) - len(in_sent_order),
        "out of order": sum(a != b for a, b in zip(in_sent_order, in_arrival_order, strict=True)),
        "altered": sum(_essence(arrivals[key]) != _essence(raised[key]) for key in raised if key in arrivals),
        "first came as a repeat": sum("repeat" in payload for payload in arrivals.values()),
        "came again to the subscriber": len(received_alerts) - len({each["id"] for each in received_alerts}),
        "posted again to the webhook": len(outcome.posted_ids) - len(set(outcome.posted_ids)),
        "fired twice in Home Assistant (simulated)": len(fired) - len(set(fired)),
        "fired there at all": len(set(fired)),
        "event messages raised": len(events),
        "event messages lost": len(events - arrivals.keys()),
        "events left open": len(starts - ends),
    }


def _key(payload: dict) -> tuple[str, str | None]:
    return payload["id"], payload.get("phase")


def _essence(payload: dict) -> dict:
    return {name: value for name, value in payload.items() if name not in ("late", "repeat")}


def _fired_in_home_assistant(alerts: list[dict]) -> list[str]:
    """The device's own template, and then the manual's automation, which compares each id with the last."""
    (announcement,) = discovery("s", "d", {}, "", True, True).values()
    template = jinja2.Template(json.loads(announcement)["components"]["alerts"]["value_template"])
    fired, shown = [], {}
    for alert in alerts:
        if event := template.render(value_json=alert, this={"attributes": shown}).strip():
            fired += [alert["id"]] * (alert["id"] != shown.get("id"))
            shown = json.loads(event)
    return fired
