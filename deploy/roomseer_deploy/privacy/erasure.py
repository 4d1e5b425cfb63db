"""Erases a room's history and samples: first on this computer, and then on its device."""

from collections.abc import Iterator

from pydantic import BaseModel

from roomseer_deploy import samples
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.forgetting import forget_room
from roomseer_deploy.history.rooms import recorded_rooms
from roomseer_deploy.privacy.wording import counted
from roomseer_deploy.site.folder import Site
from roomseer_edge.config.strict import is_name
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.messages import FORGET, printable


class _Reply(BaseModel):
    """A device's reply to `set/forget`."""

    ok: bool = False
    error: str = "It gave no reason."
    samples: int = 0
    messages: int = 0


def check_known(site: Site, name: str) -> None:
    """A room can be forgotten after it was revoked, and after its settings were deleted."""
    with_samples = (folder.name for folder in site.samples_folder.glob("*") if folder.is_dir())
    if not (is_name(name) and name in {*site.revoked_names, *with_samples, *_recorded_rooms(site)}):
        site.device_config_path(name)  # raises, with a suggestion


def erase_here(site: Site, name: str) -> str:
    """Returns a sentence on what went."""
    sample_count, record_count = samples.erase(site, name), forget_room(site, name)
    return f"Erased here: {counted(record_count, 'record')} of history and {counted(sample_count, 'sample')}."


def erase_on_device(site: Site, name: str) -> str:
    """Returns a sentence on what went, or raises `FailureError` unless the device confirms it."""
    if name in site.revoked_names:
        return "Its device was revoked, and cannot be reached. If you have its card, erase that."
    try:
        reply = _ask(site, name)
    except InputError as error:
        reply = _Reply(error=str(error))
    if not reply.ok:
        raise FailureError(
            f"The device of {name} may still hold samples and alerts, and send those that it has not sent. "
            f"{printable(reply.error)} Then run this again."
        )
    samples.note_erased_on_device(site, name)
    stored = counted(reply.messages, "stored message")
    return f"Erased on its device: {stored} and {counted(reply.samples, 'sample')}."


def out_of_reach(site: Site) -> Iterator[str]:
    """What no command can erase, or can tell apart by room."""
    yield "backups, and the reports and exports that were saved"
    yield "notices that were sent, and what other programs, such as Home Assistant, have recorded"
    yield "the room's latest state on the broker, and messages that wait there for other programs"
    if (site.folder / "retrained").is_dir():
        yield "what retraining has learned, and its bundles, reports and labels.csv, which may name the room"


def _ask(site: Site, name: str) -> _Reply:
    with surveyed(site) as fleet:
        device = fleet.devices.get(name)
        if not (device and device.is_online):
            return _Reply(error="It is offline. Bring it online.")
        if device.report.is_from_first_release:
            return _Reply(error="Its software is too old to erase them. Upgrade it.")
        try:
            return _Reply.model_validate(fleet.ask(FORGET, {name: {}})[name])
        except ValueError:
            return _Reply(error="Its reply cannot be read.")


def _recorded_rooms(site: Site) -> list[str]:
    if not history_file(site).exists():
        return []
    with open_history(site) as history:
        return recorded_rooms(history)
