"""Several rooms in one command. The card reader is a file, which a stand-in for lsblk describes."""

import json
import lzma
import shutil
import struct
from pathlib import Path
from unittest import mock

import pytest

from roomseer_cli.flash.terminal import TerminalOperator
from roomseer_deploy.flash import destinations, disk, wheels
from roomseer_deploy.flash.boot_partition import PartitionInImage
from roomseer_deploy.flash.guard import Contents
from roomseer_deploy.flash.scratch import scratch_folder
from roomseer_deploy.site.backup import restore_backup, write_backup
from roomseer_deploy.site.flashed import flash_record, unflashed_names
from roomseer_deploy.site.host_keys import pin_host_keys
from roomseer_deploy.site.settings import Revocation
from roomseer_edge.config.device import Config
from roomseer_edge.updates.sealing import PackedSettings
from support.boards import use_stand_in_software
from support.fleet import write_bundle
from support.in_process import printed, refusal
from support.pi_images import BOOT_OFFSET_BYTES, CARD_READER, boot_files, make_boot_folder, make_image, mtools
from support.sites import make_site

ROOMS = ["a", "b", "c"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    use_stand_in_software(monkeypatch, tmp_path)
    monkeypatch.setenv("ROOMSEER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("os.fsync", lambda _: None)
    return make_site(
        tmp_path / "site", ROOMS, wifi_ssid="Office", wifi_password="wifi-secret", wifi_country="DE"
    )


@pytest.fixture
def flash(site, tmp_path):
    """Returns all that the command prints."""
    options = "--site", site.folder, "--bundle", write_bundle(tmp_path / "bundle.zip", "1")
    return lambda *arguments, **more: "".join(printed("flash", *arguments, *options, **more))


@pytest.fixture
def folders(tmp_path):
    for name in ROOMS:
        make_boot_folder(tmp_path / "cards" / name, boot_files("trixie"))
    return tmp_path / "cards" / "{room}"


@pytest.fixture
def stock(tmp_path):
    return make_image(tmp_path / "stock.img", boot_files("trixie"), boot_mib=8)


@pytest.fixture
def hands(monkeypatch):
    """What the user does at each request for a card, before pressing Enter. After the last comes Ctrl-C."""
    moves, await_card = [], TerminalOperator.await_card

    def move_and_answer(*arguments):
        if not moves:
            raise KeyboardInterrupt
        moves.pop(0)()
        await_card(*arguments)

    monkeypatch.setattr(TerminalOperator, "await_card", move_and_answer)
    return moves


class Reader:
    def __init__(self, path):
        self.path, self.facts, self.taken_out = path, CARD_READER, []

    def swap(self, **facts):
        def move():
            if self.path.exists():
                self.taken_out.append(self.holds())
            self.path.write_bytes(bytes(512))
            self.facts = CARD_READER | facts

        return move

    def holds(self):
        return Contents.of(PartitionInImage(self.path, self.path, BOOT_OFFSET_BYTES)).identity


@pytest.fixture
def reader(tmp_path, monkeypatch):
    reader = Reader(tmp_path / "sdb")
    monkeypatch.setattr(disk, "_lsblk", lambda _: reader.facts)
    monkeypatch.setattr(destinations, "_is_device", lambda path: path == reader.path)
    return reader


def leave_it_in():
    pass


def test_all_rooms_go_to_their_own_boot_folders_and_are_recorded(site, flash, folders, monkeypatch):
    monkeypatch.setattr(wheels, "project_wheel", gather := mock.Mock(wraps=wheels.project_wheel))
    (site.devices_folder / "b/room.toml").write_text(
        'title = "Büro <b>&"\ncalendar = "https://x.example/secret"'
    )
    assert unflashed_names(site) == ROOMS

    assert "Every room is flashed" in flash("--all", "--boot", folders)

    assert gather.call_count == 1 and unflashed_names(site) == []
    for name in ROOMS:
        on_card = Config.read(folders.with_name(name) / "roomseer/private/etc/device.toml")
        record, config = flash_record(site, name), site.device_config(name)
        assert (on_card.device, on_card.flashed_serial) == (name, record.serial)
        assert PackedSettings.unsealed(record.sealed, config) == PackedSettings.of(config)
    labels = (site.folder / "labels.html").read_text()
    assert labels.count("<section>") == 3 and "Büro &lt;b&gt;&amp;" in labels and "secret" not in labels
    assert " is a: " not in flash("--all", "--boot", folders)


def test_named_rooms_are_flashed_again_only_if_something_has_changed(site, flash, folders):
    flash("a", "b", "--boot", folders)
    path = site.device_config_path("b")
    path.write_text("rotation = 180\n" + path.read_text())
    said = flash(*ROOMS, "--boot", folders)
    assert [name for name in ROOMS if f" is {name}: " in said] == ["b", "c"]
    assert " is a: " in flash("a", "--boot", folders)


def test_every_room_is_checked_before_any_is_written(site, flash, folders):
    shutil.rmtree(folders.with_name("c"))
    assert "cards/c: is no folder" in flash("--all", "--boot", folders, status=2)
    path = site.device_config_path("c")
    path.write_text(path.read_text() + '[[rules]]\nname = "odd"\nevent = "yodel"\n')
    assert flash("--all", "--boot", folders, status=2).startswith("c: rule odd")
    assert not list(folders.parent.rglob("roomseer")) and unflashed_names(site) == ROOMS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--boot", "bootfs"], "NAME... or --all"),
        (["a", "--all", "--boot", "bootfs"], "NAME... or --all"),
        (["a", "b", "--ssh", "me@127.0.0.1"], "Name one room"),
        (["--all", "--boot", "bootfs", "--yes"], "no terminal"),
        (["--all", "--image", "stock.img", "--out", "room.img"], "each room needs its own"),
        (["--all", "--boot", "{room}", "--labels", "stock.img"], "no sheet of labels"),
    ],
)
def test_what_cannot_serve_several_rooms_is_refused(flash, stock, monkeypatch, arguments, cause):
    monkeypatch.chdir(stock.parent)
    assert cause in flash(*arguments, status=2)


def test_images_are_unpacked_once_and_each_holds_its_own_room_alone(
    site, flash, stock, tmp_path, monkeypatch
):
    stock.write_bytes(lzma.compress(stock.read_bytes(), preset=0))
    monkeypatch.setattr(lzma, "LZMAFile", opened := mock.Mock(wraps=lzma.LZMAFile))
    flash("--all", "--image", stock, "--out", tmp_path / "out")

    assert opened.call_count == 2  # for its size, and for its contents
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.img", "b.img", "c.img"]
    assert not list((tmp_path / "cache").iterdir())
    keys = {name: (site.devices_folder / name / "seal.key").read_bytes() for name in ROOMS}
    for name in ROOMS:
        image = (tmp_path / "out" / f"{name}.img").read_bytes()
        assert [owner for owner, key in keys.items() if key in image] == [name]
        assert image.count(b"BEGIN OPENSSH PRIVATE KEY") == 1


def test_every_card_is_inspected_and_a_refused_one_can_be_swapped(site, flash, stock, reader, hands, caplog):
    system_disk = {"mountpoint": "/"}
    hands += [reader.swap(), leave_it_in, reader.swap(**system_disk), reader.swap(model="Backup Drive")]
    hands += [reader.swap(), reader.swap()]
    said = flash("--all", "--image", stock, "--out", reader.path, "--yes", typed="\n\n\n\nn\n\n\n")

    assert [*reader.taken_out, reader.holds()] == ["hq/a", None, None, "hq/b", "hq/c"]
    assert "sdb: is the card of a" in caplog.text and "sdb: is a system disk" in caplog.text
    assert said.count("will be erased") == 1 and "Backup Drive" in said
    assert said.count("Card 2 of 3: insert the one for b") == 4


def test_an_interrupted_run_goes_on_with_the_rest(site, flash, stock, reader, hands, tmp_path, caplog):
    command = "--all", "--image", stock, "--out", reader.path, "--yes"

    def interrupt_the_writing(step, *_):
        if step == "Verifying" and unflashed_names(site) != ROOMS:
            raise KeyboardInterrupt

    hands += [reader.swap(), reader.swap()]
    with mock.patch("roomseer_cli.flash.work.show_progress", interrupt_the_writing):
        said = flash(*command, typed="\n" * 2, status=130)
    assert "Still to flash: b and c. Run the same command again" in said
    assert unflashed_names(site) == ["b", "c"] and not list((tmp_path / "cache").iterdir())

    hands += [leave_it_in]  # the half-written card may be used again
    flash(*command, typed="\n", status=130)
    assert reader.holds() == "hq/b"
    assert "is the card of b" in flash(*command, status=2)  # one room is left, which needs no terminal

    hands += [reader.swap()]
    assert "Card 1 of 1: insert the one for c" in flash(*command, typed="\n")
    assert (site.folder / "labels.html").read_text().count("<section>") == 3


def spoil_its_file_system(card):
    with card.open("r+b") as file:
        file.seek(BOOT_OFFSET_BYTES)
        file.write(bytes(2**16))


def boot_it(card):
    mtools(card, "mcopy", __file__, "::roomseer.log")
    with card.open("r+b") as file:
        file.seek(474)
        file.write(struct.pack("<I", 64 * 10**9 // 512))  # the root partition grows to fill it


def flash_it_elsewhere(card):
    card.with_name("kit.json").write_text('{"identity": "annex/a"}')
    mtools(card, "mmd", "::roomseer")
    mtools(card, "mcopy", card.with_name("kit.json"), "::roomseer")


@pytest.mark.parametrize(
    ("use", "doubt"),
    [
        (spoil_its_file_system, "cannot be read"),
        (boot_it, "has been started"),
        (flash_it_elsewhere, "annex/a, of another site"),
    ],
)
def test_a_card_that_may_be_finished_is_asked_about_even_with_yes(flash, stock, reader, hands, use, doubt):
    use(shutil.copyfile(stock, reader.path))
    before, options = reader.path.read_bytes(), ("--image", stock, "--out", reader.path, "--yes")
    hands += [leave_it_in]
    assert doubt in flash("--all", *options, typed="\nn\n", status=130)
    assert reader.path.read_bytes() == before
    flash("a", *options)  # as in the first release
    assert reader.holds() == "hq/a"


def test_a_room_whose_card_is_spoilt_while_it_is_flashed_again_counts_as_unflashed(
    site, flash, stock, reader
):
    reader.swap()()
    flash("a", "--image", stock, "--out", reader.path, "--yes")
    with mock.patch.object(disk.Card, "_verify", side_effect=KeyboardInterrupt):
        flash("a", "--image", stock, "--out", reader.path, "--yes", status=130)
    assert unflashed_names(site) == ROOMS


@pytest.mark.parametrize(
    ("out", "is_card"), [("/dev/disk/by-id/usb-unplugged", True), ("/dev/shm", False), ("/dev/shm/a", False)]
)
def test_a_reader_that_is_not_plugged_in_is_not_taken_for_a_folder(out, is_card):
    assert destinations.image_destination(None, Path(out), None, is_batch=True).is_shared == is_card


def test_one_rooms_adaptation_does_not_go_to_the_others(site, folders, tmp_path):
    options = "--site", site.folder, "--bundle", write_bundle(tmp_path / "a.zip", "1", room="a")
    assert "is adapted to a" in refusal("flash", "--all", "--boot", folders, *options)


def test_boot_partitions_take_turns_at_one_mount_point(site, flash, hands, tmp_path, caplog):
    boot = tmp_path / "bootfs"

    def mount():
        make_boot_folder(boot, boot_files("bookworm"))

    hands += [mount, leave_it_in, lambda: boot.rename(tmp_path / "first"), mount]
    flash("a", "b", "--boot", boot, typed="\n" * 4)
    kits = [json.loads((card / "roomseer/kit.json").read_text()) for card in (tmp_path / "first", boot)]
    assert [kit["identity"] for kit in kits] == ["hq/a", "hq/b"]
    assert "bootfs: is the card of a" in caplog.text and "bootfs: is no folder" in caplog.text

    flash("c", "--boot", boot)
    assert "is the card of b, which will have to be flashed again" in caplog.text
    assert unflashed_names(site) == ["b"]


def test_what_a_killed_run_left_is_removed_and_a_running_one_is_not_disturbed(tmp_path):
    with scratch_folder(tmp_path) as running:
        (running / "unfinished").write_text("secrets")
        killed = shutil.copytree(running, f"{running}-killed")
        with scratch_folder(tmp_path):
            assert (running / "unfinished").exists() and not (tmp_path / killed).exists()


def test_rooms_of_the_first_release_count_as_flashed_unless_they_were_replaced_since(site):
    for name, key in [("a", "A1"), ("b", "B1"), ("c", "C1"), ("c", "C2")]:
        pin_host_keys(site, name, [f"ssh-ed25519 {key}"])
    replaced = [Revocation(device=name, date="2026-01-01", serials=[], stage="replaced") for name in "bc"]
    site.update(revocations=replaced)
    assert unflashed_names(site) == ["b"] and flash_record(site, "a") is None


def test_a_backup_carries_the_records(site, flash, folders, tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.site.backup_file.SCRYPT_COST", 2)
    flash("a", "--boot", folders)
    write_backup(site, tmp_path / "hq.backup", "several words")
    restored = restore_backup(tmp_path / "hq.backup", tmp_path / "second", "several words")
    assert flash_record(restored, "a") == flash_record(site, "a") is not None
