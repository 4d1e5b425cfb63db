"""Where a broker is, and how to log in to it."""

import re
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_REMEDY = "Write mqtt://HOST[:PORT] or mqtts://[USER:PASSWORD@]HOST[:PORT], with %-escapes in a password"


@dataclass(frozen=True)
class BrokerAddress:
    """A broker's host and port, with the account and the files that log in to it."""

    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    password_file: Path | None = None

    @classmethod
    def parse(cls, url: str) -> "BrokerAddress":
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname or "", parts.port
            is_host = re.fullmatch(r"[\w:%-]{1,63}(\.[\w-]{1,63})*\.?", host)
            has_more = parts.path.strip("/") or parts.query or parts.fragment
            if parts.scheme not in _DEFAULT_PORTS or not is_host or port == 0 or has_more:
                raise ValueError(url)
        except ValueError:
            # A malformed URL may hold a password anywhere, and urllib's errors quote parts.
            shown = url if re.fullmatch(r"(\w+://)?[\w.-]+(:\d{1,5})?", url) else "broker"
            raise InputError(shown, "not a broker URL", _REMEDY) from None
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(host, port or _DEFAULT_PORTS[parts.scheme], parts.scheme == "mqtts", username, password)

    def with_files(
        self,
        ca_file: Path | None = None,
        certificate_file: Path | None = None,
        key_file: Path | None = None,
        password_file: Path | None = None,
    ) -> "BrokerAddress":
        """The files are checked now, and read again at each connect, so a renewal needs no restart."""
        if not self.tls and (unused := ca_file or certificate_file or key_file):
            raise InputError(unused, "is of no use with mqtt://, which is not encrypted", "Write mqtts://")
        if key_file and not certificate_file:
            raise InputError(key_file, "is a key without its certificate", "Give certificate_file too")
        if password_file and (self.password or not self.username):
            raise InputError(
                password_file, "needs a URL with a user and no password", "Write mqtts://USER@HOST"
            )
        address = replace(
            self,
            ca_file=ca_file,
            certificate_file=certificate_file,
            key_file=key_file,
            password_file=password_file,
        )
        address.read_password()
        if address.tls:
            address.read_tls_context()
        return address

    def read_password(self) -> str | None:
        if not self.password_file:
            return self.password
        lines = read_text(self.password_file).strip("\r\n").splitlines()
        if len(lines) != 1:
            raise InputError(self.password_file, "does not hold one line", "Put the password alone in it")
        return lines[0]

    def read_tls_context(self) -> ssl.SSLContext:
        """It verifies the broker's certificate and name. With a `ca_file`, no other authority is trusted."""
        # Not `create_default_context`, which from Python 3.13 refuses most home-made authorities.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.ca_file:
            _trust(context, self.ca_file)
        else:
            context.load_default_certs()
        if self.certificate_file:
            _identify(context, self.certificate_file, self.key_file or self.certificate_file)
        return context

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def url_for(self, user: str) -> str:
        return f"{'mqtts' if self.tls else 'mqtt'}://{quote(user, safe='')}@{self.url_host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _trust(context: ssl.SSLContext, certificates: Path) -> None:
    try:
        context.load_verify_locations(certificates)
    except ssl.SSLError:
        raise InputError(certificates, "holds no certificate", "Give one in PEM format") from None
    except OSError as error:
        raise InputError(certificates, f"cannot read the file ({error.strerror})", "Check the path") from None


def _identify(context: ssl.SSLContext, certificate: Path, key: Path) -> None:
    # OpenSSL does not say which of the two files is at fault, so each is first read alone.
    _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), certificate)
    if "PRIVATE KEY" not in read_text(key):
        raise InputError(key, "holds no private key", "Give key_file, in PEM format")
    try:
        context.load_cert_chain(certificate, key, password="")  # without one, OpenSSL would prompt
    except OSError:
        raise InputError(
            key, f"is not the key of {certificate}, or has a passphrase", "Give its key, unencrypted"
        ) from None
