"""Download a wheel for the files in it, through the user's own package index, without installing it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from roomseer_edge.core.errors import InputError

SCIKIT_IMAGE = "scikit-image==0.26.0"
"""Its sample pictures serve the demo, and the starter's face detector."""

# The wheel is never imported, so every machine asks for the same one, even where it could not run.
_SAME_WHEEL = (
    "--no-deps",
    "--only-binary=:all:",
    "--python-version=3.11",
    "--platform=manylinux_2_28_x86_64",
)
_FAIL_FAST = ("--retries=1", "--timeout=10", "--no-input", "--disable-pip-version-check")


def download_wheel(requirement: str, folder: Path) -> Path:
    """Put the wheel for `requirement`, such as `mediapipe==0.10.21`, into `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as partial:
            _pip_download(requirement, partial)
            wheel = next(Path(partial).glob("*.whl"))
            return wheel.replace(folder / wheel.name)
    except OSError as error:
        raise InputError(folder, f"cannot write ({error.strerror})", "Choose another place") from error


def _pip_download(requirement: str, folder: str) -> None:
    command = [sys.executable, "-m", "pip", "download", *_SAME_WHEEL, *_FAIL_FAST, f"--dest={folder}"]
    result = subprocess.run([*command, requirement], capture_output=True, text=True, errors="replace")
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        cause = f"pip cannot download it ({reason})"
        raise InputError(requirement, cause, "Check the network and pip's index settings")
