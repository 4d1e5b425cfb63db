"""On an existing broker, the operator's password reaches no device."""

import pytest

from roomseer_deploy.flash.room_setup import RoomSetup
from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.site.creation import init_site
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError
from support.sites import files_of, share_operators_account, site_command

SECRET = "the operator's secret"
COLUMNS = "MQTT user and MQTT password"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "bundle").write_text("models")
    return init_site(tmp_path / "site", "mqtt://admin@127.0.0.1:1", existing=True, password=SECRET)


def add(site, *rows, options=(), status=0):
    sheet = site.folder.parent / "rooms.csv"
    sheet.write_text("\n".join(["Room,MQTT user,MQTT password,Wi-Fi,Wi-Fi password,Country", *rows]))
    return site_command(site.folder, "add", "--csv", sheet, *options, status=status)


def kit(site, name):
    return RoomSetup.read(Site.open(site.folder), name, site.folder.parent / "bundle")


@pytest.mark.parametrize("row", ["b,,", f"b,room-b,{SECRET}", "b,admin,another"])
def test_a_device_without_an_account_of_its_own_is_refused(site, row):
    before = files_of(site.folder)
    said = add(site, "a,room-a,its own", row, status=2)
    assert "row 3" in said and COLUMNS in said and SECRET not in said
    assert COLUMNS in site_command(site.folder, "add", "b", status=2)
    assert files_of(site.folder) == before


def test_a_broker_without_accounts_needs_none(tmp_path):
    site = init_site(tmp_path / "site", "mqtt://127.0.0.1:1", existing=True)
    site_command(site.folder, "add", "a")
    assert site.device_config("a").broker_address().username is None


def test_a_device_that_already_holds_it_is_named_and_not_flashed_until_it_has_its_own(site, caplog):
    add(site, "a,room-a,its own", "b,room-b,for now")
    share_operators_account(site, "b")
    assert add(site, "a,,", "b,,").split() == ["unchanged", "a", "unchanged", "b"]
    assert "cannot be flashed or sent settings: b." in caplog.text
    with pytest.raises(InputError, match=COLUMNS):
        kit(site, "b")

    add(site, "b,room-b,its own at last")
    assert not any(SECRET.encode() in content for content in kit(site, "b").files.values())


def test_a_push_does_not_carry_it(mosquitto, tmp_path):
    mosquitto.start()
    site = init_site(
        tmp_path / "site", mosquitto.url.replace("//", "//admin@"), existing=True, password=SECRET
    )
    add(site, "a,room-a,its own", "b,room-b,for now")
    share_operators_account(site, "b")
    with surveyed(Site.open(site.folder)) as fleet:
        assert len(plans.push_settings(fleet, ["a"], 20)) == 1
        with pytest.raises(InputError, match=COLUMNS):
            plans.push_settings(fleet, None, 20)


def test_a_replacement_does_not_inherit_it(site):
    add(site, "a,room-a,its own")
    site.update(revocations=[{"device": "a", "date": "2026-01-01", "serials": [], "stage": "enforced"}])
    assert COLUMNS in add(site, "a,,", options=["--replace"], status=2)


def test_it_does_not_travel_as_another_password(site):
    add(site, f"a,room-a,its own,Office,{SECRET},DE")
    with pytest.raises(InputError, match="Wi-Fi 'Office' is also the operator's"):
        kit(site, "a")
