"""Merges and compares nested tables of settings, in which a key that is absent counts as None."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from roomseer_edge.core.messages import printable

Settings = dict[str, Any]

_SECRET_KEYS = ("wifi_password", "calendar")
_LIKE_AN_ADDRESS = re.compile(r"://|@|\?\w+=")
"""Also one whose scheme is missing or mistyped."""
_HIDDEN = "a secret"


def merged(before: Any, present: Any, after: Any) -> Any:
    """Carry the change from `before` to `after` into `present`, except where that was changed as well."""
    if present == before:
        return after
    if not all(isinstance(each, dict) for each in (before, present, after)):
        return present
    values = {key: merged(before.get(key), present.get(key), after.get(key)) for key in present | after}
    return without_none(values)


def without_none(values: Settings) -> Settings:
    return {key: value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Difference:
    """One setting, one rule or one key of a rule, with its two values."""

    path: tuple[str, ...]
    old: Any
    new: Any

    @property
    def subject(self) -> str:
        key, *rule = self.path
        return f"rule {', '.join(rule)}" if rule else key

    def shown(self, value: Any) -> str:
        """A password is never shown, nor an address, which may hold one."""
        if value is None:
            return "not set"
        if isinstance(value, dict):
            return "set"
        text = json.dumps(value, ensure_ascii=False, default=str)
        return _HIDDEN if self.path[0] in _SECRET_KEYS or _LIKE_AN_ADDRESS.search(text) else text

    @property
    def as_change(self) -> str:
        old, new = self.shown(self.old), self.shown(self.new)
        if self.new is None:
            return printable(f"{self.subject}: removed" + f", was {old}" * (old not in ("set", _HIDDEN)))
        if self.old is None:
            return printable(f"{self.subject}: {'added' if new == 'set' else new}")
        return printable(f"{self.subject}: {'changed' if old == new else f'{old} -> {new}'}")

    @property
    def as_hand_edit(self) -> str:
        """`old` is what was derived, and `new` what stands in its place."""
        if isinstance(self.new, dict):
            return printable(f"{self.subject}: kept as the room's own, although its rule files lack it")
        if isinstance(self.old, dict):
            return printable(f"{self.subject}: left out, since it was deleted by hand")
        old, new = self.shown(self.old), self.shown(self.new)
        values = "" if old == new else f" ({new}, where it would be {old})"
        return printable(f"{self.subject}: kept as edited by hand{values}")


def differences(old: Settings, new: Settings, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    for key in old | new:
        values = old.get(key), new.get(key)
        if all(isinstance(value, dict) for value in values):
            yield from differences(old[key], new[key], (*path, key))
        elif values[0] != values[1]:
            yield Difference((*path, key), *values)
