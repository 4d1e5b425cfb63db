"""The wheels that a device needs: this project's, and its dependencies' for the device's Python."""

import base64
import hashlib
import importlib.metadata
import importlib.util
import io
import logging
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from roomseer_deploy.flash.programs import last_line
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir, check_writable
from roomseer_edge.core.offline import check_online

logger = logging.getLogger(__name__)

PACKAGES = (
    "roomseer",
    "roomseer_cli",
    "roomseer_deploy",
    "roomseer_edge",
    "roomseer_export",
    "roomseer_trainer",
)

# picamera2's parts and a Jetson's onnxruntime-gpu are built against the system's NumPy.
_NUMPY_1 = ("numpy<2", "opencv-python-headless<4.12")
_PINS = {"3.10": _NUMPY_1, "3.11": _NUMPY_1, "3.12": _NUMPY_1, "3.13": ("numpy==2.2.*",)}
_OLDEST_GLIBC_MINOR = 17


@dataclass(frozen=True)
class Target:
    """The Python, processor and C library that a device's wheels must suit."""

    python: str
    machine: str
    glibc: str

    def __post_init__(self) -> None:
        if self.python not in _PINS or self.machine not in ("aarch64", "x86_64") or self.glibc[:2] != "2.":
            raise InputError(self, "is not supported", "Use a 64-bit Raspberry Pi OS or JetPack 6 or 7")

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine}"

    def needs(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        environment = {
            **dict.fromkeys(("python_full_version", "implementation_version"), f"{self.python}.0"),
            "python_version": self.python,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "platform_machine": self.machine,
            "platform_system": "Linux",
            "sys_platform": "linux",
            "os_name": "posix",
        }
        marker = requirement.marker
        return not marker or any(marker.evaluate(environment | {"extra": each}) for each in ("", *extras))

    @property
    def pip_options(self) -> list[str]:
        minors = range(int(self.glibc.split(".")[1]), _OLDEST_GLIBC_MINOR - 1, -1)
        platforms = [*(f"manylinux_2_{minor}" for minor in minors), "manylinux2014"]
        return [
            f"--python-version={self.python}",
            *(f"--platform={each}_{self.machine}" for each in platforms),
        ]


def project_wheel() -> tuple[str, bytes]:
    """Its name and content, packed from the files that are running, however they were installed."""
    distribution = importlib.metadata.distribution("roomseer")
    stem = f"roomseer-{distribution.version}"
    files = {name: content for package in PACKAGES for name, content in package_files(package).items()}
    about = {name: distribution.read_text(name) or "" for name in ("METADATA", "entry_points.txt")}
    for file in distribution.files or ():
        if file.parts[1:2] == ("licenses",):
            about["/".join(file.parts[1:])] = file.read_text()
    about["WHEEL"] = "Wheel-Version: 1.0\nGenerator: roomseer\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = [f"{name},sha256={_record_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*sorted(record), f"{stem}.dist-info/RECORD,,\n"]).encode()
    return f"{stem}-py3-none-any.whl", zipped(files)


def package_files(package: str) -> dict[str, bytes]:
    """Found without importing the package. The units travel beside the wheel, not in it."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    folder = Path(spec.origin).parent
    paths = {path.relative_to(folder.parent): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if not any(part.startswith(".") or part in ("__pycache__", "units") for part in name.parts)
    }


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes on any machine, so that a release can be named by its hash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return buffer.getvalue()


def dependency_wheels(target: Target) -> list[Path]:
    """Downloaded once for each kind of device and each list of dependencies."""
    declared = map(Requirement, [*_declared_dependencies(), *_PINS[target.python]])
    wanted = [_unconditional(requirement) for requirement in declared if target.needs(requirement)]
    fingerprint = hashlib.sha256(" ".join([target.glibc, *wanted]).encode()).hexdigest()[:12]
    folder = cache_dir() / "wheels" / f"{target.python}-{target.machine}-{fingerprint}"
    if not folder.is_dir():
        check_online(f"The libraries for {target}", f"copy {folder} from another workstation")
        logger.info("Downloading the libraries for %s. This happens once.", target)
        check_writable(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fetched = Path(scratch, "wheels")
            download(wanted, target, fetched)
            if not folder.is_dir():  # another card may be in the making
                fetched.rename(folder)
    return sorted(folder.glob("[!.]*.whl"))  # a copy that came by way of a Mac has a ._NAME beside each


def _declared_dependencies() -> list[str]:
    """An editable install's metadata is as old as the install, while its code follows every pull."""
    clone = Path(__file__).parents[3] / "pyproject.toml"
    project = read_toml(clone).get("project", {}) if clone.is_file() else {}
    declared = project["dependencies"] if project.get("name") == "roomseer" else None
    return list(declared or importlib.metadata.requires("roomseer") or ())


def download(wanted: list[str], target: Target, folder: Path) -> None:
    """pip weighs the markers of dependencies for this machine, so its result is corrected for the target."""
    missing = wanted
    wanted = []
    while missing:
        wanted += missing
        for stale in folder.glob("*.whl"):
            stale.unlink()
        _pip_download(wanted, target, folder)
        needed, missing = _closure(wanted, target, folder)
        if repeated := set(missing) & set(wanted):
            raise InputError(min(repeated), f"pip gave no fitting wheel for {target}", "Check pip's settings")
    for surplus in set(folder.glob("*.whl")) - needed:
        surplus.unlink()


def _closure(wanted: list[str], target: Target, folder: Path) -> tuple[set[Path], list[str]]:
    """The wheels that the target needs, and the requirements that none of them meets."""
    wheels = {parse_wheel_filename(path.name)[0]: path for path in folder.glob("*.whl")}
    needed, missing, seen, waiting = set(), [], set(), list(wanted)
    while waiting:
        if (text := waiting.pop()) in seen:
            continue
        seen.add(text)
        requirement = Requirement(text)
        wheel = wheels.get(canonicalize_name(requirement.name))
        if not wheel or not requirement.specifier.contains(parse_wheel_filename(wheel.name)[1], True):
            missing.append(text)
            continue
        needed.add(wheel)
        waiting += [
            _unconditional(each) for each in _requires(wheel) if target.needs(each, requirement.extras)
        ]
    return needed, missing


def _requires(wheel: Path) -> list[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        name = min((name for name in archive.namelist() if name.endswith(".dist-info/METADATA")), key=len)
        return list(
            map(Requirement, BytesHeaderParser().parsebytes(archive.read(name)).get_all("Requires-Dist", []))
        )


def _pip_download(requirements: list[str], target: Target, folder: Path) -> None:
    command = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--no-input", "--retries=2"]
    command += ["--disable-pip-version-check", f"--dest={folder}", *target.pip_options, *requirements]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        cause = f"pip cannot download its libraries ({last_line(result.stderr).removeprefix('ERROR: ')})"
        raise InputError(target, cause, "Check the network and pip's index settings")


def _unconditional(requirement: Requirement) -> str:
    return str(requirement).partition(";")[0].strip()


def _record_hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
