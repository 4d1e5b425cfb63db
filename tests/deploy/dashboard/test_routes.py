"""The routes' file, as users write it."""

import subprocess
import sys

import pytest

from roomseer_deploy.dashboard.notices.routes import read_routing
from roomseer_deploy.site.backup import restore_backup, write_backup
from roomseer_deploy.site.routes_file import BLANK_ROUTES, ROUTES_FILE, WEBHOOK_FILE
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
from support.routes import write_routes
from support.sites import make_site

JSON = "json://127.0.0.1:1/s3cret"


@pytest.fixture(scope="module")
def whole_site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("routes") / "site", ["lab-1", "lab-2", "sud", "hall"])
    write_private(site.devices_folder / "sud/room.toml", 'title = "Büro Süd [alt]"\nfloor = "2"')
    with site.device_config_path("hall").open("a") as config:
        config.write('\n[[rules]]\nname = "crowded"\nstate = "people"\nabove = 6\n')
    return site


@pytest.fixture
def site(whole_site, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    return whole_site


@pytest.mark.parametrize(
    ("keys", "devices"),
    [
        ({}, None),
        ({"rooms": "LAB-*"}, {"lab-1", "lab-2"}),
        ({"rooms": ["büro süd [alt]", "hall"]}, {"sud", "hall"}),
        ({"floors": [2], "rooms": "hall"}, {"sud", "hall"}),
    ],
)
def test_rooms_are_chosen_by_either_name_by_wildcard_or_by_floor(site, keys, devices):
    write_routes(site, desk=keys)
    assert read_routing(site).routes[0].choice.devices == devices


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"room": "hall"}, "unknown key room. Write rooms"),
        ({"rooms": "hal"}, 'route "desk": there is no room "hal". Write hall'),
        ({"rooms": []}, "rooms: .* at least 1"),
        ({"rooms": JSON}, "is no name"),
        ({"floors": "3"}, 'there is no floor "3". Choose from 2'),
        ({"hours": "9-5"}, "hours: cannot read"),
        ({"faults": ["silent"]}, "'silence', 'problems' or 'broker'"),
        ({"rules": []}, "it takes nothing"),
        ({"url": "jsno://127.0.0.1/s3cret"}, "is no jsno:// URL that Apprise can use"),
        ({"url": "http://127.0.0.1/s3cret"}, "write `webhook =`"),
        ({"url": f"{JSON}, {JSON}"}, "holds several URLs"),
        ({"url": "s3cret"}, "does not begin with a scheme"),
        ({"url": "mailto://127.0.0.1:1?from=a@example.com&to=s3cret"}, "no valid recipient"),
        ({"url": JSON, "webhook": "http://127.0.0.1/s3cret"}, "either `url` or `webhook`"),
        ({"webhook": JSON}, "is not a webhook's URL"),
    ],
)
def test_a_mistake_is_named_and_no_url_is_quoted(site, keys, message, caplog):
    caplog.set_level("DEBUG")
    write_routes(site, desk=keys)
    with pytest.raises(InputError, match=message) as refusal:
        read_routing(site)
    assert "s3cret" not in str(refusal.value) + caplog.text


def test_a_file_that_others_can_read_and_a_name_that_is_taken_are_refused(site, monkeypatch):
    write_routes(site, webhook={})
    (site.folder / ROUTES_FILE).chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        read_routing(site)
    (site.folder / ROUTES_FILE).chmod(0o600)
    monkeypatch.setenv("ROOMSEER_WEBHOOK", "http://127.0.0.1:1/")
    with pytest.raises(InputError, match="Rename the route"):
        read_routing(site)


def test_a_rule_that_no_room_has_is_doubted(site):
    write_routes(site, desk={"rules": ["crowded", "camera_*", "glas_break"]})
    assert read_routing(site).doubts == [
        'The route "desk" names the rule "glas_break", which no room has. Write glass_break.'
    ]


def test_a_new_site_has_a_private_file_that_git_ignores_and_a_backup_keeps(tmp_path):
    site = make_site(tmp_path / "site")
    path = site.folder / ROUTES_FILE
    assert (path.read_text(), path.stat().st_mode & 0o777) == (BLANK_ROUTES, 0o600)
    assert "/dashboard/" in (site.folder / ".gitignore").read_text().split()
    write_routes(site, desk={})
    write_private(site.folder / WEBHOOK_FILE, "http://127.0.0.1:1/")
    write_backup(site, tmp_path / "site.backup", "several words")
    restored = restore_backup(tmp_path / "site.backup", tmp_path / "restored", "several words")
    assert [route.name for route in read_routing(restored).routes] == ["desk", "webhook"]


def test_webhooks_alone_do_not_load_apprise(site):
    write_routes(site, desk={})
    program = (
        "import sys, pathlib; from roomseer_deploy.dashboard.notices import notifier, routes;"
        "routing = routes.read_routing(routes.Site.open(pathlib.Path(sys.argv[1])));"
        "assert routing.routes and 'apprise' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, site.folder], check=True)
