"""The web application: access control, the API and the page's files."""

import sqlite3
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from roomseer_deploy.dashboard.access import Gate
from roomseer_deploy.dashboard.api.complaints import complaint
from roomseer_deploy.dashboard.api.session import SessionApi
from roomseer_deploy.web_server import Refusal, guarded_app

PAGE_FOLDER = Path(__file__).parent / "page"
MAX_BODY_BYTES = 4096


def make_app(routers: Iterable[APIRouter], gate: Gate) -> FastAPI:
    def screen(request: Request) -> Refusal | None:
        _drop_blank_parameters(request)
        refusal = gate.refusal(request.method, request.scope["path"], request.headers, request.cookies)
        return refusal or _length_refusal(request.headers)

    app = guarded_app(screen)
    app.state.has_token = gate.token is not None

    @app.exception_handler(RequestValidationError)
    def explain(_: Request, error: RequestValidationError) -> Response:
        return JSONResponse({"detail": complaint(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.exception_handler(sqlite3.OperationalError)
    def blame_the_disk(_: Request, error: Exception) -> Response:
        detail = f"The history cannot be used ({error}). Free some space on its disk, and try again."
        return JSONResponse({"detail": detail}, HTTPStatus.INSUFFICIENT_STORAGE)

    if gate.token:
        app.include_router(SessionApi(gate.token).router())
    for router in routers:
        app.include_router(router)
    app.mount("/", StaticFiles(directory=PAGE_FOLDER, html=True))
    return app


def _drop_blank_parameters(request: Request) -> None:
    """So that one that is left blank counts as not given."""
    given = parse_qsl(request.scope["query_string"].decode("latin-1"))
    request.scope["query_string"] = urlencode(given).encode()


def _length_refusal(headers: Mapping[str, str]) -> Refusal | None:
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"State a length of at most {MAX_BODY_BYTES} bytes."
    return None
