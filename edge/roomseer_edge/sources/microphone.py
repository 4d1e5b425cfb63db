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
        # ALSA hardware opens only at its own rates.
        rate_hz = int(sounddevice.query_devices(name, "input")["default_samplerate"])
        resampler = Resampler()
        with sounddevice.InputStream(
            rate_hz, device=name, channels=1, dtype="float32", latency=0.5
        ) as stream:
            while True:
                samples, _ = stream.read(int(BLOCK_S * rate_hz))
                block = av.AudioFrame.from_ndarray(
                    np.ascontiguousarray(samples.T), format="flt", layout="mono"
                )
                block.sample_rate = rate_hz
                yield from (resampled.to_ndarray()[0] for resampled in resampler.push(block))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise OSError(str(error)) from error
