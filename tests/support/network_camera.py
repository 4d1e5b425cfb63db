"""A real RTSP server on loopback, and a camera that publishes to it."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count
from urllib.parse import quote

import av
import numpy as np

from support.waiting import free_port, wait_for_server, wait_until

MEDIAMTX = shutil.which("mediamtx")
PASSWORD = "hunter2#@+"
FPS = 20
RATE_HZ = 8000
RED_BGR = (30, 30, 200)


class NetworkCamera:
    """Shows red and hums. Once a second it flashes white and beeps, both for 0.2 s."""

    def __init__(self, folder):
        self._folder = folder
        self.port = free_port()
        self.url = f"rtsp://viewer:{quote(PASSWORD)}@127.0.0.1:{self.port}/room"
        self._tls_port = free_port()
        self.tls_url = f"rtsps://viewer:{quote(PASSWORD)}@127.0.0.1:{self._tls_port}/room"
        self.is_sound_dead = False
        """The session keeps its audio track, and no packet comes."""
        self.holds_key_frames = False
        """It sends only the frames between them."""
        self._server = self._thread = None

    def start(self, has_sound=True, certificate_and_key=None, transports=("tcp",)):
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": transports,
            "rtpAddress": f"127.0.0.1:{(rtp_port := free_port() // 2 * 2)}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"room": {}},
        }
        if certificate_and_key:
            settings |= dict(
                zip(["rtspServerCert", "rtspServerKey"], map(str, certificate_and_key), strict=True)
            )
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self._tls_port}"}
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._server = subprocess.Popen([MEDIAMTX], cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_for_server(self._server, self.port)
        is_publishing = threading.Event()
        self._thread = threading.Thread(target=self._publish, args=[has_sound, transports[0], is_publishing])
        self._thread.start()
        wait_until(is_publishing.is_set)

    def stop(self):
        if self._server:
            self._server.kill()
            self._server.wait()
        if self._thread:
            self._thread.join()

    def _publish(self, has_sound, transport, is_publishing):
        url = f"rtsp://127.0.0.1:{self.port}/room"
        muxing = {"rtsp_transport": transport, "max_interleave_delta": "1"}
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", container_options=muxing) as out:
            encoding = {"tune": "zerolatency", "preset": "ultrafast", "g": "5"}
            video = out.add_stream("h264", FPS, encoding, width=330, height=180)
            audio = out.add_stream("pcm_mulaw", RATE_HZ, layout="mono") if has_sound else None
            started_s = time.monotonic()
            for number in count():
                is_flash = number % FPS < FPS // 5
                time.sleep(max(started_s + number / FPS - time.monotonic(), 0))
                packets = video.encode(_picture(number, is_flash))
                out.mux([each for each in packets if not (each.is_keyframe and self.holds_key_frames)])
                if audio and number and not self.is_sound_dead:  # sound leaves after it has been heard
                    out.mux(audio.encode(_tone(number - 1, (number - 1) % FPS < FPS // 5)))
                if number == 2:
                    is_publishing.set()
                if self._server.poll() is not None:  # over UDP, no write fails
                    return


def _picture(number, is_flash):
    frame = av.VideoFrame.from_ndarray(
        np.full((180, 330, 3), 255 if is_flash else RED_BGR, np.uint8), "bgr24"
    )
    frame.pts, frame.time_base = number, Fraction(1, FPS)
    return frame


def _tone(number, is_beep):
    wave = np.sin(2 * np.pi * 1000 * np.arange(RATE_HZ // FPS) / RATE_HZ) * (16_000 if is_beep else 500)
    frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.pts, frame.time_base = RATE_HZ, number * len(wave), Fraction(1, RATE_HZ)
    return frame
