"""Whatever a file holds, the reader opens it whole or raises InputError."""

import hashlib
import io
import json
import struct
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from support.properties import seeded


def packed_arrays(**arrays):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:  # unlike `np.savez`, with no time in it
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array)
    return file.getvalue()


MEMBERS = {
    "sounds/bank.onnx": b"\x08\x0a\x3a\x06\x2a\x04\x08\x02\x70\x00",  # a graph with one tensor of its own
    "sounds/tables.npz": packed_arrays(means=np.arange(4.0)),
    "MODEL_CARD.md": b"A model. " * 9,
}
TASK = {"labels": ["speech"], "features": "f-1", "inputs": {}, "settings": {}}
METHODS = [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def manifest_of(members):
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    return {"format_version": 1, "version": "1", "room": None, "tasks": {"sounds": TASK}, "sha256": hashes}


def zipped(members, manifest, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


@st.composite
def damaged(draw, content):
    """With bytes overwritten, lost or added, or cut short."""
    random, content = draw(st.randoms(use_true_random=True)), bytearray(content)  # evenly over the file
    for _ in range(random.randint(1, 3)):
        start, length = random.randint(0, len(content)), random.choice([1, 1, 2, 4])
        new = random.choice([random.randbytes(length), b"\xff" * length, bytes(length)])
        end, new = random.choice(
            [(start + length, new)] * 9 + [(start + length, b""), (start, new), (None, b"")]
        )
        content[start:end] = new
    return bytes(content)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Gives the bundle in some bytes, or None if it is refused for what it is."""
    path = tmp_path_factory.mktemp("bundles") / "bundle.zip"

    def read(content):
        path.write_bytes(content)
        try:
            return Bundle.read(path)
        except InputError as error:
            assert "Check the path" not in str(error)
            return None

    assert read(zipped(MEMBERS, manifest_of(MEMBERS)))
    return read


@seeded(400)
@given(st.one_of(damaged(zipped(MEMBERS, manifest_of(MEMBERS), method)) for method in METHODS))
def test_a_damaged_file_is_refused_unless_all_that_it_holds_is_whole(opened, content):
    if bundle := opened(content):
        assert (dict(bundle.members), bundle.manifest.model_dump()) == (MEMBERS, manifest_of(MEMBERS))


@seeded(100)
@given(st.data())
def test_an_odd_manifest_is_refused_unless_it_vouches_for_every_member(opened, data):
    root = {"manifest": json.loads(json.dumps(manifest_of(MEMBERS)))}
    manifest = root["manifest"]
    table = data.draw(st.sampled_from([manifest, manifest["sha256"], manifest["tasks"]["sounds"], root]))
    key = data.draw(st.sampled_from([*table, "unknown"]))
    table.pop(key, None)
    table |= data.draw(st.fixed_dictionaries({}, optional={key: JSON}))
    if bundle := opened(zipped(MEMBERS, root.get("manifest"))):
        assert (dict(bundle.members), bundle.manifest.sha256) == (MEMBERS, manifest_of(MEMBERS)["sha256"])


@seeded(200)
@given(
    st.fixed_dictionaries(
        {}, optional={name: damaged(whole) | st.just(whole) for name, whole in MEMBERS.items()}
    )
)
def test_a_member_that_was_damaged_or_lost_before_it_was_hashed_raises_nothing_else(opened, members):
    if bundle := opened(zipped(members, manifest_of(members))):
        with suppress(InputError):
            assert all(isinstance(table, np.ndarray) for table in bundle.tables("sounds").values())
        with pytest.raises(InputError, match="self-test"):
            bundle.graph("sounds/bank")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_lies_about_its_size_is_not_unpacked(opened, method):
    size_bytes = 8_000_000
    members = {"MODEL_CARD.md": bytes(size_bytes)}
    content = zipped(members, manifest_of(members), method).replace(
        *(struct.pack("<I", n) for n in (size_bytes, 9))
    )
    tracemalloc.start()
    try:
        assert opened(content) is None
        assert tracemalloc.get_traced_memory()[1] < size_bytes / 4
    finally:
        tracemalloc.stop()
