"""Words from a recogniser in a process of its own, so that sensing never waits for it."""

import logging
import math
import subprocess
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.children import start_child
from roomseer_edge.core.chunks import Sound
from roomseer_edge.tasks.topics.passages import Passages
from roomseer_edge.tasks.topics.words import split_words

logger = logging.getLogger(__name__)

RECOGNISER = "roomseer_edge.tasks.topics.recogniser"
PATIENCE_S = 120.0
RESTART_S = 60.0


class RecogniserProcess:
    """The child process that runs Whisper.

    It is sent a line with a number of bytes and then those samples, and answers with a line of text.
    """

    def __init__(self, folder: Path, language: str) -> None:
        self._process = start_child(
            RECOGNISER, folder, language, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._thread = ThreadPoolExecutor(1, "speech")

    def recognise(self, samples: Array) -> "Future[str | None]":
        """None if the process has ended."""
        return self._thread.submit(self._exchange, samples.astype(np.float32).tobytes())

    def close(self) -> None:
        self._process.kill()
        self._thread.submit(self._process.__exit__, None, None, None)
        self._thread.shutdown(wait=False)

    def _exchange(self, samples: bytes) -> str | None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.write(b"%d\n%b" % (len(samples), samples))
            self._process.stdin.flush()
            return self._process.stdout.readline().decode(errors="replace") or None
        return None


class Speech:
    """Turns the room's sound into words, a passage at a time.

    One passage waits while the recogniser is busy, and a newer one takes its place.
    """

    def __init__(self, folder: Path, language: str) -> None:
        self._folder, self._language = folder, language
        self._passages = Passages()
        self._waiting: deque[Array] = deque(maxlen=1)
        self._process: RecogniserProcess | None = None
        self._answer: Future[str | None] | None = None
        self._asked_s = self._failed_s = -math.inf
        self._has_fallen_behind = False

    def add(self, sound: Sound) -> None:
        if (passage := self._passages.add(sound.samples)) is None:
            return
        if self._waiting and self._process and not self._has_fallen_behind:
            self._has_fallen_behind = True
            logger.warning(
                "The speech recogniser cannot keep up, and skips some. Play files with --realtime."
            )
        self._waiting.append(passage)

    def read(self, time_s: float) -> list[str]:
        text = None
        if self._answer and (self._answer.done() or time_s - self._asked_s > PATIENCE_S):
            text, self._answer = self._answer.result() if self._answer.done() else None, None
            if text is None:
                self._fail(time_s)
        if self._waiting and not self._answer and time_s - self._failed_s >= RESTART_S:
            try:
                self._process = self._process or RecogniserProcess(self._folder, self._language)
                self._answer, self._asked_s = self._process.recognise(self._waiting.pop()), time_s
            except OSError:  # such as no memory for a process
                self._fail(time_s)
        return split_words(text or "")

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = self._answer = None
        self._waiting.clear()

    def _fail(self, time_s: float) -> None:
        logger.warning("The speech recogniser in %s gave no answer. It restarts in a minute.", self._folder)
        self._failed_s = time_s
        self.close()
