"""Download a file from its publisher's address."""

import logging
import multiprocessing
import sys
from multiprocessing.pool import ThreadPool
from pathlib import Path

from roomseer_edge.core.errors import InputError

TIMEOUT_S = 5.0
"""For the first answer, and for any silence after it. A slow download may take as long as it needs."""


def download_file(url: str, sha256: str, path: Path) -> None:
    """Only a file with that hash comes to lie at `path`. A terminal shows the progress."""
    import pooch  # slow to import, and seldom needed

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_S)
    try:
        # A socket's timeout does not cover DNS, and starts afresh for each of a host's many addresses.
        with ThreadPool(1) as pool:
            pool.apply_async(downloader, (url, None, None), {"check_only": True}).get(TIMEOUT_S)
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError, multiprocessing.TimeoutError) as error:
        raise InputError(url, f"cannot be downloaded ({_reason(error)})", "Check the network") from error


def _reason(error: Exception) -> str:
    from requests import exceptions

    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            return f"HTTP {response.status_code}"
        case exceptions.Timeout() | multiprocessing.TimeoutError():
            return "no answer"
        case exceptions.SSLError():
            return "no trusted TLS connection"
        case exceptions.RequestException():
            return "the connection failed"
        case ValueError():
            return "what came has the wrong hash"
        case _:
            return str(error)
