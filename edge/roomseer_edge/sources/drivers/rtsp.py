"""Network cameras. Picture and sound each have a session, so either is reopened without the other."""

import errno
import time
from collections.abc import Iterator
from typing import Any

import av

from roomseer_edge.sources.drivers.timing import BLOCK_S, Pacer, RemoteClock
from roomseer_edge.sources.wire import CaptureReport, Picture, Samples, SensorError

MAX_SIDE = 1920
MAX_LAG_S = 1.0
"""A decoder that is further behind skips to the next key frame."""
OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0
FIRST_VERIFYING_LIBAVFORMAT = (62, 3)
"""That of FFmpeg 8.0. An older one passes no option from RTSP on to TLS, and says nothing."""

_UNTRUSTED = (
    "it shows no trusted certificate for the host in its address",
    "Put its certificate in /usr/local/share/ca-certificates/ and run update-ca-certificates; check the "
    "host, the port and this device's clock",
)
_FAULTS: dict[type[Exception], tuple[str, str]] = {
    av.error.HTTPUnauthorizedError: ("it refuses the user or password", "Correct them in its address"),
    av.error.HTTPNotFoundError: ("it has no stream at that path", "Look up the path in the camera's manual"),
    av.error.InvalidDataError: ("it does not answer in RTSP", ""),
    av.error.ExitError: ("it does not answer", ""),
}


def capture(url: str, media: str) -> Iterator[CaptureReport]:
    """`media` is "video" or "audio"."""
    options = {"rtsp_transport": "tcp", "allowed_media_types": media, "probesize": "32", "fpsprobesize": "0"}
    is_tls = url.startswith("rtsps:")
    options |= _verifying_options() if is_tls else {}
    container = None
    try:
        with av.open(url, options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S)) as container:
            if not container.streams:
                raise _refused(media)
            clock = RemoteClock()
            packets = _timed(container.demux(container.streams[0]), clock)
            yield from (_pictures if media == "video" else _samples)(packets, clock)
    except (av.error.HTTPServerError, av.error.HTTPOtherClientError, av.error.HTTPBadRequestError):
        raise _refused(media) from None
    except av.FFmpegError as error:  # its full text holds the address, and so the password
        if is_tls and container is None and error.errno == errno.EIO:  # FFmpeg says no more of a handshake
            raise SensorError(*_UNTRUSTED) from None
        raise SensorError(*_FAULTS.get(type(error), [f"the stream fails ({error.strerror})"])) from None
    raise SensorError("the stream has ended")


def _verifying_options() -> dict[str, str]:
    """FFmpeg's own default is to accept any certificate, and so to hand anybody the password."""
    import ssl  # a plain stream's process is spared it

    if av.library_versions["libavformat"] < FIRST_VERIFYING_LIBAVFORMAT:
        cause = f"PyAV {av.__version__} cannot verify its certificate"
        raise SensorError(cause, "Upgrade PyAV to 16 or later, or write rtsp:// on a network that you trust")
    authorities = ssl.get_default_verify_paths().cafile  # the wheel's GnuTLS was built for another system
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


def _refused(media: str) -> SensorError:
    """Without such a track FFmpeg asks to play nothing, and each camera has its own way to say no."""
    remedy = f"Check the path, that {media} is on in the camera's settings, and its limit on connections"
    return SensorError(f"it has no {media} to give", remedy)


def _timed(packets: Iterator[Any], clock: RemoteClock) -> Iterator[Any]:
    for packet in packets:
        if packet.pts is not None:
            clock.note(float(packet.pts * packet.time_base), time.monotonic())
        yield packet


def _decoded(packet: Any, clock: RemoteClock) -> Iterator[tuple[float, Any]]:
    try:
        frames = packet.decode()
    except av.error.InvalidDataError:  # joined between key frames, or damaged
        return
    yield from ((frame.time + clock.offset_s, frame) for frame in frames if frame.time is not None)


def _pictures(packets: Iterator[Any], clock: RemoteClock) -> Iterator[Picture]:
    pacer, reformatter, is_skipping = Pacer(), av.video.reformatter.VideoReformatter(), False
    for packet in packets:
        is_skipping &= not packet.is_keyframe
        if is_skipping:
            continue
        for time_s, frame in _decoded(packet, clock):
            is_skipping = clock.lag_s > MAX_LAG_S
            if pacer.admits(time_s):
                scale = min(MAX_SIDE / max(frame.width, frame.height), 1)
                width, height = round(frame.width * scale), round(frame.height * scale)
                plane = reformatter.reformat(frame, width, height, "bgr24").planes[0]
                yield Picture(time_s, "bgr", width, height, plane.line_size, memoryview(plane))


def _samples(packets: Iterator[Any], clock: RemoteClock) -> Iterator[Samples]:
    resampler, block = None, bytearray()
    for packet in packets:
        for time_s, frame in _decoded(packet, clock):
            channels, rate_hz = min(frame.layout.nb_channels, 2), frame.sample_rate
            resampler = resampler or av.AudioResampler("flt", "mono" if channels == 1 else "stereo")
            for interleaved in resampler.resample(frame):
                block += memoryview(interleaved.planes[0])[: 4 * channels * interleaved.samples]
            if (block_s := len(block) / (4 * channels * rate_hz)) >= BLOCK_S:
                # A packet cannot leave before its last sample, so the clock's time is that of its end.
                yield Samples(time_s - block_s, rate_hz, channels, memoryview(block))
                block = bytearray()
