"""What an alert says when its rule has no `message`: a sentence about what was sensed."""

from typing import get_args

from roomseer_edge.core.chunks import Sensor

_EVENTS = {
    "arrival": "Somebody has arrived",
    "departure": "The last person has left",
    "knock": "A knock was heard",
    "door_slam": "A door was slammed",
    "glass_break": "Breaking glass was heard",
    "alarm": "An alarm is sounding",
    "applause": "Applause was heard",
    "phone_ring": "A phone is ringing",
    "fall": "Somebody may have fallen",
}
_SENSOR_STATUSES = {
    "ok": "is working",
    "opening": "is starting",
    "failed": "has failed",
    "absent": "has not been found",
    "dark": "sees only darkness",
    "moved": "has been moved",
}
"""The other statuses read well after "is"."""


def event_sentence(event: str, zone: str | None) -> str:
    """An event is not located: its rule only knows that somebody was in the zone."""
    sentence = _EVENTS.get(event, f'The event "{_words(event)}" was detected')
    return f"{sentence}, with somebody in {_place(zone)}" if zone else sentence


def state_sentence(state: str, value: object, zone: str | None) -> str:
    """A task that is not named here gets a sentence for its kind of state."""
    match state, value:
        case "occupied", _:
            return f"{'Somebody' if value else 'Nobody'} is in {_place(zone)}"
        case "people", _:
            return f"{_counted(value, 'Nobody', 'person', 'people')} in {_place(zone)}"
        case "faces", _:
            return f"{_counted(value, 'No face', 'face', 'faces')} in view"
        case "speaking", _:
            return f"{'Somebody' if value else 'Nobody'} is speaking"
        case _, str(status) if state in get_args(Sensor):
            return f"The {state} {_SENSOR_STATUSES.get(status, f'is {status}')}"
        case _, str(label):
            return f'The {_words(state)} in {_place(zone)} is "{_words(label)}"'
        case _, bool(holds):
            verb = "applies" if holds else "does not apply"
            return f'"{_words(state).capitalize()}" {verb} to {_place(zone)}'
    return f"The number of {_words(state)} in {_place(zone)} is {value}"


def _counted(count: object, none: str, one: str, several: str) -> str:
    return f"{none} is" if count == 0 else f"One {one} is" if count == 1 else f"{count} {several} are"


def _place(zone: str | None) -> str:
    return f"the {_words(zone)} zone" if zone else "the room"


def _words(name: str) -> str:
    return name.replace("_", " ")
