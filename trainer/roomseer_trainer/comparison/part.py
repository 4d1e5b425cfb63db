"""Bundles share most of their models, and a push compares one with several. So tests are cached by model."""

from dataclasses import dataclass, field

from roomseer_edge.bundle.reader import Bundle

CACHED_RESULTS = 16


@dataclass(frozen=True)
class Part:
    """A bundle as a cache key: equal to another if one task and the networks are, whatever else differs."""

    task: str
    content: str
    bundle: Bundle = field(compare=False)

    @classmethod
    def of(cls, bundle: Bundle, task: str) -> "Part":
        hashes = sorted(
            (name, digest)
            for name, digest in bundle.manifest.sha256.items()
            if name.startswith((f"{task}/", "networks/"))
        )
        return cls(task, f"{bundle.task(task).model_dump_json()} {hashes}", bundle)
