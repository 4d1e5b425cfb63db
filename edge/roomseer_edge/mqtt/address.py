"""A broker's URL."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from roomseer_edge.errors import InputError

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_REMEDY = "Write mqtt://HOST[:PORT] or mqtts://[USER:PASSWORD@]HOST[:PORT], with %-escapes in a password"


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "BrokerAddress":
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname or "", parts.port
            if parts.scheme not in _DEFAULT_PORTS:
                raise ValueError("it must begin with mqtt:// or mqtts://")
            if not re.fullmatch(r"[\w:%-]{1,63}(\.[\w-]{1,63})*\.?", host) or port == 0:
                raise ValueError("it names no valid host and port")
            if parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError("nothing may follow the port")
        except ValueError as error:
            # A malformed URL may hold a password anywhere before its last @, and urllib's errors quote parts.
            shown, cause = (f"...@{url.rpartition('@')[2]}", "") if "@" in url else (url, f" ({error})")
            raise InputError(shown or "--broker", f"not a broker URL{cause}", _REMEDY) from None
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(host, port or _DEFAULT_PORTS[parts.scheme], parts.scheme == "mqtts", username, password)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
