"""What the rest of roomseer knows of a task.

Each task's `__init__.py` holds one `Task`, and imports none of the task's code. So listing the tasks is
cheap, and one that is off is never loaded.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from roomseer_edge.core.chunks import Sensor

if TYPE_CHECKING:
    from roomseer_edge.config.device import Config

Kind = Literal["flag", "count", "class", "detail"]
"""True or false; a whole number; one of the task's labels; or anything else, which no rule can watch."""
Factory = str
"""`module:name` of a class or a function in the task's folder."""


@dataclass(frozen=True)
class Entity:
    """How Home Assistant shows a field of `state`."""

    key: str
    settings: Mapping[str, str] = field(default_factory=dict)
    """Beyond those that the field's kind implies."""


@dataclass(frozen=True)
class StateField:
    """A field of the `state` message. It is null while its task is off."""

    name: str
    kind: Kind
    has_confidence: bool = False
    has_zones: bool = False
    """Whether a rule with a zone may read `state.zones` in its place, which counts people."""
    entity: Entity | None = None


@dataclass(frozen=True)
class Pooling:
    """How a task's readings are pooled into samples for retraining."""

    sampler: Factory
    """Takes the bundle, and gives a `Sampler`, or None if that bundle's readings have no mean."""
    min_readings: int
    """In one pool, which must span a second or more."""
    takes_new_classes: bool = True


@dataclass(frozen=True)
class Task:
    """The declaration of a task. `parts` describes what the factories make; few tasks need all of them."""

    name: str
    """Also that of its folder here, and of its modules in the trainer and the exporter."""
    description: str = ""
    """What it tells of a room, for the people in it. It completes "The device works out ..."."""
    publishes_labels: bool = False
    """Whether its messages name its classes, which the privacy sheet then lists."""
    sensors: tuple[Sensor, ...] = ()
    """Those that must be opened for it, besides those of the tasks that it reads."""
    reads: tuple[str, ...] = ()
    """The tasks that must run with it. A bundle can name more, in the task's `inputs`."""
    needs_every_input: bool = True
    """If not, any one of those will do."""
    networks: tuple[str, ...] = ()
    """The borrowed networks without which it cannot run."""
    state: tuple[StateField, ...] = ()
    event_types: Callable[[Sequence[str]], Sequence[str]] = lambda labels: ()
    """What it publishes under `events/`, given its labels."""
    has_open_events: bool = True
    """Whether its reporter shows those events to the rules, so that a rule can name them."""
    needs_every_frame: bool = False
    """Whether the faces must be followed in every frame in which anything stirs."""
    is_on_by_default: bool = False
    """Whether a device whose config lists no tasks runs it."""

    frame_reader: Factory | None = None
    sound_reader: Factory | None = None
    """It makes `Moment.heard`, so one task alone has one. Others get the sound in `Reporter.add_chunk`."""
    reporter: Factory | None = None
    feed: Factory | None = None
    pooling: Pooling | None = None

    check_config: Callable[[Config], None] = lambda config: None
    """Raises InputError if the task cannot run with these settings."""
    uses_sensors: Callable[[Config], bool] = lambda config: True
    """False for settings with which it gets its data elsewhere."""

    def create(self, factory: Factory, *arguments: object) -> Any:
        """Import one of this task's factories, and call it."""
        return pkgutil.resolve_name(f"{__package__}.{self.name}.{factory}")(*arguments)
