"""The dashboard's server, between a real Mosquitto and a webhook on loopback."""

from dataclasses import replace

from support.dashboard import BRISK, fetch, serving
from support.waiting import wait_until


def taken(hook):
    return [post.body for post in hook.posts if post.status == 200]


def test_each_alert_reaches_the_webhook_once_across_repeats_failures_and_restarts(office, caplog):
    rooms, hook = office.rooms, office.hook
    hook.answers.put((429, {"Retry-After": "3600"}))
    with serving(office) as dashboard:
        rooms.alert("a", "1", message="<!channel> look")
        wait_until(lambda: "it answers 429" in str(fetch(dashboard.url, "/api/site")["warnings"]))
        rooms.alert("a", "2")
        wait_until(lambda: "Waiting: 2" in str(fetch(dashboard.url, "/api/site")["warnings"]))
    assert len(hook.posts) == 1

    rooms.alert("a", "1")
    rooms.alert("b", "1", late=True)  # while the dashboard is down
    for answer in [(500, {}), (302, {"Location": hook.url})]:
        hook.answers.put(answer)
    hook.status_of = lambda body: 400 if body["roomseer"]["alert"]["id"] == "2" else 200
    with serving(office) as dashboard:
        wait_until(lambda: "gave up" in caplog.text)
        assert len(fetch(dashboard.url, "/api/alerts")) == 3
    first, last = taken(hook)
    rejections = max(3, len(hook.posts) - 6)  # more, if the later alert was slow to come
    assert [post.status for post in hook.posts] == [429, 500, 302, 200, *[400] * rejections, 200, 400]
    assert {post.key for post in hook.posts[:4]} == {first["roomseer"]["id"]} != {last["roomseer"]["id"]}
    assert "<" not in first["text"] and first["roomseer"]["alert"]["message"] == "<!channel> look"
    assert last["text"].startswith("hq · Alert in b: Breaking glass (delivered late; raised ")
    assert "s3cret" not in caplog.text


def test_a_webhook_that_rejects_everything_for_a_while_loses_nothing(office):
    for _ in range(8):
        office.hook.answers.put((400, {}))
    with serving(office):
        for alert_id in "123":
            office.rooms.alert("a", alert_id)
        wait_until(lambda: len(taken(office.hook)) == 3)
    assert sorted(notice["roomseer"]["alert"]["id"] for notice in taken(office.hook)) == ["1", "2", "3"]


def test_the_webhook_hears_of_a_device_that_goes_and_returns_and_of_a_lost_broker(office):
    with serving(office, replace(BRISK, patience_s=0)) as dashboard:
        office.rooms.say("a", "availability", "offline")
        wait_until(lambda: len(office.hook.posts) == 1)
        office.rooms.state("a", occupied=False)
        wait_until(lambda: len(office.hook.posts) == 2)
        office.broker.stop()
        wait_until(lambda: len(office.hook.posts) == 3)
        assert {room["occupancy"] for room in fetch(dashboard.url, "/api/rooms")} == {"unknown"}
        assert "Trouble with the broker" in fetch(dashboard.url, "/api/site")["warnings"][0]
    assert [body["text"] for body in taken(office.hook)] == [
        "hq · Gone silent: a",
        "hq · Reporting again: a",
        "hq · The dashboard has lost its broker",
    ]
