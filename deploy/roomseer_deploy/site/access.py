"""Who may read and write which topics, as a Mosquitto ACL file."""

from collections.abc import Iterable

from roomseer_deploy.site.folder import ALERT_READER, CONSUMER, HOME_ASSISTANT, OPERATOR
from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    CONVERSATION,
    EVENTS,
    HEALTH,
    PAUSE,
    REACTION,
    REPLY,
    SET,
    STATE,
    topic_prefix,
)
from roomseer_edge.mqtt.bookmark import bookmark_topic
from roomseer_edge.mqtt.home_assistant import discovery_topic
from roomseer_edge.updates.chunks import shelf_topic

_REPORTS = (AVAILABILITY, STATE, HEALTH, ALERTS, CONVERSATION, REACTION, f"{EVENTS}/+")


def revocation_topic(site: str, serial: str) -> str:
    return f"roomseer-revoked/{site}/{serial}"


def access_rules(site: str, revoked_names: Iterable[str]) -> str:
    own, any_device = topic_prefix(site, "%u"), topic_prefix(site, "+")
    bundles, alert_reader = shelf_topic(site) + "#", ALERT_READER.format(site=site)

    def account_rules(account: str) -> list[str]:
        return [
            f"user {account}",
            "# The patterns apply to every user, and would let this one pose as a device.",
            f"topic deny {topic_prefix(site, account)}#",
            f"topic deny {discovery_topic(site, account)}",
            f"topic deny {bookmark_topic(site, account)}",
            f"topic deny {bundles}",
        ]

    sections = [
        ["# Written by roomseer, which overwrites any change."],
        [
            "# Devices. %u is the name in the certificate, so a new device needs no line here.",
            *(f"pattern write {own}{topic}" for topic in (*_REPORTS, f"{REPLY}/+")),
            f"pattern write {discovery_topic(site, '%u')}",
            f"pattern read {own}{SET}/+",
            "# To clear a retained ON that a later OFF has overruled.",
            f"pattern write {own}{SET}/{PAUSE}",
            "# To learn which of its alerts the broker has lost in a crash.",
            f"pattern readwrite {bookmark_topic(site, '%u')}",
            f"pattern read {bundles}",
        ],
        [
            f"user {OPERATOR}",
            f"topic readwrite {any_device}#",
            f"topic readwrite {bundles}",
            f"topic readwrite {discovery_topic(site, '+')}",
            f"topic readwrite {revocation_topic(site, '+')}",
            f"topic readwrite {bookmark_topic(site, '+')}",
        ],
        [
            f"# %u makes these match for the user {CONSUMER} alone. As user rules they would lose",
            "# alerts: on a reload after a restart, Mosquitto forgets those of an absent subscriber.",
            *(f"pattern read {any_device.replace(CONSUMER, '%u', 1)}{topic}" for topic in _REPORTS),
            *account_rules(CONSUMER),
        ],
        [
            f"# Likewise for the user {alert_reader}.",
            f"pattern read {any_device.replace(alert_reader, '%u', 1)}{ALERTS}",
            *account_rules(alert_reader),
            f"# The patterns for {CONSUMER} would show it some events of a device that has the site's name.",
            f"topic deny {any_device}+/+",
            "# From Mosquitto 2.1 on, %u matches no slash.",
            f"topic read {any_device}{ALERTS}",
        ],
        [
            *account_rules(HOME_ASSISTANT),
            *(f"topic read {any_device}{topic}" for topic in _REPORTS),
            f"topic readwrite {discovery_topic(site, '+')}",
            "topic readwrite homeassistant/status",
            f"topic write {any_device}{SET}/{PAUSE}",
        ],
        *(["# Revoked.", f"user {name}", "topic deny #"] for name in sorted(revoked_names)),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"
