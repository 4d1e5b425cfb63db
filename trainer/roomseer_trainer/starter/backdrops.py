"""Openly licensed face-free pictures, from Debian's wallpaper packages and scikit-image's samples."""

import os
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir
from roomseer_edge.core.offline import check_online
from roomseer_export.wheels import SCIKIT_IMAGE, download_wheel

FOLDER_VARIABLE = "ROOMSEER_BACKDROPS"
DEBIAN_PACKAGES = (
    "lomiri-wallpapers",
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "mate-backgrounds",
    "plasma-workspace-wallpapers",
    "ukui-wallpapers",
)
SAMPLES = ("brick", "coffee", "grass", "gravel", "ihc", "motorcycle_left", "page", "rocket", "text")
"""Of scikit-image's pictures, those without a face, be it a cat's or a coin's."""
_SUFFIXES = (".jpg", ".png")


def backdrop_paths() -> list[Path]:
    """One file for each picture, from the folder named or else from the cache, filled on first use."""
    folder = Path(os.environ.get(FOLDER_VARIABLE) or cache_dir() / "backdrops")
    if FOLDER_VARIABLE not in os.environ and not folder.is_dir():
        _fetch(folder)
    paths = [path for path in folder.rglob("*") if path.suffix in _SUFFIXES and not path.is_symlink()]
    largest = {_subject(path): path for path in sorted(paths, key=lambda path: (path.stat().st_size, path))}
    if not largest:
        raise InputError(folder, "holds no JPEG or PNG pictures", f"Correct or unset {FOLDER_VARIABLE}")
    return [largest[subject] for subject in sorted(largest)]


def _subject(path: Path) -> str:
    """Packages ship one picture in several sizes: `NAME/contents/.../SIZE.jpg`, or `NAME_SIZE.jpg`."""
    if "contents" in path.parts:
        return path.parts[path.parts.index("contents") - 1]
    return re.sub(r"_\d+x\d+$", "", path.stem)


def _fetch(folder: Path) -> None:
    check_online("The backdrops", f"set {FOLDER_VARIABLE} to a folder of face-free pictures")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        unpacked = Path(downloads) / "unpacked"
        try:
            subprocess.run(
                ["apt-get", "download", *DEBIAN_PACKAGES], cwd=downloads, check=True, capture_output=True
            )
            for package in Path(downloads).glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", package, unpacked], check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            remedy = f"Run `apt-get update`, or set {FOLDER_VARIABLE} to a folder of face-free pictures"
            raise InputError("apt-get", "cannot download Debian's wallpaper packages", remedy) from error
        with zipfile.ZipFile(download_wheel(SCIKIT_IMAGE, Path(downloads))) as wheel:
            wanted = {f"skimage/data/{name}{suffix}" for name in SAMPLES for suffix in _SUFFIXES}
            wheel.extractall(unpacked, wanted.intersection(wheel.namelist()))
        unpacked.rename(folder)
