"""Words from a named pipe, standard input or a growing file. Reading never waits."""

import codecs
import logging
import math
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from roomseer_edge.tasks.topics.words import MAX_WORD_LENGTH, split_words

logger = logging.getLogger(__name__)

READ_BYTES = 2**14
RETRY_S = 2.0
STARTING_S = 1.0
"""An opening later than this follows a pause or an outage."""
BACKLOG_S = 1.0
"""After such an opening, what comes this soon was written before it, by a writer that had to wait."""


class TextStream:
    """Reads the words that another program writes.

    What was written during a pause is never used. So a file is followed from its end.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._tried_s = self._deaf_until_s = -math.inf
        self._has_warned = False

    def read(self, time_s: float) -> list[str]:
        try:
            if self._descriptor is None and time_s - self._tried_s >= RETRY_S:
                self._open(time_s)
            data = b"" if self._descriptor is None else self._read(self._descriptor)
        except OSError as error:
            self.close()
            if not self._has_warned:
                logger.warning("%s: cannot read words (%s). Trying again.", self._path, error.strerror)
            self._has_warned = True
            return []
        if time_s < self._deaf_until_s:
            return []
        text = self._unfinished + self._decoder.decode(data)
        # A read may end inside a word. It is whole once a space follows, or nothing does.
        self._unfinished = re.split(r"\s", text[-2 * MAX_WORD_LENGTH :])[-1] if data else ""
        return split_words(text.removesuffix(self._unfinished))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._unfinished = None, ""

    def _open(self, time_s: float) -> None:
        self._tried_s = time_s
        self._descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        if stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            os.lseek(self._descriptor, 0, os.SEEK_END)
            logger.info("Following %s from its end.", self._path)
        elif time_s > STARTING_S:
            self._deaf_until_s = time_s + BACKLOG_S

    def _read(self, descriptor: int) -> bytes:
        status = os.fstat(descriptor)
        if not os.path.samestat(status, self._path.stat()):  # made anew, as by a writer that restarted
            self.close()
            return b""
        if stat.S_ISREG(status.st_mode) and status.st_size < os.lseek(descriptor, 0, os.SEEK_CUR):
            os.lseek(descriptor, 0, os.SEEK_SET)  # it was emptied
        with suppress(BlockingIOError):
            return os.read(descriptor, READ_BYTES)
        return b""
