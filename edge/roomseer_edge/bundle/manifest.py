"""The manifest, and the names of a bundle's members."""

from typing import Any

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 2
"""The newest that can be read. It adds generations of sounds, and a bundle without those is written as 1."""
MANIFEST = "manifest.json"
MODEL_CARD = "MODEL_CARD.md"
GRAPH_SUFFIX = ".onnx"
SELF_TEST_SUFFIX = ".selftest.npz"


class TaskEntry(BaseModel):
    """What a device must know of a task besides its graphs."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: list[str]
    features: str
    """The name and version of the feature extractor that the task was fitted on."""
    inputs: dict[str, list[str]] = {}
    """The classes that the task reads from each lower task."""
    settings: dict[str, Any] = {}


class Manifest(BaseModel):
    """A bundle's table of contents."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: int = 1
    version: str
    room: str | None = None
    """The one device that it was adapted to, if it is not for all."""
    tasks: dict[str, TaskEntry]
    sha256: dict[str, str]
    """The hash of every other member of the zip."""
