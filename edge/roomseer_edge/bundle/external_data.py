"""A tensor in an ONNX graph can name a file as its data, which no hash or signature of the bundle covers.

A device has no `onnx` package, so this walks the protobuf encoding itself.
"""

from collections.abc import Iterator

_WAYS_TO_TENSORS = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
"""By field number, from onnx.proto."""
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14
_VARINT, _DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}


def names_external_data(model: bytes) -> bool:
    """Raises ValueError or LookupError if it is no protobuf."""
    messages = [("model", memoryview(model))]
    while messages:
        kind, message = messages.pop()
        for number, value in _fields(message):
            if kind == "tensor" and (number == _EXTERNAL_DATA or (number == _DATA_LOCATION and value != 0)):
                return True
            if isinstance(value, memoryview) and number in _WAYS_TO_TENSORS[kind]:
                messages.append((_WAYS_TO_TENSORS[kind][number], value))
    return False


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag & 0xFFFFFFFF, 8)
        if wire_type not in (_VARINT, _DELIMITED):
            position += _FIXED_BYTES[wire_type]
            continue
        value, position = _varint(message, position)
        if wire_type == _VARINT:
            yield number, value
        else:
            yield number, message[position : position + value]
            position += value


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The value, and the position after it."""
    value = 0
    for place in range(10):
        value |= (message[start + place] & 0x7F) << 7 * place
        if message[start + place] < 0x80:
            return value, start + place + 1
    raise ValueError("a varint is at most ten bytes long")
