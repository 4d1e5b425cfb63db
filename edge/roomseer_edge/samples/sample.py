"""What is kept of a few seconds: means and variances over a second or more, and never a single reading."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.strict import Table
from roomseer_edge.core.names import is_class_name

SOUNDS, PRESENCE, ACTIVITY = "sounds", "presence", "activity"
ID_PATTERN = r"^[A-Za-z0-9_-]{1,80}$"

_Text = Annotated[str, Field(max_length=200)]
_Number = Annotated[float, Field(ge=-1e4, le=1e4)]
_Variance = Annotated[float, Field(ge=0, le=1e8)]
_Share = Annotated[float, Field(ge=0, le=1)]


class Pool(Table):
    """Consecutive readings of one task. No reading is in two pools, so none can be had as a difference."""

    start_s: float
    """In the stream."""
    count: int = Field(ge=3, le=100)
    """Three is the least for any task. Each task's `Pooling` declares its own."""
    means: tuple[_Number, ...] = Field(max_length=256)
    variances: tuple[_Variance, ...] = Field(max_length=256)
    scores: dict[_Text, _Share] = Field(default_factory=dict)
    """The mean score of each class that had any. `activity` has no scores."""

    @model_validator(mode="after")
    def _is_whole(self) -> "Pool":
        if len(self.means) != len(self.variances):
            raise ValueError("it has not one variance for each mean")
        return self


class Statistics(Table):
    """One task's pools in a sample."""

    features: _Text
    """What `feature_space` said of the bundle. The pools suit only bundles of which it says the same."""
    pools: tuple[Pool, ...] = Field(max_length=64)


class Sample(Table):
    """The statistics kept round one alert, doubt or lesson, with what the device thought of it."""

    v: Literal[1] = 1
    id: str = Field(pattern=ID_PATTERN)
    """An alert's sample has the alert's id."""
    reason: Literal["alert", "doubt", "taught"]
    device: _Text = ""
    time: _Text = ""
    """UTC, in ISO 8601."""
    stream: _Text = ""
    t: float = 0.0
    """In the stream: the time of the alert or the doubt, or the start of the taught stretch."""
    bundle: _Text
    """Its version."""
    rule: _Text | None = None
    event: _Text | None = None
    state: _Text | None = None
    """An alert's rule watches an event, or this field of the state."""
    task: _Text
    """The task that raised the alert, doubted or was taught."""
    thought: _Text | None = None
    """The class of that task that the alert or the doubt was about."""
    label: _Text | None = None
    verdict: Literal["right", "wrong"] | None = None
    statistics: dict[_Text, Statistics] = Field(default_factory=dict)
    """By task."""


def is_label(text: str) -> bool:
    """Whether a lesson or a verdict may make a class of it. Unlike one from training, it may hold hyphens."""
    return is_class_name(text.replace("-", "_"))


def feature_space(bundle: Bundle, task: str) -> str:
    """The name of a task's features, with the embedding, the layering or the detector that shapes them."""
    entry = bundle.task(task)
    detector = entry.settings.get("person_detector") if bundle.has_graph(YOLOX) else None
    variant = entry.settings.get("embedding") or entry.settings.get("model") or detector
    return f"{entry.features}/{variant}" if variant else entry.features
