"""What the dashboard and the preview share as web servers: the guard on each request, and the settings."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Refusal = tuple[HTTPStatus, str]
"""A status, and a sentence that says why."""


def guarded_app(screen: Callable[[Request], Refusal | None]) -> FastAPI:
    """An application that shows each request to `screen` first, and adds `HEADERS` to each response."""
    # No variable of the environment may make FastAPI send traces anywhere.
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = screen(request)
        response = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await proceed(request)
        response.headers.update(HEADERS)
        return response

    return app


def server_config(app: FastAPI, **options: Any) -> uvicorn.Config:
    """It logs no request, names no software, and believes no proxy's headers."""
    return uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        **options,
    )
