import io
import json
import os
import pty
import signal
import subprocess
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

from rich.console import Console
from rich.text import Text

from roomseer_cli.watch import views
from roomseer_deploy.fleet.board import StatusBoard
from support.command import COMMAND
from support.in_process import refusal
from support.waiting import wait_until

PREFIX = "roomseer/hq/r1/"
HOSTILE = "[bold]x[/nothing] \x1b]0;title\x07 \x9b2J \u202e \ud800 :smile:"


def ago(**span):
    return (datetime.now(timezone.utc) - timedelta(**span)).isoformat().replace("+00:00", "Z")


def tell(board, topic, payload, now_s=0.0, retained=False):
    content = payload.encode() if isinstance(payload, str) else json.dumps(payload).encode()
    return board.take(PREFIX + topic, content, retained, now_s)


def drawn(board, now_s=0.0):
    board.changes(now_s)
    console = Console(file=io.StringIO(), width=160)
    console.print(views.screen(board, Text()))
    return console.file.getvalue()


@contextmanager
def watching(*arguments, stdout):
    process = subprocess.Popen(
        [*COMMAND, "watch", *arguments], stdout=stdout, env=os.environ | {"TERM": "xterm"}
    )
    try:
        yield
        process.send_signal(signal.SIGTERM)
        assert process.wait(15) == 0
    finally:
        process.kill()


def test_broker_and_device_lose_power_together():
    board = StatusBoard()
    last_words = {"people": 17, "time": ago(minutes=10)}
    tell(board, "availability", "online", retained=True)
    tell(board, "state", last_words, retained=True)
    assert "silent" in drawn(board)
    assert "17" not in drawn(board)
    tell(board, "state", {"people": 17, "time": ago(days=7)}, now_s=10)  # alive, with its clock behind
    assert "17" in drawn(board, now_s=99)
    tell(board, "availability", "online", now_s=99, retained=True)  # watch itself has reconnected
    assert [news.payload for news in board.changes(now_s=101)] == ["silent"]
    tell(board, "availability", "offline", now_s=102)
    assert "offline" in drawn(board, now_s=102)


def test_the_screen_shows_no_state_from_an_earlier_connection():
    board = StatusBoard()
    tell(board, "state", {"people": 17, "stream": "one", "t": 5}, retained=True)
    assert "17" not in drawn(board) and "online" not in drawn(board)
    tell(board, "health", {"stream": "one", "t": 6})
    assert "17" in drawn(board)
    tell(board, "availability", "online")
    assert "17" not in drawn(board)


def test_repeats_are_dropped_but_an_end_is_no_repeat_of_its_start():
    board = StatusBoard()
    messages = [("alerts", {"id": "a"}), ("alerts", {"id": "a", "late": True})]
    messages += [("events/knock", {"id": "b", "phase": phase}) for phase in ("start", "end", "start", "end")]
    assert [bool(tell(board, *message)) for message in messages] == [True, False, True, True, False, False]


def test_text_from_devices_stays_text():
    board = StatusBoard()
    told = [
        tell(board, "alerts", {"id": 1, "message": HOSTILE}),
        tell(board, "state", {"sound": HOSTILE, "zones": {HOSTILE: 1}}),
        tell(board, "health", {"problems": [HOSTILE], "rules": {"r": HOSTILE}, "scores": {HOSTILE: 1}}),
        tell(board, "events/\x1b[2J", {"id": 2, "phase": "start", "type": HOSTILE}),
    ]
    shown = drawn(board) + "".join(views.line(news, with_rules=True) for news in told)
    assert shown.replace("\n", "").isprintable()
    assert drawn(board).count("[bold]x[/nothing]") == drawn(board).count(":smile:") == 7


def test_malformed_payloads_break_nothing():
    board = StatusBoard()
    for content in (b"\xff", b"[]", b"{", b'{"t": NaN}', b'{"t": 1e999}', b'{"a":' * 5000, b" " * 10**6):
        assert board.take(PREFIX + "state", content, False, 0.0) is None
    assert board.malformed == 7
    fields = ["id", "time", "people", "zones", "scores", "rules", "problems", "late", "message", "level_dbfs"]
    for odd in (None, 10**400, -1.5, "0001-01-01T00:00:00Z", [[1]], {"a": None, "b": 10**400, "c": [1]}):
        for topic in ("state", "health", "alerts", "events/knock"):
            news = tell(board, topic, dict.fromkeys(fields, odd) | {"phase": "start"})
            assert "hq/r1" in views.line(news, with_rules=True)
        assert "hq/r1" in drawn(board)


def test_jsonl_follows_one_device_and_asks_it_for_live_scores(mosquitto, tmp_path):
    mosquitto.start()
    asked, out = mosquitto.subscribe("roomseer/+/+/set/#"), tmp_path / "out"
    for device in ("r1", "r2"):
        mosquitto.publish(f"roomseer/hq/{device}/state", {"people": 1}, retain=True)
    with out.open("w") as file, watching("--broker", mosquitto.url, "--device", "r1", "--jsonl", stdout=file):
        wait_until(asked, timeout_s=60)
        for payload in ({"id": 1}, {"id": 1}, "{", {"id": 2}):
            mosquitto.publish(PREFIX + "alerts", payload)
        wait_until(lambda: '"id": 2' in out.read_text())
    assert asked() == [(PREFIX + "set/live", {})]
    assert [tuple(json.loads(line).values()) for line in out.read_text().splitlines()] == [
        (PREFIX + "state", {"people": 1}),
        (PREFIX + "availability", "online"),
        (PREFIX + "alerts", {"id": 1}),
        (PREFIX + "alerts", {"id": 2}),
    ]


def test_a_terminal_shows_live_scores_and_why_a_rule_did_not_fire(mosquitto, tmp_path):
    mosquitto.start()
    health = {"scores": {"knock": 0.75}, "level_dbfs": -41, "rules": {"visitor": "outside its hours"}}
    mosquitto.publish(PREFIX + "health", health, retain=True)
    config = tmp_path / "device.toml"
    config.write_text(f'site = "hq"\nbroker = "{mosquitto.url}"\n')
    (screen, terminal), shown = pty.openpty(), b""
    with watching("--config", str(config), stdout=terminal):
        os.close(terminal)
        for _ in range(100):
            shown += os.read(screen, 65536)
            if b"outside its hours" in shown:
                break
    os.close(screen)
    assert all(part in shown.decode() for part in ("-41 dBFS", "0.75", "█" * 15, "outside its hours"))


def test_a_broker_that_cannot_be_used_is_refused(mosquitto):
    assert "cannot be reached" in refusal("watch", "--broker", mosquitto.url)
