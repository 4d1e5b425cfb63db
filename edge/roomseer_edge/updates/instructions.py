"""What a workstation tells one device to run. Each kind is retained on `set/<name>`, and signed."""

import hashlib
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from roomseer_edge.config.strict import Table
from roomseer_edge.updates.trust import Signer, Succession

PROTOCOL_VERSION = 1
MAX_ENVELOPE_BYTES = 96_000
MAX_BUNDLE_BYTES = 64_000_000
SETTINGS_PATIENCE_S = 120.0

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class RefusedError(Exception):
    """An update is refused. The message gives the reason, which `status` shows."""


class Envelope(Table):
    """An instruction as it is published: its text, its signature, and the chain of signing keys."""

    v: Literal[1] = 1
    instruction: str
    """JSON, as text, so that the signed bytes are exact."""
    signature: str
    successions: list[Succession] = Field(default_factory=list)


class Instruction(Table):
    """The fields that every kind of instruction has."""

    topic_name: ClassVar[str]
    name: str
    site: str
    device: str
    serial: int = Field(gt=0)
    """Each is higher than the last of its kind, so no clock is needed to refuse an old one."""

    @property
    def is_rollback(self) -> bool:
        return False

    def signed_by(self, signer: Signer) -> bytes:
        text = self.model_dump_json()
        envelope = Envelope(
            instruction=text, signature=signer.sign(text), successions=list(signer.successions)
        )
        return envelope.model_dump_json().encode()


class Parcel(Table):
    """The description of a bundle that waits on the broker: its hash, its size and its version."""

    sha256: Sha256
    size_bytes: int = Field(gt=0)
    format_version: int
    version: str
    room: str | None = None
    """The one room that it was adapted to."""
    serial: int = 0
    """Of the push that sent it."""

    @property
    def id(self) -> str:
        """Public, whereas the hash itself is the key to the chunks."""
        return digest(self.sha256.encode())


class BundleInstruction(Instruction):
    """Tells a device which bundle to run."""

    topic_name = "bundle"
    name: Literal["bundle"] = "bundle"
    parcel: Parcel | None = None
    """None for the bundle that the device was installed with."""
    earlier: list[Parcel] = Field(default_factory=list)
    """For a rollback, oldest first."""
    probation_s: float = Field(default=3600.0, ge=0)

    @property
    def parcels(self) -> list[Parcel]:
        return [*self.earlier, self.parcel] if self.parcel else []

    @property
    def is_rollback(self) -> bool:
        """It names the installed bundle, or one that an earlier push sent."""
        return self.parcel is None or 0 < self.parcel.serial < self.serial


class SettingsInstruction(Instruction):
    """Gives a device its settings, encrypted for it alone."""

    topic_name = "settings"
    name: Literal["settings"] = "settings"
    sealed: str | None = None
    """None for those that the device was installed with."""
    before: str | None = None
    """For a rollback."""
    lifted: list[str] = Field(default_factory=list)
    """The fingerprints of the privacy masks and pauses that may go."""
    patience_s: float = Field(default=SETTINGS_PATIENCE_S, gt=0)
    """For reaching the broker with them."""

    @property
    def is_rollback(self) -> bool:
        """A push seals its settings afresh, so they never equal those before."""
        return self.sealed == self.before


class CredentialsInstruction(Instruction):
    """Gives a device a renewed certificate, or only the newest signing key."""

    topic_name = "credentials"
    name: Literal["credentials"] = "credentials"
    certificate: str | None = None
    """None if the point is only to hand over a new signing key."""


KINDS: dict[str, type[Any]] = {
    kind.topic_name: kind for kind in (BundleInstruction, SettingsInstruction, CredentialsInstruction)
}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
