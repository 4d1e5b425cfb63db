"""A device's host name, time zone, administrator's account and SSH server."""

import re
from pathlib import Path

from roomseer_deploy.installer.system import link, path, put, remove, run

ADMIN = "roomseer-admin"
"""It has sudo and no password, so only the site's SSH key opens it."""
HOST_KEY_FILE = "/etc/ssh/roomseer_host_key"
"""Raspberry Pi OS deletes the files named ssh_host_* on its first boot."""

_ADMIN_HOME = f"/home/{ADMIN}"
_SSHD_SETTINGS = f"HostKey {HOST_KEY_FILE}\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"


def admit(public_key: str) -> None:
    account = f'u {ADMIN} - "roomseer upgrades" {_ADMIN_HOME} /bin/bash\n'
    put(path(f"/etc/sysusers.d/{ADMIN}.conf"), account.encode())
    run("systemd-sysusers", f"{ADMIN}.conf")
    put(path(f"{_ADMIN_HOME}/.ssh/authorized_keys"), f"{public_key.strip()}\n".encode())
    put(path(f"/etc/sudoers.d/{ADMIN}"), f"{ADMIN} ALL=(ALL) NOPASSWD: ALL\n".encode(), 0o440)


def start_key_only_ssh(host_key: Path) -> None:
    put(path(HOST_KEY_FILE), host_key.read_bytes(), 0o600)
    put(path("/etc/ssh/sshd_config.d/00-roomseer.conf"), _SSHD_SETTINGS.encode())
    run("systemctl", "enable", "ssh.service")
    run("systemctl", "restart", "--no-block", "ssh.service")


def dismiss_wizard() -> None:
    """Raspberry Pi OS would wait at the console for somebody to choose a user name."""
    run("systemctl", "disable", "--now", "userconfig.service", check=False)
    remove(path("/etc/ssh/sshd_config.d/rename_user.conf"))


def set_host_name(name: str) -> None:
    hosts = re.sub(r"(?m)^127\.0\.1\.1\s.*\n?", "", path("/etc/hosts").read_text()).rstrip("\n")
    put(path("/etc/hosts"), f"{hosts}\n127.0.1.1\t{name}\n".encode())
    put(path("/etc/hostname"), f"{name}\n".encode())
    run("hostname", name)
    run("systemctl", "try-restart", "--no-block", "avahi-daemon.service", check=False)  # for NAME.local


def set_time_zone(zone: str) -> None:
    if (rules := path("/usr/share/zoneinfo") / zone).is_file():
        link(path("/etc/localtime"), rules)
        put(path("/etc/timezone"), f"{zone}\n".encode())
