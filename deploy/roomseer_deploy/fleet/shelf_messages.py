"""The retained messages that make up one bundle on the broker's shelf."""

import time
from collections.abc import Iterator

from roomseer_edge.updates.chunks import chunk_count, encrypted_chunks, shelf_topic
from roomseer_edge.updates.instructions import Parcel

INDEX, ECHO = "index", "echo"


def publications(site_name: str, parcel: Parcel, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The index goes first, so that the chunks of an upload that is cut short can be found and cleared."""
    topic = f"{shelf_topic(site_name)}{parcel.id}/"
    yield topic + INDEX, f"{chunk_count(parcel)} {int(time.time())}".encode()
    for number, chunk in enumerate(encrypted_chunks(parcel, content)):
        yield f"{topic}{number}", chunk
