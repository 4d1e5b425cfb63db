"""Starts and stops the dashboard's threads: monitor, safekeeping, notifier, bookkeeper and web server."""

import fcntl
import logging
import socket
import sqlite3
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from roomseer_deploy.dashboard.access import Gate, read_or_make_token
from roomseer_deploy.dashboard.api.alerts import AlertsApi
from roomseer_deploy.dashboard.api.devices import DevicesApi
from roomseer_deploy.dashboard.api.metrics import MetricsApi
from roomseer_deploy.dashboard.api.occupancy import OccupancyApi
from roomseer_deploy.dashboard.api.privacy import PrivacyApi
from roomseer_deploy.dashboard.api.rooms import RoomsApi
from roomseer_deploy.dashboard.api.site import SiteApi
from roomseer_deploy.dashboard.api.usage import UsageApi
from roomseer_deploy.dashboard.app import make_app
from roomseer_deploy.dashboard.bookkeeper import Bookkeeper
from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.dashboard.notices.webhook import url_from_environment
from roomseer_deploy.dashboard.safekeeping import SafekeepingLoop
from roomseer_deploy.dashboard.terms import DashboardTerms, record_terms
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import lock_file
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.settings import is_loopback
from roomseer_deploy.web_server import server_config
from roomseer_edge.core.errors import FailureError, InputError

logger = logging.getLogger(__name__)

_FIRST_CONTACT_S = 5.0
_LAST_ANSWERS_S = 3


@dataclass(frozen=True)
class Endpoint:
    """Where the dashboard listens, and whether it uses TLS and asks for the token."""

    host: str = "127.0.0.1"
    port: int = 0
    require_token: bool = False
    certificate: Path | None = None

    @property
    def needs_token(self) -> bool:
        return self.require_token or not is_loopback(self.host)

    def open(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listening = socket.create_server((self.host, self.port), family=family)
        except (OSError, TypeError) as error:
            cause = f"cannot listen there ({str(error).partition(' (while')[0]})"
            raise InputError(f"{self.host}:{self.port}", cause, "Choose another --host or --port") from None
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listening

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{port}/"


@dataclass(frozen=True)
class Dashboard:
    """A running dashboard: its address and its threads."""

    url: str
    token_file: Path | None
    threads: list[Future[None]]

    def wait(self) -> None:
        """Until a thread fails. A page that looks alive while nothing is recorded is worse than none."""
        try:
            wait(self.threads, return_when=FIRST_COMPLETED).done.pop().result()
        except sqlite3.Error as error:
            raise FailureError(f"The history cannot be used: {error}. Check its disk.") from None


@contextmanager
def running_dashboard(site: Site, endpoint: Endpoint, timing: Timing) -> Iterator[Dashboard]:
    with ExitStack() as stack:
        history = stack.enter_context(closing(HistoryWriter(site, retry_s=timing.step_s)))
        stack.enter_context(_sole_use(site))
        token_file = site.dashboard_folder / "token" if endpoint.needs_token else None
        gate = Gate(read_or_make_token(token_file) if token_file else None)
        notifier, safekeeping = Notifier(site, history, timing), SafekeepingLoop(site.folder)
        monitor = Monitor(site, timing, history, notifier, safekeeping.wake)
        apis = (
            SiteApi(site, monitor, notifier),
            RoomsApi(site, monitor, timing),
            PrivacyApi(monitor),
            AlertsApi(site, monitor.overview),
            DevicesApi(monitor.overview),
            OccupancyApi(monitor.overview),
            UsageApi(monitor.overview),
            MetricsApi(site, monitor, notifier),
        )
        server = _web_server(make_app([api.router() for api in apis], gate), endpoint)
        listening = stack.enter_context(endpoint.open())
        if not (is_loopback(endpoint.host) or endpoint.certificate):
            logger.warning("Without --certificate, the token and the page cross the network unencrypted.")
        record_terms(site, _terms(endpoint, timing))

        bookkeeper = Bookkeeper(monitor.overview, timing)
        loops = monitor.run, safekeeping.run, notifier.run, bookkeeper.keep_totals, bookkeeper.keep_bookings
        pool, stop = stack.enter_context(ThreadPoolExecutor(len(loops) + 1)), threading.Event()
        stack.callback(stop.set)
        stack.callback(setattr, server, "should_exit", True)
        address = endpoint.url(listening.getsockname()[1])
        threads = [pool.submit(loop, stop) for loop in loops]
        threads.append(pool.submit(server.run, [listening]))
        monitor.is_ready.wait(_FIRST_CONTACT_S)
        yield Dashboard(address, token_file, threads)


def _terms(endpoint: Endpoint, timing: Timing) -> DashboardTerms:
    return DashboardTerms(
        keep_days=timing.keep_days,
        keep_months=timing.keep_months,
        needs_token=endpoint.needs_token,
        has_webhook_variable=bool(url_from_environment()),
    )


@contextmanager
def _sole_use(site: Site) -> Iterator[None]:
    with lock_file(site).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                site.folder, "has a dashboard running already", "Use that one, or stop it"
            ) from None
        yield


def _web_server(app: FastAPI, endpoint: Endpoint) -> uvicorn.Server:
    config = server_config(
        app,
        ssl_certfile=endpoint.certificate,
        ssl_keyfile_password=" ",  # without one, OpenSSL would prompt
        timeout_graceful_shutdown=_LAST_ANSWERS_S,
    )
    try:
        config.load()
    except OSError:
        cause = "cannot be read as a certificate with its key"
        raise InputError(endpoint.certificate, cause, "Put both in it, as PEM with no passphrase") from None
    return uvicorn.Server(config)
