"""Images and boot partitions, as the workstation writes them."""

import base64
import json
import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from roomseer_deploy.flash import wheels
from roomseer_deploy.flash.boot_partition import MountedPartition, PartitionInImage
from roomseer_deploy.flash.pi_os import PiOs
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from support.boards import use_stand_in_software
from support.in_process import printed
from support.needs import need
from support.pi_images import boot_files, copy_boot_partition, make_boot_folder, make_image
from support.sites import make_site

PASSWORD = "pä$s 'w\"ord\\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    use_stand_in_software(monkeypatch, tmp_path)
    wifi = {"wifi_ssid": "Café $1", "wifi_password": PASSWORD, "wifi_country": "DE"}
    return make_site(tmp_path / "site", ["room-101", "room-102"], **wifi)


@pytest.fixture
def flash(site):
    """Returns all that the command prints."""
    options = "--site", site.folder, "--bundle", STARTER_PATH
    return lambda *arguments, status=0: "".join(printed("flash", *arguments, *options, status=status))


def test_it_warns_that_a_device_would_call_itself(flash, tmp_path, caplog):
    flash("room-101", "--boot", make_boot_folder(tmp_path / "boot", boot_files("trixie")))
    assert "will look for its broker on itself, at 127.0.0.1" in caplog.text


def test_a_flashed_image_reads_back_and_holds_this_room_alone(site, flash, tmp_path):
    plain = make_image(tmp_path / "stock.img", boot_files("bookworm")).read_bytes()
    stock, out = tmp_path / "stock.img.xz", tmp_path / "my @@ cards" / "room.img"
    stock.write_bytes(packed := lzma.compress(plain, preset=0))

    assert "Bookworm" in flash("room-101", "--image", stock, "--out", out)

    assert stock.read_bytes() == packed
    assert list(out.parent.iterdir()) == [out] and out.stat().st_mode & 0o777 == 0o600
    image = out.read_bytes()
    assert len(image) == len(plain) and image[:512] == plain[:512] and image[-(2**20) :] == plain[-(2**20) :]
    boot = copy_boot_partition(out.rename(tmp_path / "room.img"), tmp_path / "boot")
    config = Config.read(boot / "roomseer/private/etc/device.toml")
    assert config.device == "room-101" and config.broker_address().tls
    assert config.bundle.read_bytes() == STARTER_PATH.read_bytes()
    assert json.loads((boot / "roomseer/private/network.json").read_text())["wifi_password"] == PASSWORD
    (cmdline,) = (boot / "cmdline.txt").read_text().splitlines()
    assert "firstboot cfg80211.ieee80211_regdom=DE systemd.run=/boot/firstrun.sh " in cmdline

    def is_in_image(file):
        lines = [line for line in file.read_bytes().splitlines() if not line.startswith(b"-----")]
        return lines[-2 if len(lines) > 2 else 0] in image or base64.b64encode(b"".join(lines)) in image

    assert is_in_image(site.devices_folder / "room-101/device.key")
    others = [path for path in site.secrets_folder.iterdir() if path.is_file() and path.suffix != ".pub"]
    others += [*site.broker_folder.glob("*.key"), *site.devices_folder.glob("room-102/*.key")]
    assert len(others) >= 6 and not [path for path in others if is_in_image(path)]


@pytest.mark.parametrize(
    ("release", "leftovers", "python", "has_cloud_init"),
    [
        ("bookworm", {}, "3.11", False),
        ("early-trixie", {}, "3.13", False),
        ("trixie", {}, "3.13", True),
        ("bookworm", {"meta-data": b"", "user-data": b""}, "3.11", False),
        ("early-trixie", {"meta-data": b"", "user-data": b""}, "3.13", False),
    ],
)
def test_the_system_is_told_by_its_contents(tmp_path, release, leftovers, python, has_cloud_init):
    system = PiOs.recognise(MountedPartition(make_boot_folder(tmp_path, boot_files(release) | leftovers)))
    assert (system.target.python, system.has_cloud_init) == (python, has_cloud_init)


def test_cloud_init_accepts_its_files_and_they_hold_no_secret(flash, tmp_path):
    need(shutil.which("cloud-init"), "cloud-init is not installed")
    boot = make_boot_folder(tmp_path / "boot", boot_files("trixie"))
    flash("room-101", "--boot", boot)
    assert not (boot / "firstrun.sh").exists()
    assert not any("ord" in (boot / name).read_text() for name in ("user-data", "network-config"))
    check = ["cloud-init", "schema", "--config-file", boot / "user-data"]
    result = subprocess.run(check, capture_output=True, text=True)
    assert result.returncode == 0 and "Valid" in result.stdout, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (boot_files("bookworm") | {"kernel7.img": b""}, "32-bit"),
        (boot_files("future"), "neither Bookworm nor Trixie"),
        (boot_files("bookworm") | {"kernel8.img": b"\x1f\x8b damaged"}, "neither Bookworm nor Trixie"),
        (boot_files("bookworm") | {"roomseer.log": b""}, "already been started"),
        ({"grub.cfg": b""}, "is not Raspberry Pi OS"),
    ],
)
def test_an_unfit_system_is_refused_and_leaves_nothing(flash, tmp_path, files, cause):
    stock = make_image(tmp_path / "stock.img", files, boot_mib=4)
    assert cause in flash("room-101", "--image", stock, "--out", tmp_path / "out/room.img", status=2)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: image[:-512], "cut short"),
        (lambda image: lzma.compress(image, preset=0)[:-100], "cut short"),
        (lambda image: b"<html>Not found</html>", "no disk image"),
        (lambda image: image[:450] + b"\xee" + image[451:], "partitions of Raspberry Pi OS"),
        (lambda image: image[:512] + bytes(len(image)), "mtools cannot"),
        (lambda image: image, "MiB free"),
    ],
)
def test_a_bad_image_is_refused_and_the_old_output_stays(flash, tmp_path, spoil, cause):
    stock, out = make_image(tmp_path / "stock.img", boot_files("trixie"), boot_mib=4), tmp_path / "room.img"
    stock.write_bytes(spoil(stock.read_bytes()))
    out.write_text("earlier")
    assert cause in flash("room-101", "--image", stock, "--out", out, "--yes", status=2)
    assert out.read_text() == "earlier" and not list(tmp_path.glob(".roomseer*"))


def test_no_file_is_lost_unasked_and_no_room_inherits_an_image(flash, tmp_path):
    stock, out = make_image(tmp_path / "stock.img", boot_files("trixie")), tmp_path / "room.img"
    assert "cannot be the output" in flash("room-101", "--image", stock, "--out", stock, "--yes", status=2)
    flash("room-101", "--image", stock, "--out", out)
    assert b"bootcmd" in PartitionInImage(out, out, 2**20).read("user-data")
    assert "--yes" in flash("room-102", "--image", stock, "--out", out, status=2)
    assert "already flashed" in flash("room-102", "--image", out, "--out", tmp_path / "other.img", status=2)


def test_a_boot_folder_flashed_again_keeps_nothing_of_the_first_room(site, flash, tmp_path):
    boot = make_boot_folder(tmp_path / "boot", boot_files("bookworm"))
    flash("room-101", "--boot", boot)
    (tmp_path / "same clusters").hardlink_to(boot / "roomseer/private/etc/device.key")
    flash("room-102", "--boot", boot)
    assert set((tmp_path / "same clusters").read_bytes()) == {0}
    assert (boot / "cmdline.txt").read_text().count("systemd.run=") == 1
    assert json.loads((boot / "roomseer/kit.json").read_text())["identity"] == "hq/room-102"
    pinned = [line.split()[0] for line in (site.folder / "known_hosts").read_text().splitlines()]
    assert pinned == ["room-101", "room-102"]


def test_a_config_that_names_a_key_of_the_site_is_refused(site, flash, tmp_path):
    path = site.device_config_path("room-101")
    seal_key = site.device_config("room-101").seal_key_file.name
    path.write_text(path.read_text().replace(seal_key, "../../secrets/authority.key"))
    boot = make_boot_folder(tmp_path / "boot", boot_files("trixie"))
    assert "no device may have" in flash("room-101", "--boot", boot, status=2)


def test_missing_mtools_is_named(flash, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "package mtools" in flash("room-101", "--image", "a.img", "--out", tmp_path / "b.img", status=2)


def make_wheel(folder, name, requires=()):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
    about = {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n"}
    content = wheels.zipped({f"{name}-1.dist-info/{key}": text.encode() for key, text in about.items()})
    (folder / f"{name}-1-py3-none-any.whl").write_bytes(content)


def test_dependencies_follow_the_targets_markers_and_are_downloaded_once(tmp_path, monkeypatch):
    python = "3.11" if sys.version_info[:2] == (3, 10) else "3.10"
    (index := tmp_path / "index").mkdir()
    make_wheel(index, "top", [f"there; python_version == '{python}'", f"here; python_version != '{python}'"])
    make_wheel(index, "there")
    make_wheel(index, "here")
    monkeypatch.setattr(wheels, "_declared_dependencies", lambda: ["top", "onnx; extra == 'workstation'"])
    monkeypatch.setitem(wheels._PINS, python, ())
    for name, value in {"ROOMSEER_CACHE": tmp_path, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": index}.items():
        monkeypatch.setenv(name, str(value))
    target = wheels.Target(python, "aarch64", "2.17")
    first = wheels.dependency_wheels(target)
    assert [path.name.partition("-")[0] for path in first] == ["there", "top"]
    shutil.rmtree(index)
    assert wheels.dependency_wheels(target) == first


def test_a_clone_ships_the_dependencies_of_its_code_and_not_of_its_last_install(monkeypatch):
    need(Path(wheels.__file__).parents[3] == Path(__file__).parents[3], "roomseer is not installed editable")
    monkeypatch.setattr("importlib.metadata.requires", lambda _: ["numpy"])
    assert any(each.startswith("cryptography") for each in wheels._declared_dependencies())


def test_a_32_bit_machine_is_refused():
    with pytest.raises(InputError, match="64-bit"):
        wheels.Target("3.11", "a 32-bit system", "2.36")
