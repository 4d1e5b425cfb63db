"""Why a broker cannot be used, in words that an installer can act on."""

import socket
import ssl
from dataclasses import dataclass
from datetime import datetime, timezone

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError

# OpenSSL's X509_V_ERR_ codes.
_NOT_YET_VALID, _EXPIRED, _WRONG_HOST, _WRONG_IP = 9, 10, 62, 64
_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "ACCESS_DENIED", "DECRYPT_ERROR")


@dataclass(frozen=True)
class Fault:
    """A problem with the broker, and its remedy."""

    cause: str
    """What follows "Broker HOST:PORT: "."""
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}."


LOST = Fault("the connection was lost", "If it does not return, check the network and the broker")
CLONE = Fault(
    "another client took over this connection, so this device has a clone",
    "Give each device its own name; do not copy a card that has been set up",
)
LIKELY_CLONE = Fault(
    "it keeps closing a working connection, as it does when this device has a clone with the same name",
    "Give each device its own name; if each has one, look for a broker that crashes or a proxy that hangs up",
)


def of_error(error: Exception, address: BrokerAddress) -> Fault:
    """An attempt ended before the broker could answer."""
    if isinstance(error, InputError):
        subject, cause, remedy = error.args
        return Fault(f"{subject}: {cause}", remedy)
    if isinstance(error, ssl.SSLCertVerificationError):
        return _of_verification(error, address)
    if isinstance(error, ssl.SSLError):
        return of_hang_up(str(error), address)
    if isinstance(error, socket.gaierror):
        return Fault("its name cannot be resolved", "Check the URL, the network and DNS")
    if isinstance(error, ConnectionResetError):
        return of_hang_up("", address)
    if isinstance(error, OSError):
        cause = (error.strerror or "timed out").lower()
        return Fault(f"it cannot be reached ({cause})", "Check the URL, the network, and that it is running")
    return of_hang_up("", address)


def of_hang_up(socket_error: str, address: BrokerAddress) -> Fault:
    if "ALERT" in socket_error and any(alert in socket_error for alert in _CERTIFICATE_ALERTS):
        if not address.certificate_file:
            return Fault("it wants a client certificate", "Give certificate_file and key_file")
        state = next((f" as {word}" for word in ("expired", "revoked") if word.upper() in socket_error), "")
        return Fault(
            f"it refused the client certificate {address.certificate_file}{state}",
            "Get a current one from the authority that the broker trusts",
        )
    if address.tls:
        return Fault(
            "it does not answer as an MQTT broker with TLS",
            "Check the port, and whether it wants mqtt:// or a client certificate",
        )
    return Fault("it does not answer as an MQTT broker", "Check the port, and whether it wants mqtts://")


def of_refusal(reason: str, address: BrokerAddress) -> Fault:
    """`reason` is paho's name for the code in the CONNACK."""
    if reason not in ("Not authorized", "Bad user name or password"):
        return Fault(f"it refused the connection ({reason.lower()})", "See the broker's log")
    if address.username:
        return Fault("it refused the user name or password", "Check both, and that the broker knows the user")
    if address.certificate_file:
        return Fault("it does not admit the holder of this client certificate", "Check its access rules")
    return Fault("it wants a user name and password", "Put the user in the URL, and give password_file")


def _of_verification(error: ssl.SSLCertVerificationError, address: BrokerAddress) -> Fault:
    if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
        state = "has expired" if error.verify_code == _EXPIRED else "is not valid yet"
        today = datetime.now(timezone.utc).date()
        return Fault(
            f"its certificate {state} by this device's clock, which says {today}",
            "If that date is wrong, set the clock; if it is right, renew the broker's certificate",
        )
    if error.verify_code in (_WRONG_HOST, _WRONG_IP):
        return Fault(
            f"its certificate is not for the host name {address.host}",
            "Put a name from the certificate in the URL",
        )
    return Fault(
        f"its certificate is not trusted ({error.verify_message})",
        "Give the certificate of the authority that signed it as ca_file",
    )
