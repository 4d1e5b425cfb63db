"""The preview's web application: who may ask, the API and the page's files."""

import base64
import hmac
import secrets
import threading
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import cv2
from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from roomseer_deploy.dashboard.access import Gate
from roomseer_deploy.dashboard.app import PAGE_FOLDER as DASHBOARD_PAGE_FOLDER
from roomseer_deploy.preview.camera import RemoteCamera
from roomseer_deploy.preview.packets import WHY_NO_PICTURE
from roomseer_deploy.preview.regions import Layout
from roomseer_deploy.preview.saving import Edit, SaveResult, save_and_push
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_deploy.web_server import Refusal, guarded_app
from roomseer_edge.core.errors import FailureError, InputError

PAGE_FOLDER = Path(__file__).parent / "page"
_USED_LINK = "A link opens in one browser only. Run `roomseer preview` again for a new one."


class LinkToken:
    """The secret that each request to the API bears.

    The link's serves once, to fetch another. Other users can read a link on a browser's command line.
    It is no cookie either, since a browser sends those to every port of this computer.
    """

    def __init__(self) -> None:
        self.secret = self.of_link = secrets.token_urlsafe(24)

    def exchange(self) -> str:
        self.secret = secrets.token_urlsafe(24)
        return self.secret

    def refusal(self, request: Request) -> Refusal | None:
        path, borne = request.scope["path"], request.headers.get("authorization", "").removeprefix("Bearer ")
        is_right = hmac.compare_digest(borne.encode(), self.secret.encode())
        is_in_turn = (path == "/api/token") == (self.secret == self.of_link)
        if path.startswith("/api/") and not (is_right and is_in_turn):
            return HTTPStatus.UNAUTHORIZED, _USED_LINK
        return None


def make_app(site_folder: Path, name: str, camera: RemoteCamera, token: LinkToken) -> FastAPI:
    loopback_gate, saving = Gate(None), threading.Lock()

    def screen(request: Request) -> Refusal | None:
        refusal = loopback_gate.refusal(request.method, request.scope["path"], request.headers, {})
        return refusal or token.refusal(request)

    app = guarded_app(screen)

    @app.exception_handler(InputError)
    def explain(_: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.post("/api/token")
    def exchange_token() -> str:
        return token.exchange()

    @app.get("/api/room")
    def room() -> dict[str, Any]:
        return {"name": name, "layout": Layout.of(wanted_config(Site.open(site_folder), name))}

    @app.post("/api/room")
    def save(edit: Edit) -> SaveResult:
        with saving:
            return save_and_push(Site.open(site_folder), name, edit)

    @app.get("/api/picture")
    def picture(rotation_deg: Annotated[int, Query(multiple_of=90)]) -> dict[str, Any]:
        """Turned as the page's regions expect, whatever rotation the device runs with."""
        try:
            seen = camera.look()
        except FailureError as failure:
            return {"problem": str(failure), "is_lost": True}
        if (turned := seen.under(rotation_deg)).picture is None:
            return {"problem": WHY_NO_PICTURE.get(seen.camera)}
        return {
            "jpeg": base64.b64encode(cv2.imencode(".jpg", turned.picture)[1].tobytes()).decode(),
            "places_xy": turned.places_xy,
            "camera": seen.camera,
            "running_rotation_deg": seen.rotation_deg,
        }

    app.mount("/dashboard", StaticFiles(directory=DASHBOARD_PAGE_FOLDER))  # its style and its helpers
    app.mount("/", StaticFiles(directory=PAGE_FOLDER, html=True))
    return app
