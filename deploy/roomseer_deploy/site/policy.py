"""What a room senses, and when: the settings that a site gives all its rooms, and a row gives one."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from roomseer_edge.config.hours import Week
from roomseer_edge.config.strict import suggestion
from roomseer_edge.tasks.registry import TASKS, declared

KEYS = frozenset({"tasks", "pause_hours", "rotation"})
_NEVER = ("none", "never", "no", "off")
_DEGREES = re.compile(r"(0|90|180|270)(?:[.,]0+)? ?(?:[°º]|deg|degrees)?", re.IGNORECASE)


def task_names(written: Any) -> list[str]:
    """From a list, or from text such as "Presence, sounds". No task is added that was not named."""
    text = " ".join(map(str, written)) if isinstance(written, list) else str(written)
    names = re.findall(r"[^\s,;+|/\[\]\"']+", text.lower())
    for name in names or ["without a name"]:
        if name not in TASKS:
            raise ValueError(f"there is no task {name}. {suggestion(name, TASKS)}")
    for task in declared(names):
        if lacking := [name for name in task.reads if name not in names]:
            raise ValueError(f"the task {task.name} reads {' and '.join(lacking)}. List that too")
    return [task.name for task in declared(names)]


def pause_hours(written: Any) -> str:
    """As a config has them. Empty for a word such as "never"."""
    return "" if str(written).strip().lower() in _NEVER else Week.parse(written).text


def rotation_deg(written: Any) -> int:
    if not (match := _DEGREES.fullmatch(str(written).strip())):
        raise ValueError(
            f"the rotation cannot be {written!r}. Write 0, 90, 180 or 270, for degrees clockwise"
        )
    return int(match[1])


TaskNames = Annotated[list[str], BeforeValidator(task_names)]
PauseHours = Annotated[str, BeforeValidator(pause_hours)]
RotationDeg = Annotated[int, BeforeValidator(rotation_deg)]
