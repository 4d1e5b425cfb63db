"""The "shelf": the retained topics on the broker from which devices download bundles."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from roomseer_deploy.fleet.rollout import Display
from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.fleet.shelf_messages import ECHO, INDEX, publications
from roomseer_deploy.site.retained import BrokerError, read_retained
from roomseer_deploy.site.shipped import parcel_for, pushed_path
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.updates.chunks import Download, chunk_count, shelf_topic
from roomseer_edge.updates.instructions import MAX_BUNDLE_BYTES, BundleInstruction, Parcel, RefusedError

KEPT_S = 86_400
"""A bundle that nothing names yet may be one that another workstation is rolling out."""


def read_parcel(path: Path) -> tuple[Parcel, bytes]:
    """A bundle that fails here is never sent."""
    if path.is_file() and path.stat().st_size > MAX_BUNDLE_BYTES:
        raise InputError(path, f"is over {MAX_BUNDLE_BYTES // 10**6} MB", "Export smaller models")
    bundle = Bundle.read(path)
    bundle.self_test()
    content = path.read_bytes()
    return parcel_for(content, bundle.manifest), content


def upload(fleet: Fleet, parcel: Parcel, content: bytes, display: Display) -> None:
    write_private(pushed_path(fleet.site, parcel.id), content)
    for done, publication in enumerate(publications(fleet.site.name, parcel, content)):
        fleet.brokers.publish([publication], retain=True)
        display.show_progress(done, chunk_count(parcel), "uploading")


def fetch_missing(fleet: Fleet, parcel: Parcel) -> None:
    """Get a copy of a bundle that another workstation pushed, if the broker still has it."""
    site, path = fleet.site, pushed_path(fleet.site, parcel.id)
    if path.exists() or parcel.id not in fleet.shelves[0]:
        return
    topic = f"{shelf_topic(site.name)}{parcel.id}/"
    with TemporaryDirectory() as folder, suppress(BrokerError, RefusedError):
        address, lag_s = site.operator_addresses()[0], site.settings.retained_lag_s
        chunks = _Chunks(read_retained(address, [f"{topic}+"], f"{topic}{ECHO}", lag_s))
        download = Download(site.name, parcel, partial := Path(folder, path.name), chunks)
        while not download.advance():
            pass
        write_private(path, partial.read_bytes())


@dataclass(frozen=True)
class _Chunks:
    """Stands in for the broker in a `Download`, which checks and decrypts them."""

    by_topic: Mapping[str, bytes]
    is_up = True

    def fetch(self, topic: str, receive: Callable[[bytes], None]) -> None:
        receive(self.by_topic.get(topic, b""))


def clear_unused(fleet: Fleet) -> None:
    """A bundle stays while any device's instruction names it, since one that is flashed anew fetches it."""
    instructions = (
        fleet.instruction(device, BundleInstruction.topic_name) for device in fleet.devices.values()
    )
    used = {
        parcel.id for each in instructions if isinstance(each, BundleInstruction) for parcel in each.parcels
    }
    for bundle_id, index in {key: index for shelf in fleet.shelves for key, index in shelf.items()}.items():
        match = re.fullmatch(rb"(\d{1,4}) (\d{1,12})", index)
        if match and bundle_id not in used and int(match[2]) < time.time() - KEPT_S:
            names = [*range(int(match[1])), INDEX]
            fleet.brokers.publish(
                [(f"{shelf_topic(fleet.site.name)}{bundle_id}/{name}", b"") for name in names], retain=True
            )
