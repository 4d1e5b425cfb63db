"""The routes that say what a room senses, and that pause and resume it."""

import logging
import secrets
from functools import partial
from http import HTTPStatus

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, StrictBool

from roomseer_deploy.dashboard.api.common import known_room
from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.room import REVOKED, UNKNOWN, Room
from roomseer_deploy.fleet.pause_messages import PauseMessage, pause_message, still_paused, withdrawal
from roomseer_deploy.privacy.statement import Statement, statement
from roomseer_deploy.site.retained import BrokerError, write_retained
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import ONLINE, Payload

logger = logging.getLogger(__name__)


class PauseRequest(BaseModel):
    """The body of a request that pauses a room, or resumes it."""

    paused: StrictBool


class PrivacyApi:
    """The handlers of /api/rooms/NAME/privacy and /api/rooms/NAME/pause."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._overview = monitor, monitor.overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api/rooms")
        router.get("/{name}/privacy")(self.privacy)
        router.post("/{name}/pause")(self.set_pause)
        return router

    def privacy(self, name: str) -> Statement:
        room = known_room(self._overview, name)
        is_online = room.status in (ONLINE, UNKNOWN)  # a room that is awaited must not be called offline
        try:
            return statement(self._overview.site, name, room.health, is_online=is_online)
        except InputError:  # its text may quote a secret, and the rest of the room's page must still work
            cause = "A file of this room cannot be read. `roomseer privacy` says which."
            return Statement(
                name=name,
                title=room.title,
                basis="not reported",
                source=cause,
                sections=[],
                differences=[],
            )

    def set_pause(self, name: str, request: PauseRequest) -> Payload:
        """`confirmed` is false for a pause that waits on the broker."""
        room = known_room(self._overview, name)
        if room.status == REVOKED:
            raise HTTPException(HTTPStatus.CONFLICT, f"{name} is revoked, so its device takes no commands.")
        logger.info("A request came to %s %s.", "pause" if request.paused else "resume", name)
        if request.paused:
            return {"confirmed": self._pause(room)}
        self._resume(room)
        return {"confirmed": True}

    def _pause(self, room: Room) -> bool:
        send = partial(self._send, room, True)
        if room.status != ONLINE:
            send(secrets.token_hex(8))
            return False
        reply = self._monitor.await_reply(room.name, send)
        if reply and not reply.ok:
            raise HTTPException(HTTPStatus.CONFLICT, f"{room.name} refused: {reply.error}")
        return reply is not None

    def _resume(self, room: Room) -> None:
        """Unless the device answers, a pause that waits for it stays."""
        if room.status != ONLINE:
            cause = f"{room.name} is not online, so it cannot be resumed. Try again when it is back."
            raise HTTPException(HTTPStatus.CONFLICT, cause)
        reply = self._monitor.await_reply(room.name, partial(self._send, room, False))
        if reply is None:
            cause = f"{room.name} did not answer, and may still be paused. Try again."
            raise HTTPException(HTTPStatus.GATEWAY_TIMEOUT, cause)
        self._retain(withdrawal(self._overview.site.name, room.name))
        if not reply.ok:
            raise HTTPException(HTTPStatus.CONFLICT, f"{room.name}: {still_paused(reply.error)}")

    def _send(self, room: Room, is_paused: bool, command_id: str) -> None:
        message = pause_message(self._overview.site.name, room.name, is_paused, command_id)
        if message.is_retained:
            self._retain(message)
        else:
            self._monitor.publish(message.topic, message.payload)

    def _retain(self, message: PauseMessage) -> None:
        """On a connection of its own, which waits until the broker has taken it."""
        address = self._overview.site.operator_addresses()[0]
        try:
            if write_retained(address, {message.topic: message.payload.decode()}):
                raise BrokerError(address, f"it refuses {message.topic}. Check its access rules.")
        except BrokerError as error:
            outcome = "The pause was not sent" if message.payload else "The pause may return at a reconnect"
            raise HTTPException(HTTPStatus.BAD_GATEWAY, f"{outcome}. {error}") from None
