"""How far each push has got."""

from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Received


class Pushes:
    """What pushes say of themselves on the broker. It is used under the overview's lock."""

    def __init__(self, site: Site) -> None:
        self.topic_filters: list[str] = []

    def take(self, message: Received) -> bool:
        """Returns whether the message was one of its own."""
        return False
