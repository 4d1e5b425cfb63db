"""Which key a device trusts: one Ed25519 key, and each successor that the key before it has signed."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from roomseer_edge.config.strict import Table

# Each kind of statement has its own prefix, so that a signature on one never passes for another.
_SUCCESSION, _INSTRUCTION = b"roomseer succession 1\n", b"roomseer instruction 1\n"


class Succession(Table):
    """A new signing key, signed by the one that it replaces. Keys and signatures are in base64."""

    key: str
    signed_by: str
    signature: str


@dataclass(frozen=True)
class Signer:
    """The site's present signing key, with the successions that lead to it."""

    private_key: Ed25519PrivateKey
    successions: Sequence[Succession] = ()
    """Oldest first. The last names this key, unless it is the site's first."""

    @property
    def public_key(self) -> str:
        return _text(self.private_key.public_key().public_bytes_raw())

    def sign(self, instruction: str) -> str:
        return _text(self.private_key.sign(_INSTRUCTION + instruction.encode()))

    def succeeded(self) -> "Signer":
        """A new key, which devices that trust this one will follow."""
        successor = Signer(Ed25519PrivateKey.generate())
        signature = _text(self.private_key.sign(_SUCCESSION + successor.public_key.encode()))
        succession = Succession(key=successor.public_key, signed_by=self.public_key, signature=signature)
        return Signer(successor.private_key, [*self.successions, succession])


def newest_key(trusted_key: str, successions: Sequence[Succession]) -> str:
    """Follow the successions from a trusted key to the newest. An earlier key can never be reached."""
    for succession in successions:
        if succession.signed_by == trusted_key and _is_signed(
            _SUCCESSION + succession.key.encode(), succession.signature, trusted_key
        ):
            trusted_key = succession.key
    return trusted_key


def is_signed(instruction: str, signature: str, key: str) -> bool:
    return _is_signed(_INSTRUCTION + instruction.encode(), signature, key)


def _is_signed(content: bytes, signature: str, key: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(base64.b64decode(key)).verify(base64.b64decode(signature), content)
    except (InvalidSignature, ValueError):
        return False
    return True


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()
