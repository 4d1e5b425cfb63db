"""What a board needs changed outside roomseer's own files. An install and an upgrade both see to it."""

from roomseer_deploy.installer.access import HOST_KEY_FILE
from roomseer_deploy.installer.system import path, put, run

BOOT = "/boot/firmware"
MEMORY_CONTROLLER = "cgroup_enable=memory"
"""A Pi boots without it, and systemd then ignores the service's ban on swapping."""

_CMDLINE = f"{BOOT}/cmdline.txt"


def adjust() -> None:
    if is_pi() and path(_CMDLINE).exists() and MEMORY_CONTROLLER not in kernel_arguments():
        set_kernel_arguments([*kernel_arguments(), MEMORY_CONTROLLER])
    if path(HOST_KEY_FILE).exists():
        # It came on a card, so the wizard that would have turned the console on never ran.
        run("systemctl", "enable", "--now", "--no-block", "getty@tty1.service", check=False)


def is_pi() -> bool:
    return path("/etc/rpi-issue").exists()


def is_jetson() -> bool:
    return path("/etc/nv_tegra_release").exists()


def kernel_arguments() -> list[str]:
    return path(_CMDLINE).read_text().split()


def set_kernel_arguments(words: list[str]) -> None:
    """From the next boot on."""
    put(path(_CMDLINE), f"{' '.join(words)}\n".encode())
