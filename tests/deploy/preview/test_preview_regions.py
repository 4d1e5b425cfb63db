"""What the preview writes into `device.toml`, and what it accepts from a device."""

import json
import struct
from unittest import mock

import cv2
import numpy as np
import pytest

from roomseer_deploy.preview.packets import unpacked
from roomseer_deploy.preview.regions import Layout, NamedRegion, with_regions, write_regions
from roomseer_deploy.preview.saving import Edit, save_and_push
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from support.sites import make_site, running_broker

SQUARE = ((0.1, 0.1), (0.5, 0.1), (0.5, 0.5), (0.1, 0.5))
TRIANGLE = ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0))
RULE = '[[rules]]\nname = "queue"\nstate = "people"\nzone = "door"\nabove = 2\n'
JPEG = cv2.imencode(".jpg", np.zeros((6, 8, 3), np.uint8))[1].tobytes()


def zone(name, corners=SQUARE):
    return NamedRegion(kind="zones", name=name, corners=corners)


def rewritten(path, text, regions):
    path.write_text(text)
    before = Config.read(path)
    after = with_regions(before, regions)
    write_regions(path, before, after)
    assert Config.read(path).model_dump() == after.model_dump()
    return path.read_text()


def test_only_what_changed_is_written_and_comments_stay(tmp_path):
    kept = "# Seats\n[zones]\ndoor = [ 0.10, 0.1,  0.5, 0.5 ]  # the way in\n"
    text = f"{kept}desk = [[0, 0], [1, 0], [0, 1]]  # by the wall\nsofa = [0, 0, 1, 1]\n\n{RULE}"
    regions = [zone("door"), zone("table", TRIANGLE), zone("new")]
    assert rewritten(tmp_path / "device.toml", text, regions) == (
        f"{kept}table = [[0, 0], [1, 0], [0, 1]]  # by the wall\nnew = [0.1, 0.1, 0.5, 0.5]\n\n{RULE}"
    )


@pytest.mark.parametrize(
    "zones",
    [
        "",
        "zones = { door = [0, 0, 1, 1], sofa = [0, 0, 0.5, 1] }\n",
        "zones.door = [0, 0, 1, 1]\nrotation = 90\n",
        "zones.door = [0, 0, 1, 1]\nrotation = 90\nzones.sofa = [0, 0, 0.5, 1]\n",
        '[zones]\n"door" = [\n  [0, 0],\n  [1, 0],\n  [1, 1],\n]',
    ],
)
@pytest.mark.parametrize("names", [[], ["desk"], ["door", "101"]])
def test_every_way_of_writing_a_table_can_be_changed(tmp_path, zones, names):
    mask = NamedRegion(kind="privacy_masks", name="door", corners=TRIANGLE)
    text = rewritten(tmp_path / "device.toml", f'site = "s"\n{zones}', [*map(zone, names), mask])
    assert "door = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]" in text


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """No broker runs for it."""
    site = make_site(tmp_path_factory.mktemp("site") / "site", ["a"])
    path = site.device_config_path("a")
    path.write_text(f"{path.read_text()}[zones]\ndoor = [0, 0, 1, 1]\n{RULE}")
    return site


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        ([zone("entrance")], "the rule queue needs the zone door"),
        ([zone("door"), zone("door", TRIANGLE)], "two regions of one kind are named door"),
        ([zone("door"), zone('a"\nb')], "cannot name a region"),
        ([zone("door", ((0, 0), (1, 0), (0, 1), (1, 1)))], "zones door: has sides that cross"),
    ],
)
def test_a_bad_edit_changes_nothing(site, regions, cause):
    written = site.device_config_path("a").read_text()
    with pytest.raises(InputError, match=cause):
        save_and_push(site, "a", Edit(base=Layout.of(site.device_config("a")), regions=regions))
    assert site.device_config_path("a").read_text() == written


def test_edits_made_meanwhile_are_kept_and_a_failed_push_stays_saved(site):
    path = site.device_config_path("a")
    edit = Edit(base=Layout.of(site.device_config("a")), regions=[zone("door")])
    path.write_text(f"rotation = 90\n{path.read_text()}")
    with pytest.raises(InputError, match="were changed after this page had loaded them"):
        save_and_push(site, "a", edit)

    path.write_text(path.read_text().replace("rotation = 90", "microphone = false"))
    outcome = save_and_push(site, "a", edit)
    assert outcome.message.startswith("Saved, but the push failed. Broker")
    assert outcome.saved.regions == edit.regions
    assert (site.device_config("a").microphone, site.device_config("a").zones) == (False, {"door": SQUARE})

    with running_broker(site), mock.patch("roomseer_deploy.fleet.claim.OBJECTION_S", 0):
        outcome = save_and_push(site, "a", Edit(base=outcome.saved, regions=edit.regions))
    assert outcome.message.startswith("Saved, but not yet in force. a: offline")


def packet(jpeg=JPEG, **fields):
    return json.dumps({"camera": "ok"} | fields).encode() + b"\n" + jpeg


def test_a_picture_is_read_unless_the_camera_is_paused():
    assert unpacked(packet()).picture.shape == (6, 8, 3)
    assert unpacked(packet(camera="paused")).picture is None


@pytest.mark.parametrize(
    "bad",
    [
        b"",
        packet(camera="\x1b[2J"),
        packet(rotation_deg=45),
        packet(places_xy=[[float("nan"), 0]]),
        packet(places_xy=[[0, 0]] * 1000),
        packet(JPEG[:40]),
        packet(JPEG.replace(struct.pack(">BHH", 8, 6, 8), struct.pack(">BHH", 8, 30_000, 30_000))),
        packet(cv2.imencode(".png", np.zeros((6, 8), np.uint8))[1].tobytes()),
    ],
    ids=["empty", "status", "rotation", "nan", "crowd", "cut", "huge", "png"],
)
def test_nothing_else_is_taken_for_a_preview(bad):
    with pytest.raises(ValueError):
        unpacked(bad)
