"""Microphones, through PortAudio."""

from collections.abc import Generator

import av
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.sources.channels import Resampler

BLOCK_S = 0.1


def capture_microphone(name: str | None) -> Generator[Array, None, None]:
    """`name` is any part of a device's name; None is the system's default."""
    import sounddevice  # raises OSError where PortAudio is not installed

    try:
        device = sounddevice.query_devices(name, "input")
        rate_hz = int(device["default_samplerate"])  # ALSA hardware opens only at its own rates
        layout = av.AudioLayout("mono" if device["max_input_channels"] == 1 else "stereo")
        resampler = Resampler()
        with sounddevice.InputStream(
            rate_hz, device=name, channels=layout.nb_channels, dtype="float32", latency=0.5
        ) as stream:
            while True:
                samples, _ = stream.read(int(BLOCK_S * rate_hz))
                block = av.AudioFrame.from_ndarray(
                    np.ascontiguousarray(samples.T), format="fltp", layout=layout.name
                )
                block.sample_rate = rate_hz
                yield from (resampled.to_ndarray() for resampled in resampler.push(block))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise OSError(str(error)) from error
