"""The board as a screen, and its news as lines. All text from devices passes through `_plain`."""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from roomseer_deploy.fleet.board import DeviceMessage, StatusBoard
from roomseer_deploy.fleet.contact import SILENT, Contact, sent_at
from roomseer_edge.core.messages import ALERTS, HEALTH, OFFLINE, ONLINE, STATE, Payload, printable

UNKNOWN = "?"
_MAX_CHARACTERS = 500
_BAR_CELLS = 20
_SHOWN_SCORES = 4
_STYLES = {ONLINE: "green", "paused": "cyan", SILENT: "bold red", OFFLINE: "bold red"}
_LINE_FIELDS = {
    STATE: ("paused", "occupied", "people", "zones", "sound", "activity"),
    HEALTH: ("fps", "level_dbfs", "scores", "problems"),
    ALERTS: ("rule", "message", "late"),
}
_EVENT_FIELDS = ("phase", "duration_s", "confidence", "late", "interrupted")


def line(news: DeviceMessage, with_rules: bool) -> str:
    topic = f"{news.device} {_plain(news.topic)}"
    if isinstance(news.payload, str):
        return f"{'':8} {topic} {news.payload}"
    fields = _LINE_FIELDS.get(news.topic, _EVENT_FIELDS)
    if news.topic == HEALTH and with_rules:
        fields += ("rules",)
    pairs = [
        f"{key}={_plain(json.dumps(value, ensure_ascii=False, separators=(',', ':')))}"
        for key in fields
        if (value := news.payload.get(key)) not in (None, {}, [])
        and (value is not False or key == "occupied")
    ]
    return f"{_clock(news.payload):8} {topic} {' '.join(pairs) or 'nothing is known'}"


def screen(board: StatusBoard, heading: Text) -> RenderableType:
    """Alerts and problems come first, as a small terminal cuts off the end."""
    devices = dict(sorted(board.devices.items(), key=lambda pair: (pair[1].status == ONLINE, pair[0])))
    online = {name: device for name, device in devices.items() if device.status == ONLINE}
    is_alone, now_s = len(devices) == 1, board.reviewed_s
    alerts = [
        (_clock(alert), name, alert.get("message") or alert.get("rule"), "late" * (alert.get("late") is True))
        for name, alert in _newest(board.alerts, 3 if is_alone else 5)
    ]
    problems = [
        (name, problem)
        for name, device in online.items()
        if isinstance(listed := device.current(HEALTH, now_s).get("problems"), list)
        for problem in listed[:5]
    ]
    events = [
        (_clock(event), name, event.get("type"), event.get("confidence"))
        for name, event in _newest(board.events, 5)
    ]
    return Group(
        heading,
        *_section("Alerts", alerts, "bold red"),
        *_section("Problems", problems, "yellow"),
        "",
        _rooms(devices, now_s) if devices else Text("No device has spoken yet."),
        *(part for device in online.values() if is_alone for part in _details(device, now_s)),
        *_section("Events", events),
    )


def _rooms(devices: dict[str, Contact], now_s: float) -> Table:
    table = Table("Device", "Status", "People", "Activity", "Sound", "Models", box=None, pad_edge=False)
    for name, device in devices.items():
        state, status = device.current(STATE, now_s), device.status or ONLINE
        if status == ONLINE:
            status = "paused" if state.get("paused") is True else ONLINE if device.has_spoken else UNKNOWN
        readings = [state.get(key) for key in ("people", "activity", "sound")]
        cells = [Text(_plain(value)) for value in (*readings, device.latest[HEALTH].get("bundle"))]
        table.add_row(Text(name), Text(status, _STYLES.get(status, "")), *cells)
    return table


def _details(device: Contact, now_s: float) -> list[RenderableType]:
    health = device.latest[HEALTH]
    scores = {
        label: score
        for label, score in _pairs(health.get("scores"))
        if isinstance(score, int | float) and 0 <= score <= 1
    }
    bars = [
        (label, f"{scores[label]:.2f}", "█" * round(scores[label] * _BAR_CELLS))
        for label in sorted(scores, key=lambda label: -scores[label])[:_SHOWN_SCORES]
    ]
    as_of = "" if device.is_current(HEALTH, now_s) else f", as last reported at {_clock(health)}"
    return [
        *_section("People by zone", _pairs(device.current(STATE, now_s).get("zones"))),
        *_section(f"Sound, at {_plain(health.get('level_dbfs'))} dBFS{as_of}", bars),
        *_section(f"Rules{as_of}", _pairs(health.get("rules"))),
    ]


def _section(title: str, rows: Iterable[Iterable[Any]], style: str = "") -> list[RenderableType]:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(_plain(cell), style) for cell in row))
    return ["", Text(title, "bold"), table] if table.row_count else []


def _newest(recent: Iterable[DeviceMessage], count: int) -> list[tuple[str, Payload]]:
    listed = [(news.device, news.payload) for news in recent if isinstance(news.payload, dict)]
    return listed[::-1][:count]


def _pairs(mapping: Any) -> list[tuple[str, Any]]:
    return list(mapping.items())[:50] if isinstance(mapping, dict) else []


def _clock(payload: Payload) -> str:
    time = sent_at(payload)
    if time is None:
        return UNKNOWN
    return f"{time:%H:%M:%S}" if time.date() == date.today() else f"{time:%Y-%m-%d %H:%M:%S}"


def _plain(value: Any) -> str:
    """No escape code, line break or change of direction survives."""
    text = UNKNOWN if value is None else str(value)[:_MAX_CHARACTERS]
    return printable(text)
