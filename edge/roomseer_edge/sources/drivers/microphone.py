"""Microphones, through PortAudio. It lists devices once, so only a new process sees a replug."""

import re
import time
from collections.abc import Iterator
from typing import Any

from roomseer_edge.sources.drivers.timing import BLOCK_S
from roomseer_edge.sources.wire import CaptureReport, Opened, Samples, SensorError

BUFFER_S = 0.5
_JETSON_CROSSBAR = re.compile(r"(jetson|tegra).*\bAPE:", re.IGNORECASE)


def capture(wanted: str | None, pinned: str | None = None) -> Iterator[CaptureReport]:
    """`wanted` is part of a name, or None for the default. `pinned` is the whole name that it had before."""
    try:
        import sounddevice
    except OSError as error:
        raise SensorError("PortAudio is missing", "Install libportaudio2 with apt") from error

    inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    device = _choose(inputs, wanted, pinned, default_index=sounddevice.default.device[0])
    name, channels = _stable(device["name"]), min(device["max_input_channels"], 2)
    rate_hz = int(device["default_samplerate"])  # ALSA hardware opens only at its own rates
    block_samples = int(BLOCK_S * rate_hz)
    try:
        with sounddevice.RawInputStream(
            rate_hz, block_samples // 2, device["index"], channels, "float32", latency=BUFFER_S
        ) as stream:
            yield Opened(name, {"pinned": name})
            while True:
                block, _ = stream.read(block_samples)
                age_s = (block_samples + stream.read_available) / rate_hz
                yield Samples(time.monotonic() - age_s, rate_hz, channels, memoryview(block))
    except sounddevice.PortAudioError as error:
        raise SensorError(f"PortAudio reports: {error.args[0]}") from error


def _choose(inputs: list[Any], wanted: str | None, pinned: str | None, default_index: int) -> Any:
    if name := pinned or wanted:
        part = _stable(name).casefold()
        matches = [device for device in inputs if part == _stable(device["name"]).casefold()]
        if not (matches or pinned):
            matches = [device for device in inputs if part in _stable(device["name"]).casefold()]
    else:
        default = [each for each in inputs if each["index"] == default_index]
        matches = _beside_jetson_crossbar(inputs) or default
    if len(matches) > 1:
        remedy = "Give more of the name. Tell twins apart with named devices in /etc/asound.conf"
        raise SensorError(f"{name!r} fits several microphones: {_listed(matches)}", remedy)
    if not matches:
        missing = f"no free microphone is named {name!r}" if name else "there is no default microphone"
        raise SensorError(f"{missing} (found: {_listed(inputs)})" if inputs else missing)
    return matches[0]


def _beside_jetson_crossbar(inputs: list[Any]) -> list[Any]:
    """A Jetson's one real microphone, if it has just one. Its `default` is the APE's unconnected input."""
    cards = [device for device in inputs if "(hw:" in device["name"]]
    others = [device for device in cards if not _JETSON_CROSSBAR.search(device["name"])]
    return others if len(others) == 1 < len(cards) else []


def _stable(name: str) -> str:
    """Without the card's number, which follows the order of plugging in. Its first input is unnumbered."""
    return re.sub(r" ?\(hw:\d+,(\d+)\)", lambda hw: "" if hw[1] == "0" else f" (input {hw[1]})", name)


def _listed(devices: list[Any]) -> str:
    return ", ".join(repr(_stable(device["name"])) for device in devices)
