"""The banners about notices, in a browser."""

from playwright.sync_api import expect

from support.dashboard import webhook_server
from support.page import MARKUP, open_office
from support.routes import write_routes


def test_the_page_says_what_nobody_was_told(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with webhook_server() as hook, open_office(tmp_path) as office:
        page, rooms = office.page, office.rooms
        hook.status_of = lambda body: 400 if "bold" in body["text"] else 200
        write_routes(office.site, desk={"webhook": hook.url, "rules": ["glass_break", "alram"]})
        expect(page.get_by_text('names the rule "alram", which no room has. Write alarm.')).to_be_visible()

        rooms.alert("lab", "1", message=MARKUP)
        rooms.alert("lab", "2")
        rooms.alert("atrium", "3", rule="alarm")
        dropped = page.get_by_text('A notice was dropped from the route "desk"')
        expect(dropped).to_contain_text(f"Alert in lab: {MARKUP} (raised ")
        unrouted = page.get_by_text('No route takes these recent alerts: "alarm" in atrium.')
        expect(unrouted).to_be_visible()
        assert "s3cret" not in page.content()

        write_routes(office.site, [{"rules": "alarm"}], desk={"webhook": hook.url, "rules": "glass_break"})
        expect(unrouted).to_have_count(0)
        expect(page.get_by_text("alram")).to_have_count(0)
        expect(dropped).to_be_visible()
