"""The part of a bundle that an extraction reads."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar, cast

from roomseer_edge.bundle.manifest import Manifest
from roomseer_edge.bundle.reader import Bundle

Tool = TypeVar("Tool")

NETWORKS = "networks"


@dataclass(frozen=True)
class Models:
    """The part of a bundle that an extraction reads, in a form that can be hashed and sent to a worker.

    The hash covers all that it holds, so a change to any of it changes the cache key.
    """

    sha256: str
    origin: str
    manifest: Manifest = field(compare=False)
    members: dict[str, bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, bundle: Bundle, parts: Collection[str]) -> "Models":
        """`parts` are tasks, single networks, or all `NETWORKS`. The bundle need not have them all."""
        prefixes = tuple(part + end for part in parts for end in "/.")
        names = sorted(name for name in bundle.members if name.startswith(prefixes))
        members = {name: bundle.members[name] for name in names}
        manifest = Manifest(
            version="",
            tasks={name: entry for name, entry in bundle.manifest.tasks.items() if name in parts},
            sha256={name: hashlib.sha256(content).hexdigest() for name, content in members.items()},
        )
        digest = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()
        return cls(digest, str(bundle.origin), manifest, members)

    @property
    def bundle(self) -> Bundle:
        return _opened(self)

    def shared(self, make: Callable[[Bundle], Tool]) -> Tool:
        """Made once in a process, so only for a tool that remembers nothing from call to call."""
        return cast(Tool, _made(self, make))


@lru_cache(maxsize=4)
def _opened(models: Models) -> Bundle:
    return Bundle(models.manifest, models.members, models.origin)


@lru_cache(maxsize=4)
def _made(models: Models, make: Callable[[Bundle], object]) -> object:
    return make(models.bundle)
