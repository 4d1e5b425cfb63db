"""Network cameras. Picture and sound each have a session, so either is reopened without the other."""

import errno
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av

from roomseer_edge.sources.drivers.timing import BLOCK_S, Pacer, RemoteClock
from roomseer_edge.sources.wire import CaptureReport, Pending, Picture, Samples, SensorError

MAX_SIDE = 1920
USUAL_WAIT_S = 1.0
"""For a key frame. A longer wait is reported."""
OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0
FIRST_VERIFYING_LIBAVFORMAT = (62, 3)
"""That of FFmpeg 8.0. An older one passes no option from RTSP on to TLS, and says nothing."""

_UNTRUSTED = (
    "it shows no trusted certificate for the host in its address",
    "Put its certificate in /usr/local/share/ca-certificates/ and run update-ca-certificates; check the "
    "host, the port and this device's clock",
)
_NO_UDP = (
    "it refuses TCP, and nothing arrives over UDP",
    "Allow RTSP over TCP in its settings, or let its UDP packets through the firewall",
)
_NO_TRANSPORT = ("it streams neither over TCP nor over unicast UDP", "Allow RTSP over TCP in its settings")
_NO_KEY_FRAME = Pending("it waits for a key frame", "Shorten the camera's I-frame interval to about 2 s")
_REFUSALS = (av.error.HTTPServerError, av.error.HTTPOtherClientError, av.error.HTTPBadRequestError)
_FAULTS: dict[type[Exception], tuple[str, str]] = {
    av.error.HTTPUnauthorizedError: ("it refuses the user or password", "Correct them in its address"),
    av.error.HTTPNotFoundError: ("it has no stream at that path", "Look up the path in the camera's manual"),
    av.error.InvalidDataError: ("it does not answer in RTSP", ""),
    av.error.ExitError: ("it does not answer", ""),
}


def capture(url: str, media: str) -> Iterator[CaptureReport]:
    """`media` is "video" or "audio"."""
    options = {"allowed_media_types": media, "probesize": "32", "fpsprobesize": "0"}
    is_tls = url.startswith("rtsps:")
    options |= _verifying_options() if is_tls else {}
    container = None
    try:
        with _session(url, options, may_use_udp=not is_tls) as container:
            if not container.streams:
                raise _refused(media)
            clock = RemoteClock()
            packets = _timed(container.demux(container.streams[0]), clock)
            yield from (_pictures if media == "video" else _samples)(packets, clock)
    except _REFUSALS:
        raise _refused(media) from None
    except av.FFmpegError as error:  # its full text holds the address, and so the password
        if is_tls and container is None and error.errno == errno.EIO:  # FFmpeg says no more of a handshake
            raise SensorError(*_UNTRUSTED) from None
        if error.errno == errno.EPROTONOSUPPORT:
            raise SensorError(*_NO_TRANSPORT) from None
        raise SensorError(*_FAULTS.get(type(error), [f"the stream fails ({error.strerror})"])) from None
    raise SensorError("the stream has ended")


@contextmanager
def _session(url: str, options: dict[str, str], may_use_udp: bool) -> Iterator[Any]:
    """Over TCP, which loses nothing, unless the camera refuses that."""
    timeouts_s = (OPEN_TIMEOUT_S, READ_TIMEOUT_S)
    try:
        container = av.open(url, options=options | {"rtsp_transport": "tcp"}, timeout=timeouts_s)
    except av.FFmpegError as error:
        # The standard's answer is 461. Others give any status, or reply with a transport of their own choice.
        is_refusal = isinstance(error, (*_REFUSALS, av.error.InvalidDataError))
        if not (may_use_udp and (is_refusal or error.errno == errno.EPROTONOSUPPORT)):
            raise
    else:
        with container:
            yield container
        return
    from_camera_only = {"rtsp_transport": "udp", "rtsp_flags": "filter_src"}
    try:
        with av.open(url, options=options | from_camera_only, timeout=timeouts_s) as container:
            yield container
    except (av.error.ExitError, av.error.TimeoutError):
        raise SensorError(*_NO_UDP) from None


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
    busy_s = 0.0
    for packet in packets:
        arrival_s = time.monotonic()
        if packet.pts is not None:
            has_b_frames = getattr(packet.stream.codec_context, "has_b_frames", False)
            clock.note(float(packet.pts * packet.time_base), arrival_s, busy_s, has_b_frames)
        yield packet
        busy_s = time.monotonic() - arrival_s


def _decoded(packet: Any, clock: RemoteClock) -> Iterator[tuple[float, Any]]:
    try:
        frames = packet.decode()
    except av.error.InvalidDataError:  # joined between key frames, or damaged
        return
    yield from ((frame.time + clock.offset_s, frame) for frame in frames if frame.time is not None)


def _pictures(packets: Iterator[Any], clock: RemoteClock) -> Iterator[Picture | Pending]:
    """A key frame is needed at the start, and when a decoder that cannot keep up skips to the next."""
    pacer, reformatter = Pacer(), av.video.reformatter.VideoReformatter()
    is_skipping, needed_since_s = False, time.monotonic()
    for packet in packets:
        if packet.is_keyframe:
            is_skipping, needed_since_s = False, math.inf
        elif time.monotonic() > needed_since_s + USUAL_WAIT_S:
            yield _NO_KEY_FRAME
        if is_skipping:
            continue
        for time_s, frame in _decoded(packet, clock):
            if needed_since_s < math.inf and frame.pict_type != av.video.frame.PictureType.I:
                continue  # MPEG-4's decoder paints what moves on a grey ground
            is_skipping = clock.is_overwhelmed
            needed_since_s = time.monotonic() if is_skipping else math.inf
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
