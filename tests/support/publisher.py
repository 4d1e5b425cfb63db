"""A toy network, and publishers of it on loopback."""

import hashlib
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from roomseer_edge.bundle.networks import NETWORKS, Address, Network, Onnx
from roomseer_edge.core.files import write_atomically
from roomseer_export.graphs.builder import GraphBuilder
from roomseer_export.networks.originals import _failure_note


def _doubler():
    builder = GraphBuilder("toy")
    builder.output("y", builder.op("Mul", builder.input("x", np.float32, [1, 3]), 2.0), np.float32, [1, 3])
    return builder.finish().model.SerializeToString()


TOY = _doubler()
"""An ONNX file that doubles `x`, of shape (1, 3)."""


def toy_row(name, source):
    return Network(name, source, hashlib.sha256(TOY).hexdigest(), "MIT", Onnx())


def write_wheel(folder, name, version, files):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        for member, content in files.items():
            wheel.writestr(member, content)
    return path


class Publisher(ThreadingHTTPServer):
    """Serves the toy at every path, unless it has a `fault`. It counts the `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault, self.requests, self.closing = None, 0, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        """Its port then refuses connections."""
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        if self.server.fault == "hangs":
            self.server.closing.wait()
            return
        self.send_response(404 if self.server.fault == "not found" else 200)
        self.send_header("Content-Length", len(TOY))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        bodies = {None: TOY, "other file": TOY[::-1], "cut short": TOY[:9]}
        self.wfile.write(bodies.get(self.server.fault, b""))
        if self.server.fault == "stalls":
            self.server.closing.wait()

    def log_message(self, *arguments):
        pass


def keep_from_publishers(cache):
    """No test may call a real publisher's address. In this cache, each has just been tried."""
    os.environ["ROOMSEER_CACHE"] = str(cache)
    for network in NETWORKS:
        if isinstance(network.source, Address):
            write_atomically(_failure_note(network), b"is not downloaded by tests")
