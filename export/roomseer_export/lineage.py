"""A bundle's line of descent. It is a member of its own, since older devices refuse a longer manifest."""

import hashlib

from pydantic import BaseModel, TypeAdapter, ValidationError

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError

MEMBER = "ancestors.json"


class Ancestor(BaseModel):
    """A bundle that another was built on."""

    version: str
    fingerprint: str
    """Of its manifest, since anybody can use a version twice."""

    @classmethod
    def of(cls, bundle: Bundle) -> "Ancestor":
        manifest = bundle.manifest.model_dump_json().encode()
        return cls(version=bundle.version, fingerprint=hashlib.sha256(manifest).hexdigest()[:16])


_Ancestors = TypeAdapter(list[Ancestor])


def ancestors(bundle: Bundle) -> list[Ancestor]:
    """Its parent first. A starter has none, nor has a bundle of roomseer 0.1.0."""
    try:
        return _Ancestors.validate_json(bundle.members.get(MEMBER, b"[]"))
    except ValidationError:
        raise InputError(bundle.origin, f"{MEMBER} is damaged", "Export it again") from None


def descends_from(bundle: Bundle, other: Bundle) -> bool:
    """A bundle counts as its own descendant."""
    return Ancestor.of(other) in (Ancestor.of(bundle), *ancestors(bundle))


def member_for_child(parent: Bundle) -> dict[str, bytes]:
    return {MEMBER: _Ancestors.dump_json([Ancestor.of(parent), *ancestors(parent)], indent=1)}
