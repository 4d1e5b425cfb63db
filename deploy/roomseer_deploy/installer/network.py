"""Wi-Fi and the time server. One profile serves the first boot and every later change."""

import json
import logging
import os
import re
import stat
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from roomseer_deploy.installer.system import StepError, holds, path, put, run

logger = logging.getLogger(__name__)

REQUEST = "/var/lib/roomseer/network.json"
ANSWER = "/run/roomseer-network/applied"
PROFILE = "/etc/NetworkManager/system-connections/roomseer.nmconnection"
MAX_REQUEST_BYTES = 4096

_PROFILE_UUID = "7c0f5b0e-6f4b-4c55-9d0a-3b1f6e2a8d41"


@dataclass(frozen=True)
class NetworkSettings:
    """A device's Wi-Fi and time server.

    A bad value raises ValueError("cause. Remedy"), which never quotes the value.
    """

    wifi_ssid: str | None = None
    wifi_password: str | None = field(default=None, repr=False)
    wifi_country: str | None = None
    time_server: str | None = None

    def __post_init__(self) -> None:
        for name, pattern, rule in (
            ("wifi_ssid", rb"[^\x00-\x1f\x7f]{1,32}", "1 to 32 bytes on one line"),
            ("wifi_password", rb"[^\x00-\x1f\x7f]{8,63}|[0-9A-Fa-f]{64}", "8 to 63 bytes on one line"),
            ("wifi_country", rb"[A-Z]{2}", "two capital letters"),
            ("time_server", rb"[A-Za-z0-9:][A-Za-z0-9.:-]{0,252}", "a host name or an address"),
        ):
            if (value := getattr(self, name)) is not None and not _matches(pattern, value):
                raise ValueError(f"{name} is not valid. Give {rule}")

    @classmethod
    def from_json(cls, request: dict[str, Any]) -> "NetworkSettings":
        if request.get("version") != 1:
            raise ValueError("the request's version is unknown. Upgrade the device")
        return cls(**{each.name: request.get(each.name) for each in fields(cls)})

    def keyfile(self) -> bytes | None:
        """NetworkManager's format. An SSID written as a list of bytes cannot be misread."""
        if self.wifi_ssid is None:
            return None
        lines = [
            *("[connection]", "id=roomseer", f"uuid={_PROFILE_UUID}", "type=wifi"),
            *("autoconnect-priority=100", "autoconnect-retries=0"),  # for the rest, see wifi.py
            *("[wifi]", "ssid=" + "".join(f"{byte};" for byte in self.wifi_ssid.encode())),
            *("hidden=true", "powersave=2"),  # also find a hidden network; never doze
            *("[ipv4]", "method=auto", "[ipv6]", "method=auto"),
        ]
        if self.wifi_password is not None:
            escaped = self.wifi_password.replace("\\", "\\\\").replace(" ", "\\s")
            lines += ["[wifi-security]", "key-mgmt=wpa-psk", f"psk={escaped}"]
        return "\n".join([*lines, ""]).encode()


def apply(network: NetworkSettings, keep_connection: bool = False) -> None:
    """With `keep_connection`, the Wi-Fi settings are stored and take over at the next boot."""
    server = f"[Time]\nNTP={network.time_server}\n".encode() if network.time_server else None
    if put(path("/etc/systemd/timesyncd.conf.d/roomseer.conf"), server):
        run("systemctl", "try-restart", "--no-block", "systemd-timesyncd.service", check=False)
    if network.wifi_country:
        _set_country(network.wifi_country, keep_connection)
    is_changed = put(path(PROFILE), network.keyfile(), 0o600)
    if is_changed:
        run("nmcli", "connection", "reload", check=not keep_connection)
    if network.wifi_ssid and not keep_connection:
        run("nmcli", "radio", "wifi", "on")  # Raspberry Pi OS ships with it off
        if is_changed:
            # This fails while the radio is waking up, and then NetworkManager connects by itself.
            run("nmcli", "--wait", "0", "connection", "up", "uuid", _PROFILE_UUID, check=False)


def serve() -> None:
    """Apply what the runtime asks for, until it asks for nothing new."""
    handled = None
    while (content := _read_untrusted(path(REQUEST))) not in (None, handled):
        handled = content
        put(path(ANSWER), "".join(f"{line}\n" for line in _answer(content or b"")).encode())


def _answer(content: bytes) -> list[str]:
    try:
        request = json.loads(content)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or not _matches(rb"[0-9a-f]{1,64}", request.get("id")):
        return ["", "The request is not JSON with an id."]
    try:
        apply(NetworkSettings.from_json(request))
    except (ValueError, StepError, OSError) as error:
        logger.warning("The network could not be set: %s", error)
        return [request["id"], " ".join(str(error).split())]
    return [request["id"]]


def _read_untrusted(file: Path) -> bytes | None:
    """Its writer has no privileges, and must not gain any through a link, a pipe or a huge file."""
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        is_plain = stat.S_ISREG(status.st_mode) and status.st_uid == file.parent.stat().st_uid
        return (
            os.read(descriptor, MAX_REQUEST_BYTES)
            if is_plain and status.st_size <= MAX_REQUEST_BYTES
            else b""
        )
    finally:
        os.close(descriptor)


def _set_country(country: str, keep_connection: bool) -> None:
    options = path("/etc/modprobe.d/roomseer-wifi.conf")
    line = f"options cfg80211 ieee80211_regdom={country}\n".encode()
    if not (keep_connection or holds(options, line)):
        run("raspi-config", "nonint", "do_wifi_country", country, check=False)  # a Pi keeps it in cmdline.txt
        run("iw", "reg", "set", country, check=False)
    put(options, line)


def _matches(pattern: bytes, value: object) -> bool:
    # A lone surrogate becomes a NUL, which no pattern allows.
    return isinstance(value, str) and bool(
        re.fullmatch(pattern, re.sub("[\ud800-\udfff]", "\0", value).encode())
    )
