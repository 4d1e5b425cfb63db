"""Results as compressed JSON, exact to the bit. Unlike a pickle, reading one runs no code of its choosing."""

import base64
import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np


def encode(value: object) -> bytes:
    return zlib.compress(json.dumps(_plain(value), separators=(",", ":")).encode(), level=1)


def decode(content: bytes, kinds: Sequence[type]) -> Any:
    """`kinds` are the dataclasses that it may hold."""
    makers: dict[str, Callable[..., Any]] = {
        "tuple": lambda *parts: parts,
        "dict": lambda *pairs: dict(pairs),
        "array": _array,
        "scalar": lambda array: array[()],
        **{kind.__name__: kind for kind in kinds},
    }

    def made(tagged: dict[str, list[Any]]) -> Any:
        ((tag, parts),) = tagged.items()
        return makers[tag](*parts)

    return json.loads(zlib.decompress(content), object_hook=made)


def _plain(value: Any) -> Any:
    """What JSON lacks becomes {tag: parts}."""
    if isinstance(value, np.generic):
        return {"scalar": [_plain(np.asarray(value))]}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if isinstance(value, tuple):
        return {"tuple": [_plain(part) for part in value]}
    if isinstance(value, dict):
        return {"dict": [[_plain(key), _plain(part)] for key, part in value.items()]}
    return {type(value).__name__: [_plain(getattr(value, field.name)) for field in fields(value)]}


def _array(dtype: str, shape: list[int], text: str) -> Any:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
