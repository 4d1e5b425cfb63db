"""Stands in for Whisper. It answers with the text of `said.txt` in the model's folder, once that exists."""

import os
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
(folder / f"{os.getpid()}.pid").touch()
while size := sys.stdin.buffer.readline():
    sys.stdin.buffer.read(int(size))
    while not (folder / "said.txt").exists():
        time.sleep(0.01)
    said = (folder / "said.txt").read_text()
    print(said, file=sys.stderr, flush=True)
    if "crash" in said:
        sys.exit(1)
    print(said, flush=True)
