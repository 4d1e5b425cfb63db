"""A rule that is quiet because it cannot hear or see must not pass for one that has nothing to report."""

from collections.abc import Collection, Mapping

from roomseer_edge.core.chunks import Sensor

CANNOT = "it cannot"
_SENSES: dict[Sensor, str] = {"camera": "see", "microphone": "hear"}
_WORKING = ("ok", "moved")
_CAUSES = {
    "failed": "the {} has failed",
    "absent": "there is no {}",
    "paused": "the device is paused",
    "dark": "the room is dark",
    "muted": "the {} is muted, or gives only silence",
}


def hindered(explanation: str, sensors: Collection[Sensor], statuses: Mapping[str, str]) -> str:
    """A rule's explanation, given the sensors that it goes by. With one of two, it carries on."""
    lost = [sensor for sensor in _SENSES if sensor in sensors and statuses.get(sensor, "ok") not in _WORKING]
    if not lost:
        return explanation
    causes = (_CAUSES.get(statuses[each], "the {} is {}").format(each, statuses[each]) for each in lost)
    hindrance = (
        f"{CANNOT} {' or '.join(map(_SENSES.__getitem__, lost))}: {' and '.join(dict.fromkeys(causes))}"
    )
    return hindrance if len(lost) == len(sensors) else f"{explanation}, but {hindrance}"
