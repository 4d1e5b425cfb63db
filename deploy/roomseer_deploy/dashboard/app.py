"""The web application: access control, the API and the page's files."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterable, Mapping
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from roomseer_deploy.dashboard.access import HEADERS, Gate
from roomseer_deploy.dashboard.api.complaints import complaint
from roomseer_deploy.dashboard.api.session import SessionApi

PAGE_FOLDER = Path(__file__).parent / "page"
MAX_BODY_BYTES = 4096


def make_app(routers: Iterable[APIRouter], gate: Gate) -> FastAPI:
    # No variable of the environment may make FastAPI send traces anywhere.
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.state.has_token = gate.token is not None

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = gate.refusal(request.method, request.scope["path"], request.headers, request.cookies)
        refusal = refusal or _length_refusal(request.headers)
        # This drops a parameter that is left blank, which then counts as not given.
        request.scope["query_string"] = urlencode(
            parse_qsl(request.scope["query_string"].decode("latin-1"))
        ).encode()
        response = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await proceed(request)
        response.headers.update(HEADERS)
        return response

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


def _length_refusal(headers: Mapping[str, str]) -> tuple[HTTPStatus, str] | None:
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"State a length of at most {MAX_BODY_BYTES} bytes."
    return None
