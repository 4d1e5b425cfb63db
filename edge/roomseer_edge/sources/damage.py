"""What is wrong with a recording, where FFmpeg raises no error or does not say why."""

from pathlib import Path
from typing import Any

import av

MAX_SHORTFALL_S = 0.3
"""A whole file may end this much before the time that its header states."""
_MAX_OGG_PAGE_BYTES = 65_307
_OGG_LAST_PAGE = 0x04


def why_unreadable(path: Path) -> tuple[str, str] | None:
    """The cause and the remedy, for a file that FFmpeg cannot open."""
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        return "the file is empty", "Copy or record it again"
    if head[4:] == b"ftyp":
        return (
            "the file is cut off, and lacks the index without which an MP4 cannot be played",
            "Copy it again; or record to MKV, which survives a power cut",
        )
    return None


def least_length_s(container: Any) -> float:
    """The time that a whole file reaches, by its header. Zero if that states no length."""
    if not container.duration or _is_duration_guessed(container):
        return 0.0
    return float(container.duration / av.time_base - MAX_SHORTFALL_S)


def end_s(packet: Any) -> float:
    ticks = packet.dts if packet.pts is None else packet.pts
    return 0.0 if ticks is None else float((ticks + (packet.duration or 0)) * packet.time_base)


def _is_duration_guessed(container: Any) -> bool:
    """Without a header, FFmpeg divides the file's size by the bit rate of its first moments."""
    if container.format.name not in ("mp3", "aac"):
        return False
    bits_per_s = container.streams.audio[0].codec_context.bit_rate or 0
    stated_bytes = container.duration / av.time_base * bits_per_s / 8
    return bool(stated_bytes < 1.01 * container.size)


def has_last_ogg_page(path: Path) -> bool:
    """Ogg states no length. A page has 27 bytes of header, its segments' lengths, and the segments."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _MAX_OGG_PAGE_BYTES, 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return False
    return bool(page[5] & _OGG_LAST_PAGE) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
