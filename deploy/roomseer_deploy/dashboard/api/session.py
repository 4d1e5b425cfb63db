"""The routes by which a browser signs in and out."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response

from roomseer_deploy.dashboard.access import COOKIE, SIGN_IN, SIGN_OUT, Token
from roomseer_deploy.dashboard.sessions import SESSION_S


class SessionApi:
    """The handlers of the routes under /api/session, which only a dashboard with a token has."""

    def __init__(self, token: Token) -> None:
        self._token = token

    def router(self) -> APIRouter:
        router = APIRouter()
        router.post(SIGN_IN)(self.sign_in)
        router.post(SIGN_OUT)(self.sign_out)
        return router

    def sign_in(self, token: Annotated[str, Body(embed=True)], request: Request, response: Response) -> None:
        if not self._token.matches(token.strip()):
            raise HTTPException(HTTPStatus.FORBIDDEN, "That is not the token.")
        with _blaming_the_disk():
            cookie = self._token.sessions.begin()
        is_secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, cookie, SESSION_S, secure=is_secure, httponly=True, samesite="strict")

    def sign_out(self, request: Request, response: Response) -> None:
        with _blaming_the_disk():
            self._token.sessions.end(request.cookies.get(COOKIE, ""))
        response.delete_cookie(COOKIE)


@contextmanager
def _blaming_the_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        detail = f"The dashboard cannot write to its folder ({error.strerror}). Check its disk."
        raise HTTPException(HTTPStatus.INSUFFICIENT_STORAGE, detail) from None
