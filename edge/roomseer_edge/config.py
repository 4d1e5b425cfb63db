"""A device's settings, from its TOML file and the command line."""

import difflib
import os
import re
import socket
import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from roomseer_edge.bundle.manifest import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.files import read_text
from roomseer_edge.rules import DEFAULT_RULES, Rule

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_NAME = r"[A-Za-z0-9_-]{1,64}"
_READS_FACES = {"expressions", "speaker"}
_OFF_UNLESS_LISTED = {"expressions"}


def _host_name() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0]) or "device"


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    version: Literal[1] = 1
    site: str = "local"
    device: str = Field(default_factory=_host_name)
    source: str = "0"
    microphone: bool | str = True
    microphone_spacing_m: float | None = Field(default=None, gt=0.01, le=0.34)
    broker: str | None = Field(default=None, repr=False)
    bundle: Path | None = None
    state_dir: Path | None = None
    tasks: list[str] | None = None
    rules: list[Rule] = list(DEFAULT_RULES)

    @field_validator("site", "device")
    @classmethod
    def _is_one_topic_level(cls, name: str) -> str:
        if not re.fullmatch(_NAME, name):
            raise ValueError("a name is up to 64 letters, digits, hyphens and underscores")
        return name

    @classmethod
    def read(cls, path: Path) -> "Config":
        """Paths in the file count from its folder."""
        try:
            config = cls.checked(tomllib.loads(read_text(path)), path)
        except tomllib.TOMLDecodeError as error:
            raise InputError(path, f"is not valid TOML ({error})", "Correct that line") from None
        paths = {key: path.parent / value.expanduser() for key, value in config if isinstance(value, Path)}
        beside = path.parent / config.source
        return config.model_copy(update=paths | ({"source": str(beside)} if beside.is_file() else {}))

    @classmethod
    def checked(cls, fields: dict[str, Any], origin: object) -> "Config":
        try:
            return cls.model_validate(fields)
        except ValidationError as invalid:
            error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in error["loc"])
        if error["type"] != "extra_forbidden":
            raise InputError(origin, f"{key}: {error['msg'].removeprefix('Value error, ')}", "Correct it")
        known = (Rule if error["loc"][0] == "rules" and len(error["loc"]) > 1 else cls).model_fields
        similar = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
        raise InputError(origin, f"unknown key {key}", f"Write {' or '.join(similar or known)}")

    def overridden(self, **options: Any) -> "Config":
        given = {key: value for key, value in options.items() if value is not None}
        return self.checked(self.model_dump(exclude_unset=True) | given, "command line")

    def resolved_state_dir(self) -> Path:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return self.state_dir or home / "roomseer" / self.site / self.device

    def enabled_tasks(self, bundle: Bundle) -> set[str]:
        """Naming a task or an event that the bundle lacks is an error, not a quiet no-op."""
        tasks = runnable_tasks(bundle) - _OFF_UNLESS_LISTED if self.tasks is None else set(self.tasks)
        if lacking := tasks - runnable_tasks(bundle):
            remedy = f"Choose from {', '.join(sorted(runnable_tasks(bundle)))}"
            raise InputError(
                "tasks", f"bundle {bundle.version} cannot run {', '.join(sorted(lacking))}", remedy
            )
        for task in sorted(tasks):
            inputs = [*bundle.task(task).inputs, *(["faces"] if task in _READS_FACES else [])]
            is_fed = any if task == "events" else all  # events carry on with one sense
            if inputs and not is_fed(lower in tasks for lower in inputs):
                raise InputError("tasks", f"{task} reads {' and '.join(inputs)}", "List those too")
        events = bundle.task("events").labels if "events" in tasks else []
        for rule in self.rules if "rules" in self.model_fields_set else []:
            if rule.event not in events:
                remedy = f"Choose from {', '.join(events)}" if events else "Turn on the task `events`"
                raise InputError(f"rule {rule.name}", f"there is no event {rule.event}", remedy)
        return tasks


def runnable_tasks(bundle: Bundle) -> set[str]:
    """Every task of a bundle, less `expressions` if the face mesh is not there."""
    tasks = set(bundle.manifest.tasks)
    return tasks if bundle.has_graph(FACE_MESH) and "faces" in tasks else tasks - {"expressions"}
