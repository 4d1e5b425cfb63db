"""`preview ROOM`: a running device behind a real sshd, with Mosquitto and the page in Chromium."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from roomseer_deploy.flash.ssh import ADDRESS_FILE
from roomseer_deploy.preview import session
from roomseer_deploy.preview.camera import RemoteCamera
from roomseer_deploy.preview.server import serving
from roomseer_deploy.site.host_keys import drop_host_keys, pin_host_keys
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.core.errors import FailureError
from roomseer_trainer.compose.video_file import write_video
from support.boards import Board, use_own_ssh_settings
from support.dashboard import chromium, request
from support.fleet import running_device
from support.in_process import printed, refusal, roomseer
from support.media import room_noise
from support.pipelines import filmed
from support.sites import logged_in, make_site, running_broker
from support.waiting import free_port, wait_until

expect.set_options(timeout=15_000)

ROOM = "101"  # which could also be a camera's number
SETTINGS = 'tasks = ["presence"]\n\n[privacy_masks]\nwindow = [0.8, 0, 1, 0.4]  # agreed in May\n'
BRIGHTNESS = """([x, y]) => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1);
  return data[3] ? data[0] : NaN;
}"""


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Its sshd admits the site's key, and the site knows its host key."""
    site, board = make_site(tmp_path / "the 100% site", [ROOM]), Board(tmp_path / "board")
    path = site.device_config_path(ROOM)
    path.write_text(path.read_text() + SETTINGS)
    state = board.root / "var/lib/roomseer"
    state.symlink_to(state.rename(tmp_path / f"state-{ROOM}"))
    monkeypatch.setattr("roomseer_deploy.fleet.claim.OBJECTION_S", 0)
    key = use_own_ssh_settings(monkeypatch, tmp_path)
    key.with_suffix(".pub").write_text(site.ssh_public_key)
    with board.sshd(key) as port:
        path.with_name(ADDRESS_FILE).write_text(f"127.0.0.1:{port}")
        pin_host_keys(site, ROOM, [board.read("etc/ssh/ssh_host_ed25519_key.pub").strip()])
        yield SimpleNamespace(site=site, path=path, root=board.root)


@pytest.fixture
def device(board, tmp_path):
    write_video(tmp_path / "room.mp4", (frame.image for frame in filmed([], 2)), room_noise(2))
    with (
        running_broker(board.site),
        running_device(board.site, ROOM, tmp_path / "room.mp4", STARTER_PATH) as device,
    ):
        yield device


def failure(site):
    (line,) = printed("preview", ROOM, "--site", site.folder, status=1)[1].splitlines()
    return line


def point_at(page, x, y):
    box = page.locator("#regions").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end):
    page.mouse.move(*point_at(page, *start))
    page.mouse.down()
    page.mouse.move(*point_at(page, *end))
    page.mouse.up()


def test_regions_are_drawn_on_the_live_picture_and_pushed(board, device):
    def wait_for_black(point, is_black=True):
        def is_so():
            brightness = page.evaluate(BRIGHTNESS, point)
            return brightness < 10 if is_black else brightness > 30

        wait_until(is_so)

    with (
        closing(RemoteCamera(board.site, ROOM)) as camera,
        serving(board.site, ROOM, camera) as link,
        chromium() as browser,
    ):
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.goto(link)
        wait_for_black((0.85, 0.3))
        wait_for_black((0.1, 0.1), False)
        device.wait_for("health", preview=True)
        assert "Somebody else is looking" in failure(board.site)

        page.click("[data-kind=zones]")
        drag(page, (0.3, 0.3), (0.6, 0.9))
        page.keyboard.type("table")
        drag(page, (0.4, 0.5), (0.5, 0.5))
        page.click("[data-kind=privacy_masks]")
        for corner in [(-0.01, -0.01), (0.4, 0), (0, 0.5), (0, 0)]:
            page.mouse.click(*point_at(page, *corner))
        page.mouse.click(*point_at(page, 0.9, 0.1))
        drag(page, (0.8, 0.4), (0.9, 0.2))

        written = board.path.read_text()
        page.click("#save")
        expect(page.locator("dialog")).to_contain_text("101 would lose its privacy mask window")
        page.click("#decline")
        expect(page.locator("#outcome")).to_have_text("Nothing was saved or pushed.")
        assert board.path.read_text() == written

        page.click("#save")
        page.click("#agree")
        expect(page.locator("#outcome")).to_contain_text("Saved and pushed. 101: done")
        assert "table = [0.4, 0.3, 0.7, 0.9]\n" in board.path.read_text()
        assert "window = [0.9, 0.0, 1.0, 0.2]  # agreed in May\n" in board.path.read_text()
        wait_for_black((0.1, 0.1))
        wait_for_black((0.85, 0.3), False)
        device.wait_for("state", lambda state: "table" in (state.get("zones") or {}))

        # The site's rotation is not pushed yet. Under it, the device's masks would hide other places.
        board.site.update(rotation=180)
        page.reload()
        expect(page.locator("#remark")).to_contain_text("runs with rotation 0, but its settings say 180")
        wait_for_black((0.9, 0.9))
        page.click("#save")
        expect(page.locator("dialog")).to_contain_text("privacy mask private-1")
        page.keyboard.press("Escape")
        expect(page.locator("#outcome")).to_have_text("Saved, but not pushed.")
        assert faults == []


def test_a_device_stops_when_nobody_asks_and_shows_nothing_in_a_pause(board, device, monkeypatch):
    monkeypatch.setattr(session, "LEASE_S", 1)
    with closing(RemoteCamera(board.site, ROOM)) as camera:
        camera.look()
        announced = device.wait_for("health", preview=True)
        device.wait_for("health", lambda health: health["t"] > announced["t"], preview=False)
        wait_until(lambda: camera.look().picture is not None)

    monkeypatch.chdir(board.site.folder)
    assert "▀" in roomseer("preview", ROOM, "--once")
    with logged_in(board.site.operator_addresses()[0]) as operator:
        assert operator.may_write(f"roomseer/hq/{ROOM}/set/pause", "ON")
    device.wait_for("state", paused=True)
    assert "The room is paused" in failure(board.site)


def test_only_the_first_browser_to_open_the_link_is_let_in(board):
    with closing(RemoteCamera(board.site, ROOM)) as camera, serving(board.site, ROOM, camera) as link:
        of_link = f"Bearer {link.partition('#')[2]}"
        assert request(link, "/api/room", Authorization=of_link).status == 401
        own = "Bearer " + json.loads(request(link, "/api/token", {}, Authorization=of_link).text)
        assert request(link, "/api/token", {}, Authorization=of_link).status == 401

        answer = request(link, "/api/room", Authorization=own)
        assert (answer.status, answer.headers["Cache-Control"]) == (200, "no-store")
        for path, body in [("/api/picture?rotation_deg=0", None), ("/api/room", None), ("/api/room", {})]:
            assert request(link, path, body).status == 401
            assert request(link, path, body, Authorization=own, Host="example.org").status == 403
            assert request(link, path, body, Authorization=own, Origin="http://127.0.0.1:1").status == 403


@pytest.mark.parametrize(
    ("instead", "reason"),
    [
        ("printf 'Welcome to this machine'", "What it sends is no preview"),
        ("printf '\\033[2Jno sudo' >&2; exit 1", "101: [2Jno sudo"),
        ("printf '\\0\\0\\0\\11{'; exit", "the connection was lost"),
    ],
)
def test_a_machine_that_does_not_relay_is_one_line(board, instead, reason):
    (board.root / "hook").write_text(instead)
    assert reason in failure(board.site)


def test_a_machine_that_says_nothing_is_given_up(board, monkeypatch):
    monkeypatch.setattr(session, "PATIENCE_S", 0)
    with (
        closing(RemoteCamera(board.site, ROOM)) as camera,
        pytest.raises(FailureError, match="does not answer"),
    ):
        camera.look()


def test_each_reason_why_a_room_cannot_be_seen_is_one_line(board, monkeypatch):
    assert "roomseer is not running on the device" in failure(board.site)
    drop_host_keys(board.site, ROOM)
    assert "does not have this room's host key" in failure(board.site)
    board.path.with_name(ADDRESS_FILE).write_text(f"127.0.0.1:{free_port()}")
    assert "It cannot be reached" in failure(board.site)

    monkeypatch.chdir(board.site.folder)
    assert "is no device of the site" in refusal("preview", "room-101")
    assert "go with a room" in refusal("preview", "--port", 8000)
