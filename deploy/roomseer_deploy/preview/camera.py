"""A room's camera as the workstation sees it: through SSH, the relay and the running service."""

import threading

from roomseer_deploy.flash.ssh import (
    ADDRESS_FILE,
    KEY_REFUSED,
    WRONG_HOST_KEY,
    RemoteError,
    SshConnection,
    UnreachableError,
)
from roomseer_deploy.preview.packets import WHY_NO_PICTURE, unpacked
from roomseer_deploy.preview.session import RelaySession
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError
from roomseer_edge.device.preview import Preview


class RemoteCamera:
    """Fetches one room's previews. Nothing flows unless it is asked for, and it logs in again as needed."""

    def __init__(self, site: Site, name: str) -> None:
        self._name, self._connection = name, SshConnection.to_device(site, name)
        self._session: RelaySession | None = None
        self._lock = threading.Lock()

    def look(self) -> Preview:
        """The device's next preview, which may hold no new picture."""
        with self._lock:
            if self._session is None or self._session.has_lapsed:
                self._end_session()
                self._session = RelaySession(self._connection)
            try:
                return unpacked(self._session.next_packet())
            except (RemoteError, ValueError) as error:
                self._end_session()
                raise FailureError(f"{self._name}: {self._explained(error)}") from None

    def checked_look(self) -> Preview:
        """The same, but a camera that can give no picture is an error too."""
        seen = self.look()
        if reason := WHY_NO_PICTURE.get(seen.camera):
            raise FailureError(f"{self._name}: {reason}")
        return seen

    def close(self) -> None:
        if session := self._session:
            session.cut_off()
        with self._lock:
            self._end_session()

    def _end_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _explained(self, error: Exception) -> str:
        if isinstance(error, ValueError):
            return "What it sends is no preview. Run `roomseer upgrade`, or flash it again."
        if not isinstance(error, UnreachableError):
            return str(error)
        words, address_file = str(error).rstrip("."), f"devices/{self._name}/{ADDRESS_FILE}"
        if WRONG_HOST_KEY in words:
            return (
                "The machine that answers does not have this room's host key. "
                f"Check {address_file}, and that the room was flashed from this site."
            )
        if KEY_REFUSED in words:
            return "It refuses the site's SSH key. Check that secrets/ssh_ed25519 is there, with mode 600."
        return f"It cannot be reached ({words}). Check that it is on, or write its address in {address_file}."
