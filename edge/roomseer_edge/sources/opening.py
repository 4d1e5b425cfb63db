"""From what a user names as SOURCE to a source."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources import drivers
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.process import Capture
from roomseer_edge.sources.recordings import Recording

MAX_NAME_LENGTH = 1000

_RTSP = re.compile(r"rtsps?:", re.IGNORECASE)
_V4L2 = re.compile(r"[0-9]{1,3}|/dev/.+")
_RIBBON_CAMERA = re.compile(r"(picamera|jetson)(?::(.*))?")
_RIBBON_REMEDIES = {
    "picamera": "With the power off, reseat its ribbon cable; then try `rpicam-hello --list-cameras`",
    "jetson": "Reseat its ribbon cable, enable it with jetson-io.py, and restart nvargus-daemon",
}


def is_live(name: str) -> bool:
    if name == "none" or _RTSP.match(name) or _RIBBON_CAMERA.fullmatch(name):
        return True
    return bool(_V4L2.fullmatch(name)) and not Path(name).is_file()


def open_source(name: str, microphone: bool | str = True, rotation_deg: int = 0) -> Recording | LiveSource:
    """A live source's names are checked, and nothing is opened.

    `microphone` is part of a local device's name, False for no sound, or True for an RTSP stream's own
    sound and otherwise the default microphone. A file gives its own sound, unless that is False.
    """
    if max(len(name), len(str(microphone))) > MAX_NAME_LENGTH:
        raise InputError("source", f"a name is over {MAX_NAME_LENGTH} characters long", "Shorten it")
    if not is_live(name):
        # Only a part of a URL is shown, since the rest may hold a password.
        remedy = "Give a file, picamera, jetson, a path such as /dev/video0, or an rtsp:// address"
        if re.search("[:=].*[@&]|[@?].*=", name) and not Path(name).exists():
            raise InputError("source", "neither a file nor a camera's address", remedy)
        if scheme := re.match(r"\w+://", name):
            raise InputError(scheme[0], "this kind of source is not supported", remedy)
        recording = Recording(Path(name), rotation_deg=rotation_deg, with_sound=microphone is not False)
        if not (recording.has_video or recording.has_sound):
            raise InputError(name, "has only sound, and the microphone is off", "Set `microphone = true`")
        return recording
    captures: dict[Sensor, Capture] = {} if name == "none" else {"camera": _camera(name)}
    if microphone is True and _RTSP.match(name):
        captures["microphone"] = _stream(name, "audio")
    elif microphone is not False:
        captures["microphone"] = _microphone(microphone, is_optional=microphone is True and bool(captures))
    if not captures:
        raise InputError("source none", "with the microphone off there is nothing to sense", "Turn one on")
    return LiveSource(captures, rotation_deg=rotation_deg)


def _camera(name: str) -> Capture:
    if _RTSP.match(name):
        return _stream(name, "video")
    if ribbon := _RIBBON_CAMERA.fullmatch(name):
        kind, number = ribbon.groups("0")
        if not re.fullmatch(r"[0-9]{1,2}", number):
            raise InputError(name, "not a camera's number", f"Write {kind}, or {kind}:1 for the second")
        return Capture(name, f"{drivers.__name__}.{kind}", {"number": int(number)}, _RIBBON_REMEDIES[kind])
    remedy = "Check its cable, that no other program has it, and that this user is in the group `video`"
    return Capture(
        name, f"{drivers.__name__}.webcam", {"device": int(name) if name.isdigit() else name}, remedy
    )


def _stream(url: str, media: str) -> Capture:
    try:
        parts = urlsplit(url)
        # An @ further on means that a / ? or # in the password has cut it in two.
        is_valid = parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@")
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        remedy = "Write rtsp://USER:PASSWORD@HOST:PORT/PATH, with / ? # @ in the password as %2F %3F %23 %40"
        raise InputError("rtsp://", "not a camera's address", remedy)
    return Capture(
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",  # some cameras take the password in the path
        f"{drivers.__name__}.rtsp",
        {"url": parts.scheme + url[len(parts.scheme) :], "media": media},
        "Check that the camera is on and in reach, and that RTSP is turned on in its settings",
        is_optional=media == "audio",
    )


def _microphone(name: bool | str, is_optional: bool) -> Capture:
    wanted = name if isinstance(name, str) else None
    if wanted is not None and re.fullmatch(r"\s*(\d*|\(?(plug)?hw:[\d,]+\)?)\s*", wanted):
        remedy = "Give part of its name, as listed by `python -m sounddevice`"
        raise InputError(f"microphone {wanted!r}", "not a name, and numbers change between boots", remedy)
    remedy = "Check its cable, that no other program has it, and that this user is in the group `audio`"
    return Capture(
        wanted or "default", f"{drivers.__name__}.microphone", {"wanted": wanted}, remedy, is_optional
    )
