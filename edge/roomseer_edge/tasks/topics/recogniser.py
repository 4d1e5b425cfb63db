"""The recogniser's process. It ends when its standard input does."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.children import forbid_core_dumps
from roomseer_edge.tasks.topics.whisper import Whisper


def serve(transcribe: Callable[[Array], str]) -> None:
    while size := sys.stdin.buffer.readline():
        text = transcribe(np.frombuffer(sys.stdin.buffer.read(int(size)), np.float32))
        sys.stdout.buffer.write(" ".join(text.split()).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    forbid_core_dumps()
    os.nice(19)  # sensing comes first
    serve(Whisper(Path(sys.argv[1]), language=sys.argv[2]).transcribe)
