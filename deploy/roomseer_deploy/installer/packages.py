"""The few libraries that must come from apt. This is the only step that needs the network."""

import logging
import time

from roomseer_deploy.installer import board
from roomseer_deploy.installer.system import run

logger = logging.getLogger(__name__)

_APT_OPTIONS = (
    *("--yes", "-o", "DPkg::Lock::Timeout=300", "-o", "Dpkg::Options::=--force-confold"),
    *("-o", "Acquire::Check-Date=false"),  # to a board without a clock, today's lists are from the future
)


def install_missing() -> None:
    wanted = ["libportaudio2"]
    if board.is_pi():
        wanted.append("python3-picamera2")
    if board.is_jetson():  # gst-launch-1.0, videorate and nvarguscamerasrc
        wanted += ["gstreamer1.0-tools", "gstreamer1.0-plugins-base", "nvidia-l4t-gstreamer"]
    states = run("dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *wanted, check=False)
    if states.split() == ["installed"] * len(wanted):
        return
    logger.info("Installing %s with apt.", ", ".join(wanted))
    # After a power cut, dpkg has work to finish, and apt may have a package to unpack again.
    run("dpkg", "--configure", "--pending", "--force-confold", check=False)
    run("apt-get", *_APT_OPTIONS, "update", check=False)  # one source may fail while the others suffice
    run("apt-get", *_APT_OPTIONS, "--fix-broken", "install", check=False)
    run("apt-get", *_APT_OPTIONS, "--no-install-recommends", "install", *wanted)


def advance_clock(not_before_s: int) -> None:
    """A Pi wakes at the date of its image, when neither its certificate nor apt's signatures were valid."""
    if time.time() < not_before_s:
        logger.info("The clock is behind. Setting it to the time of flashing.")
        run("date", f"--set=@{not_before_s}", check=False)
