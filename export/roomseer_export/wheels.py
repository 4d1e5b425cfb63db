"""Download a wheel for the files in it, through the user's own package index, without installing it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.offline import check_online

SCIKIT_IMAGE = "scikit-image==0.26.0"
"""Its sample pictures serve the demo, and the starter's face detector."""

# The wheel is never imported, so every machine asks for the same one, even where it could not run.
_SAME_WHEEL = (
    "--no-deps",
    "--only-binary=:all:",
    "--python-version=3.11",
    "--platform=manylinux_2_28_x86_64",
)
_FAIL_FAST = ("--timeout=5", "--no-input", "--disable-pip-version-check")


def download_wheel(requirement: str, folder: Path, retries: int = 3) -> Path:
    """Put the wheel for `requirement`, such as `mediapipe==0.10.21`, into `folder`."""
    check_online(requirement)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as partial:
            _pip_download(requirement, partial, retries)
            wheel = next(Path(partial).glob("*.whl"))
            return wheel.replace(folder / wheel.name)
    except OSError as error:
        raise InputError(folder, f"cannot write ({error.strerror})", "Choose another place") from error


def _pip_download(requirement: str, folder: str, retries: int) -> None:
    command = [sys.executable, "-m", "pip", "download", *_SAME_WHEEL, *_FAIL_FAST, f"--dest={folder}"]
    command += [f"--retries={retries}", requirement]
    progress = sys.stderr if sys.stderr.isatty() else subprocess.DEVNULL
    result = subprocess.run(command, stdout=progress, stderr=subprocess.PIPE, text=True, errors="replace")
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        cause = f"cannot be downloaded by pip ({reason})"
        raise InputError(requirement, cause, "Check the network and pip's index settings")
