"""Only root can change Wi-Fi and the time server, so the runtime asks a helper through a file."""

import json
import secrets
from contextlib import suppress
from pathlib import Path

from roomseer_edge.config.device import Config
from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.messages import Payload
from roomseer_edge.updates.instructions import RefusedError

HELPER_FOLDER = Path("/run/roomseer-network")


def network_of(config: Config) -> Payload:
    return {"wifi_password": config.read_wifi_password()} | config.model_dump(
        include={"wifi_ssid", "wifi_country", "time_server"}
    )


class NetworkHelper:
    """The runtime's side of that helper: it writes a request, and reads whether it was applied."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "network.json"
        self._request: Payload = {}
        with suppress(OSError, ValueError):
            self._request = json.loads(self._path.read_bytes())

    def request(self, config: Config, installed: Config) -> None:
        wanted = network_of(config)
        if not wanted.items() <= (self._request or network_of(installed)).items():
            request = {"version": 1, "id": secrets.token_hex(8), **wanted}
            write_atomically(self._path, json.dumps(request).encode(), mode=0o600)
            self._request = request

    def is_applied(self) -> bool:
        if not (self._request and HELPER_FOLDER.is_dir()):
            return True
        with suppress(OSError):
            applied_id, _, error = (HELPER_FOLDER / "applied").read_text().strip().partition("\n")
            if applied_id == self._request["id"] and error:
                raise RefusedError(f"the network could not be set ({error})")
            return bool(applied_id == self._request["id"])
        return False
