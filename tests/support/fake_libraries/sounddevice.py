"""USB microphones as PortAudio names them, listed once on import as it does.

FAKE_CARDS is a JSON file of {name: the level of its every sample}, in the order of the cards' numbers.
"""

import json
import os
import time
from array import array
from contextlib import AbstractContextManager
from pathlib import Path
from types import SimpleNamespace


def _cards():
    return json.loads(Path(os.environ["FAKE_CARDS"]).read_text())


_LISTED = _cards()
default = SimpleNamespace(device=[0 if _LISTED else -1, -1])


class PortAudioError(Exception):
    pass


def query_devices():
    traits = {"max_input_channels": 1, "default_samplerate": 48_000.0}
    return [{"index": n, "name": f"{name}: Audio (hw:{n},0)", **traits} for n, name in enumerate(_LISTED)]


class RawInputStream(AbstractContextManager):
    read_available = 0

    def __init__(self, samplerate, blocksize, device, channels, dtype, latency):
        self._rate_hz, self._name = samplerate, list(_LISTED)[device]

    def __exit__(self, *_):
        pass

    def read(self, frames):
        time.sleep(frames / self._rate_hz)
        if self._name not in _cards():
            raise PortAudioError("Unanticipated host error", -9999)
        return array("f", [_LISTED[self._name]] * frames), False
