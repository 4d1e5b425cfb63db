"""A Pi 4 with an IMX219, after picamera2 0.3.38: its defaults, checks, padding and byte orders.

It films four coloured quarters. FAKE_CAMERA may be "missing", "busy" or "loose", or another camera: "imx708",
which can focus, or "usb". It writes the controls that it was given to the file FAKE_CONTROLS.
"""

import json
import os
import time
from concurrent.futures import TimeoutError
from pathlib import Path

import numpy as np

QUARTERS_RGB = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (128, 128, 128)]])
LATENCY_S = 0.03
STATE = os.environ.get("FAKE_CAMERA")
LUMA_WEIGHTS = {"SMPTE170M": (0.299, 0.587, 0.114), "Rec709": (0.2126, 0.7152, 0.0722)}
USB_ID = "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.2:1.0-046d:0825"
FOCUS_CONTROLS = ["AfMode", "LensPosition"] if STATE == "imx708" else []


class Picamera2:
    sensor_resolution = (3280, 2464)
    camera_controls = dict.fromkeys(
        ["FrameDurationLimits", "AeFlickerMode", "AeFlickerPeriod", *FOCUS_CONTROLS]
    )

    @staticmethod
    def global_camera_info():
        if STATE == "usb":
            return [{"Model": "UVC Camera (046d:0825)", "Id": USB_ID, "Num": 0}]
        return [] if STATE == "missing" else [{"Model": "imx219", "Id": "/base/soc/i2c0mux", "Num": 0}]

    def __init__(self, camera_num=0):
        if STATE == "busy":
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.is_started, self.has_job, self.held = False, False, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.has_job:
            time.sleep(120)  # stopping is a job too, and waits its turn

    def create_video_configuration(
        self, main=(), lores=None, raw=(), colour_space=None, buffer_count=6, controls=()
    ):
        main = {"format": "XBGR8888", "size": (1280, 720), **dict(main)}
        return {
            "main": main,
            "lores": lores and {"format": "YUV420", "size": main["size"], **lores},
            "raw": {"size": main["size"], **dict(raw)},
            "colour_space": colour_space or "Rec709",
            "buffer_count": buffer_count,
            "controls": {"FrameDurationLimits": (33333, 33333), **dict(controls)},
        }

    def configure(self, config):
        if STATE == "usb":
            raise IndexError("vector::_M_range_check")  # libcamera has made only one stream
        for name in config["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        Path(os.environ.get("FAKE_CONTROLS", os.devnull)).write_text(json.dumps(config["controls"]))
        if any(side % 2 for name in ("main", "lores", "raw") for side in config[name]["size"]):
            raise RuntimeError("width and height should be even")
        if np.greater(config["lores"]["size"], config["main"]["size"]).any():
            raise RuntimeError("lores stream dimensions may not exceed main stream")
        if config["lores"]["format"] != "YUV420":
            raise RuntimeError("lores stream must be YUV")
        config["lores"]["stride"] = -(-config["lores"]["size"][0] // 128) * 128  # as wide as a Pi 5 pads
        self.config = config
        self.arrays = {name: _film(config[name], config["colour_space"]) for name in ("main", "lores")}

    def camera_configuration(self):
        return self.config

    def start(self):
        self.is_started = True

    def capture_request(self, wait=None):
        if STATE == "loose" or not self.is_started or self.held == self.config["buffer_count"]:
            self.has_job = True
            time.sleep(120 if wait in (None, True) else 0)
            raise TimeoutError
        time.sleep(self.config["controls"]["FrameDurationLimits"][0] / 1e6)
        self.held += 1
        return CompletedRequest(self)

    def cancel_all_and_flush(self):
        self.has_job = False


class CompletedRequest:
    def __init__(self, camera):
        self._camera = camera
        self._taken_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - int(LATENCY_S * 1e9)

    def get_metadata(self):
        return {"SensorTimestamp": self._taken_ns}

    def make_array(self, name):
        return self._camera.arrays[name].copy()

    def release(self):
        self._camera.held -= 1
        self._camera = None


def _film(stream, colour_space):
    width, height = stream["size"]

    def spread(quarters, shrink=1):
        return (
            quarters.round().astype(np.uint8).repeat(height // 2 // shrink, 0).repeat(width // 2 // shrink, 1)
        )

    if stream["format"] != "YUV420":
        return spread(QUARTERS_RGB[..., {"RGB888": [2, 1, 0], "BGR888": [0, 1, 2]}[stream["format"]]])
    red_weight, _, blue_weight = weights = LUMA_WEIGHTS[colour_space]
    luma = QUARTERS_RGB @ weights
    planes = [
        (16 + luma * 219 / 255, 1),
        (128 + (QUARTERS_RGB[..., 2] - luma) / (1 - blue_weight) * 112 / 255, 2),
        (128 + (QUARTERS_RGB[..., 0] - luma) / (1 - red_weight) * 112 / 255, 2),
    ]
    padding = stream["stride"] - width
    padded = [np.pad(spread(plane, shrink), [(0, 0), (0, padding // shrink)]) for plane, shrink in planes]
    return np.concatenate([plane.ravel() for plane in padded]).reshape(height * 3 // 2, stream["stride"])
