"""Writing a card. The disks are described by a stand-in for lsblk, and the card is a file."""

import os

import pytest

from roomseer_deploy.flash import disk
from roomseer_deploy.flash.disk import Card
from roomseer_deploy.flash.image import BLOCK_BYTES
from roomseer_edge.core.errors import InputError
from support.pi_images import CARD_READER, PARTITION


@pytest.fixture
def facts(monkeypatch):
    facts = dict(CARD_READER)
    monkeypatch.setattr(disk, "_lsblk", lambda _: dict(facts))
    return facts


@pytest.fixture
def card(tmp_path, facts):
    (tmp_path / "card").write_bytes(b"\xff" * 3 * BLOCK_BYTES)
    return Card.inspect(tmp_path / "card", BLOCK_BYTES)


@pytest.fixture
def image(tmp_path):
    (tmp_path / "image").write_bytes(os.urandom(2 * BLOCK_BYTES + 4096))
    return tmp_path / "image"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "part"}, "is a partition"),
        ({"children": [PARTITION | {"mountpoint": "/"}]}, "system disk"),
        ({"children": [PARTITION | {"mountpoint": "[SWAP]"}]}, "system disk"),
        ({"children": [PARTITION | {"children": [PARTITION | {"type": "crypt"}]}]}, "system disk"),
        ({"children": [PARTITION | {"fstype": "zfs_member"}]}, "system disk"),
        ({"rm": False, "tran": "sata"}, "built-in"),
        ({"children": [PARTITION | {"mountpoint": "/media/photos"}]}, "mounted at /media/photos"),
        ({"size": 2 * 10**9}, "holds 2.0 GB"),
        ({"size": 0}, "has no card in it"),
        ({"ro": True}, "write-protected"),
    ],
)
def test_a_disk_that_may_be_something_else_is_refused(tmp_path, facts, change, cause):
    facts |= change
    with pytest.raises(InputError, match=cause):
        Card.inspect(tmp_path / "card", 3 * 10**9)


def test_the_card_is_shown_and_written(card, image):
    assert str(card).endswith("SD Reader, 32.0 GB\n  sdb1: 32.0 GB exfat PHOTOS")
    card.write(image, lambda *_: None)
    assert card.path.read_bytes().startswith(image.read_bytes())


def test_a_card_that_loses_data_is_refused_and_does_not_boot(card, image):
    def lose_a_byte(step, *_):
        if step == "Writing":
            with card.path.open("r+b") as file:
                file.seek(BLOCK_BYTES)
                file.write(bytes(64))

    with pytest.raises(InputError, match="does not read back"):
        card.write(image, lose_a_byte)
    assert card.path.read_bytes()[:512] == bytes(512)


def test_a_card_that_was_swapped_after_the_question_is_left_alone(card, facts, image):
    facts["children"] = [PARTITION | {"label": "BACKUP"}]
    with pytest.raises(InputError, match="no longer the card"):
        card.write(image, lambda *_: None)
    assert set(card.path.read_bytes()) == {0xFF}
