"""Video and sound files."""

import heapq
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS, SAMPLE_RATE_HZ, Chunk, Frame, Sound
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources import damage
from roomseer_edge.sources.channels import Downmix, Resampler
from roomseer_edge.sources.rotation import turned
from roomseer_edge.sources.thinning import Thinner, interval_of

logger = logging.getLogger(__name__)

BLOCK_SAMPLES = 10 * SAMPLE_RATE_HZ
MAX_DRIFT_S = 0.25
"""Sound is timed by counting samples, until the file's own timestamps are this far ahead: a gap."""
MAX_FRAME_PIXELS = 36_000_000
"""8K fits."""
MAX_FLOAT_PEAK = 256.0
"""Field recorders go beyond full scale, but not this far."""
_OVER_LIMIT = f"over {MAX_FRAME_PIXELS / 1e6:g} megapixels"
_FRAME_LIMIT = {"max_pixels": str(MAX_FRAME_PIXELS)}
"""FFmpeg then refuses a frame before it takes memory for it, even the one that it decodes on opening."""
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
"""Before PyAV 19, a title that is not UTF-8 stops a file from opening."""
_REMEDY = "Give a video or sound file, such as MP4 or WAV"


class Recording:
    """A video or sound file. Iterating yields its frames and sound in time order.

    `rotation_deg` turns the frames clockwise, on top of the file's own tag.
    """

    def __init__(
        self, path: Path, fps: float = ANALYSED_FPS, rotation_deg: int = 0, with_sound: bool = True
    ) -> None:
        self.path = path
        self._rotation_deg = rotation_deg
        self._fps = fps
        self._has_warned = False
        with self._open() as container:
            is_text = container.format.name == "tty"  # FFmpeg would play it as a video
            cover_art = av.stream.Disposition.attached_pic
            videos = [stream for stream in container.streams.video if not stream.disposition & cover_art]
            if videos:
                _check_video(path, container, videos[0])
            self._video_index = videos[0].index if videos else None
            self._frame_period_s = 1 / float((videos and videos[0].guessed_rate) or fps)
            self._audio_index = container.streams.audio[0].index if container.streams.audio else None
            codec = container.streams.audio[0].codec_context if container.streams.audio else None
            self._is_raw_float = codec is not None and codec.name.startswith("pcm_f")
            self._start_s = (container.start_time or 0) / av.time_base
            self.duration_s = container.duration / av.time_base if container.duration else None
        if is_text or not (self.has_video or self.has_sound):
            raise InputError(path, "holds neither video nor sound", _REMEDY)
        if not with_sound:
            self._audio_index = None

    @property
    def has_video(self) -> bool:
        return self._video_index is not None

    @property
    def has_sound(self) -> bool:
        return self._audio_index is not None

    def __iter__(self) -> Iterator[Chunk]:
        # One reader for each stream, since a file may store its sound far from its pictures.
        return heapq.merge(self.frames(), self.sounds(), key=lambda chunk: chunk.time_s)

    def frames(self) -> Iterator[Frame]:
        """The first frame of each 1/fps interval, timed by its presentation timestamp."""
        last_interval, last_s, offset_s = -1, -self._frame_period_s, -self._start_s
        reformatter = av.video.reformatter.VideoReformatter()  # a frame's own starts new threads each time
        for frame in self._decode(self._video_index, Thinner(self._fps, self._start_s).prepare):
            time_s = last_s + self._frame_period_s if frame.time is None else frame.time + offset_s
            if time_s < last_s - MAX_DRIFT_S:  # joined recordings start their clocks again
                offset_s += last_s + self._frame_period_s - time_s
                time_s = last_s + self._frame_period_s
            last_s = time_s = max(time_s, 0.0)
            if (interval := interval_of(time_s, self._fps)) > last_interval:
                last_interval = interval
                bgr = reformatter.reformat(frame, format="bgr24").to_ndarray()
                upright = turned(bgr, self._rotation_deg - 90 * round(frame.rotation / 90))
                yield Frame(time_s, np.ascontiguousarray(upright), rotation_deg=self._rotation_deg)

    def sounds(self) -> Iterator[Sound]:
        time_s, downmix = 0.0, Downmix()
        for block in self._resampled():
            if block.time is not None and block.time - self._start_s > time_s + MAX_DRIFT_S:
                time_s = block.time - self._start_s
            channels = block.to_ndarray()
            channels = np.where(np.isfinite(channels), channels, np.float32(0))
            if self._is_raw_float and np.abs(channels).max() > MAX_FLOAT_PEAK:
                cause = "its floating-point samples go far beyond full scale, so their level is unknown"
                raise InputError(self.path, cause, "Scale them to between -1 and 1, or save them as integers")
            sound = downmix.sound(time_s, channels)
            time_s = sound.end_s
            yield sound

    def _resampled(self) -> Iterator[av.AudioFrame]:
        resampler = Resampler()
        for block in self._decode(self._audio_index):
            yield from resampler.push(_mixed_down(block) if block.layout.nb_channels > 2 else block)
        yield from resampler.finish()

    def _open(self) -> Any:
        try:
            # The protocol keeps FFmpeg from reading a name with a colon as a URL.
            return av.open(f"file:{self.path}", options=dict(_FRAME_LIMIT), **_LENIENT_TAGS)
        except OSError as error:
            raise InputError(
                self.path, f"cannot read the file ({error.strerror})", "Check the path"
            ) from error
        except av.FFmpegError as error:
            known = damage.why_unreadable(self.path)
            cause, remedy = known or ("not a recording that can be decoded", _REMEDY)
            raise InputError(self.path, cause, remedy) from error

    def _decode(
        self, stream_index: int | None, prepare: Callable[[Any], None] = lambda packet: None
    ) -> Iterator[Any]:
        if stream_index is None:
            return
        decoded, is_damaged, last_packet = 0, False, None
        with self._open() as container:
            stream = container.streams[stream_index]
            if stream.type == "video" and stream.codec_context:
                stream.codec_context.options = dict(_FRAME_LIMIT)  # frames may grow midway
            try:
                for packet in container.demux(stream):
                    last_packet = packet if packet.size else last_packet
                    prepare(packet)
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        is_damaged = True
                        continue
                    is_damaged |= packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                    decoded += len(frames)
                    yield from frames
            except av.FFmpegError:
                is_damaged = True
            if not decoded:
                # For some codecs, FFmpeg forgets a size that is past its limit.
                hint = f": it is damaged, or its frames are {_OVER_LIMIT}" if stream.type == "video" else ""
                raise InputError(self.path, f"none of its {stream.type} can be decoded{hint}", _REMEDY)
            if not self._has_warned and (is_damaged or self._is_cut_off(container, last_packet)):
                self._has_warned = True
                logger.warning("%s: the recording is cut off or damaged. What is left was read.", self.path)

    def _is_cut_off(self, container: Any, last_packet: Any) -> bool:
        if container.format.name == "ogg":
            return not damage.has_last_ogg_page(self.path)
        if damage.end_s(last_packet) >= (least_s := damage.least_length_s(container)):
            return False
        # A sound track may be shorter than its video, or the other way round.
        with self._open() as again, suppress(av.FFmpegError):
            return all(damage.end_s(packet) < least_s for packet in again.demux())
        return True


def _check_video(path: Path, container: Any, stream: Any) -> None:
    if "mif1" in container.metadata.get("compatible_brands", ""):  # each tile would pass for a video
        raise InputError(path, "HEIC and AVIF pictures cannot be read", "Save it as JPEG or PNG")
    if (codec := stream.codec_context) and codec.width * codec.height > MAX_FRAME_PIXELS:
        cause = f"its frames of {codec.width}x{codec.height} are {_OVER_LIMIT}"
        raise InputError(path, cause, "Scale it down")


def _mixed_down(block: av.AudioFrame) -> av.AudioFrame:
    """The mean of all channels. FFmpeg would mix a microphone array as surround sound, and too loud."""
    (packed,) = av.AudioResampler("flt").resample(block)
    samples = packed.to_ndarray().reshape(1, -1, block.layout.nb_channels).mean(axis=2)
    mono = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
    mono.sample_rate, mono.pts, mono.time_base = block.sample_rate, block.pts, block.time_base
    return mono


def stream_samples(path: Path) -> Iterator[Array]:
    """A file's sound in blocks of `BLOCK_SAMPLES`, as mono float32 at `SAMPLE_RATE_HZ`."""
    blocks = in_blocks((sound.samples for sound in Recording(path).sounds()), BLOCK_SAMPLES)
    if (first := next(blocks, None)) is None:
        raise InputError(path, "has no sound", "Give a sound file, or a video with a sound track")
    yield first
    yield from blocks


def read_samples(path: Path) -> Array:
    """All of a file's sound at once, which takes 230 MB an hour."""
    return np.concatenate(list(stream_samples(path)))


def in_blocks(parts: Iterable[Array], size: int) -> Iterator[Array]:
    """The same samples in blocks of this size. The last may be shorter."""
    held, count = [], 0
    for part in parts:
        held.append(part)
        count += len(part)
        if count >= size:
            *blocks, rest = np.split(np.concatenate(held), range(size, count + 1, size))
            held, count = [rest], len(rest)
            yield from (block.copy() for block in blocks)  # a view would keep its neighbours in memory
    if count:
        yield np.concatenate(held)
