"""Notices on their way to mail and HTTP servers on loopback."""

import threading
import time
from dataclasses import replace
from datetime import datetime
from unittest import mock

import pytest
from apprise import Apprise

from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.history.database import open_history
from roomseer_deploy.site.routes_file import ROUTES_FILE
from support.dashboard import BRISK, webhook_server
from support.routes import BERLIN, mail_server, notifying, through_apprise, write_routes
from support.sites import make_site
from support.waiting import wait_until

HOSTILE = "<b>@here</b> [a](http://example.com) =?utf-8?q?x=0ABcc:_eve?=\r\nBcc: eve@example.com :smile:"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    return make_site(tmp_path / "site", ["a"])


def is_drained(bench):
    return not any(bench.notifier.waiting().values())


def test_text_stays_text_by_mail_and_in_chats(site):
    with mail_server() as smtp, webhook_server() as chat, webhook_server() as ntfy:
        write_routes(
            site,
            plain={"url": f"{smtp.url}&to=plain@example.com"},
            html={"url": f"{smtp.url}&to=html@example.com&format=html"},
            chat={"url": through_apprise(chat)},
            phone={"url": through_apprise(ntfy, "ntfy").replace("/hooks", "") + "?mode=private"},
        )
        with notifying(site, is_sending=True) as bench:
            bench.alert(Room("a", BERLIN, title="Büro Süd"), message=HOSTILE)
            wait_until(lambda: is_drained(bench))
    html, plain = sorted(smtp.mails, key=lambda mail: mail["To"])
    line = "hq · Alert in Büro Süd: " + HOSTILE.replace("\r\n", "  ") + " (raised "
    assert plain.get_content_type() == "text/plain" and plain.get_content().startswith(line)
    assert plain["Subject"].startswith("hq · Alert in Büro Süd: <b>@here") and "x=0ABcc" in plain["Subject"]
    assert plain["Bcc"] is None
    assert (
        "&lt;b&gt;" in html.get_body("html").get_content()
        and "<b>" not in html.get_body("html").get_content()
    )
    ((said,), (pushed,)) = ([post.body for post in server.posts] for server in (chat, ntfy))
    assert "Büro Süd" in said["message"] and not set(said["message"]) & set("<>@[]")
    assert pushed["message"].startswith(line)


def test_a_dead_or_hanging_route_holds_up_no_other_and_causes_no_repeat(site, caplog):
    caplog.set_level("DEBUG")
    released = threading.Event()
    with webhook_server() as good, webhook_server() as hanging, webhook_server() as sick:
        hanging.status_of, sick.status_of = lambda _: released.wait(30) and 200, lambda _: 503
        servers = {"hanging": hanging, "sick": sick, "good": good}
        routes = {name: {"url": through_apprise(server)} for name, server in servers.items()}
        write_routes(site, dead={"url": "json://u:s3cret@127.0.0.1:1/s3cret"}, **routes)
        with notifying(site, is_sending=True) as bench:
            for number in "12":
                bench.alert(alert_id=number, message=f"number {number}")
            wait_until(lambda: len(good.posts) == len(bench.notifier.warnings()) == 2 and len(sick.posts) > 1)
            assert sorted(bench.notifier.warnings()) == [
                'The route "dead" is failing: it cannot be reached (ConnectionRefusedError). Waiting: 2.',
                'The route "sick" is failing: it answers 503. Waiting: 2.',
            ]
            released.set()
            wait_until(lambda: bench.notifier.waiting() == {"dead": 2, "sick": 2, "good": 0, "hanging": 0})
        sick.status_of = lambda _: 200
        with notifying(site, is_sending=True) as bench:
            wait_until(lambda: not bench.notifier.waiting()["sick"])
    for server in servers.values():
        assert [post.body["message"].split()[6] for post in server.posts if post.status == 200] == ["1", "2"]
    with open_history(site) as history:
        assert "s3cret" not in caplog.text + "".join(history.iterdump())


def test_a_notice_that_waited_in_the_queue_says_when_it_happened(site):
    then_s = time.time() - 600
    with webhook_server() as hook, webhook_server() as chat:
        write_routes(site, hook={"webhook": hook.url}, chat={"url": through_apprise(chat)})
        with mock.patch("time.time", lambda: then_s), notifying(site) as bench:
            bench.alert()
        with notifying(site, is_sending=True) as bench:
            bench.alert(alert_id="2")
            wait_until(lambda: is_drained(bench))
    text, raised = (
        "hq · Alert in a: Breaking glass",
        f"{datetime.fromtimestamp(then_s, BERLIN):%a %d %b %H:%M %Z}",
    )
    late = f"{text} (delivered late; raised {raised})"
    assert [(post.body["text"], post.body["roomseer"]["alert"]["late"]) for post in hook.posts] == [
        (late, True),
        (text, False),
    ]
    assert chat.posts[0].body["message"] == late


def test_a_rejected_notice_is_dropped_and_a_redirect_is_no_delivery(site):
    with webhook_server() as chat:
        chat.answers.put((302, {"Location": chat.url}))
        chat.status_of = lambda body: 400 if "poison" in body["message"] else 200
        write_routes(site, chat={"url": through_apprise(chat)})
        with notifying(site, is_sending=True) as bench:
            bench.alert(message="poison")
            wait_until(lambda: chat.posts)
            bench.alert(alert_id="2")
            wait_until(lambda: is_drained(bench) and "dropped" in str(bench.notifier.warnings()))
            (warning,) = bench.notifier.warnings()
    assert warning.startswith('A notice was dropped from the route "chat", because it answers 400, and takes')
    assert "“Alert in a: poison (raised " in warning


@pytest.mark.parametrize(
    "recipients", ["to=one@example.com,nobody@example.com", "to=one@example.com&cc=nobody@example.com"]
)
def test_an_unknown_recipient_brings_the_others_no_repeats(site, recipients):
    with mail_server() as smtp:
        write_routes(site, mail={"url": f"{smtp.url}&{recipients}"})
        with notifying(site, is_sending=True) as bench:
            bench.alert()
            wait_until(lambda: "only some of its recipients" in str(bench.notifier.warnings()))
            assert is_drained(bench)
    assert len(smtp.mails) == 1


def test_edits_need_no_restart_and_lose_nothing_that_waits(site):
    def has_warning(text):
        return any(text in warning for warning in bench.notifier.warnings())

    write_routes(site, desk={})
    with webhook_server() as hook, notifying(site, replace(BRISK, first_retry_s=600), True) as bench:
        bench.alert(alert_id="1")
        wait_until(lambda: has_warning("is failing"))
        (site.folder / ROUTES_FILE).write_text('[[routes]]\nwebhook = "http://127.0.0.1:1/s3cret')
        wait_until(
            lambda: has_warning(f"The earlier routes are still in use. {ROUTES_FILE}: is not valid TOML")
        )
        assert not has_warning("s3cret")
        bench.alert(alert_id="2")
        bench.alert(alert_id="3", rule="test")
        write_routes(site)
        wait_until(lambda: has_warning('2 notices are undelivered, because the route "desk" was removed'))
        write_routes(site, desk={"webhook": hook.url})
        wait_until(lambda: is_drained(bench))
        assert bench.notifier.warnings() == []
    assert [post.body["roomseer"]["alert"]["id"] for post in hook.posts] == ["1", "2", "3"]


def test_an_address_that_is_moved_from_webhook_to_url_goes_through_apprise(site, monkeypatch):
    with webhook_server() as chat:
        # Apprise knows the addresses of real chats only.
        plugin = Apprise.instantiate(through_apprise(chat))
        monkeypatch.setattr(Apprise, "instantiate", lambda *_: plugin)
        chat.status_of = lambda body: 400 if "roomseer" in body else 200
        write_routes(site, chat={"webhook": chat.url})
        with notifying(site, is_sending=True) as bench:
            bench.alert()
            wait_until(lambda: chat.posts)
            write_routes(site, chat={"url": chat.url})
            wait_until(lambda: is_drained(bench))
    assert "Breaking glass" in chat.posts[-1].body["message"]
