"""Where the networks come from, and what the starter holds when some do not come."""

import io
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from roomseer import bundles
from roomseer_cli.demo.sample import sample_path
from roomseer_cli.speech import fetch_speech
from roomseer_deploy.flash.wheels import Target, dependency_wheels
from roomseer_edge.bundle.networks import NETWORKS, Address, Onnx, Wheel, version_suffix
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import cache_dir
from roomseer_export.networks import download
from roomseer_export.networks.originals import RETRY_AFTER_S, find_originals, require_originals
from roomseer_export.wheels import download_wheel
from roomseer_trainer.starter.backdrops import backdrop_paths
from support.publisher import TOY, Publisher, toy_row, write_wheel

IN_WHEEL = [toy_row(name, Wheel("toys", "1.0", f"{name}.onnx")) for name in ("first", "second")]


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """An empty cache, and a pip that sees only the folder returned."""
    (index := tmp_path / "index").mkdir()
    for name in ("ROOMSEER_NETWORKS", "ROOMSEER_OFFLINE", "ROOMSEER_BACKDROPS"):
        monkeypatch.delenv(name, raising=False)
    settings = {"ROOMSEER_CACHE": tmp_path / "cache", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": index}
    for name, value in (settings | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, str(value))
    return index


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "networks").mkdir()
    monkeypatch.setenv("ROOMSEER_NETWORKS", str(folder))
    return folder


@pytest.fixture
def publisher():
    publisher = Publisher()
    yield publisher
    publisher.close()


@pytest.fixture
def toy(publisher):
    return toy_row("toy", Address(f"{publisher.url}/toy_v1.onnx?generation=1"))


def test_a_network_is_downloaded_once_and_again_if_its_copy_is_damaged(toy, publisher):
    assert require_originals([toy]) == {toy: TOY}
    publisher.requests = 0
    assert require_originals([toy]) == {toy: TOY}
    assert publisher.requests == 0
    next(cache_dir().rglob("toy-*")).write_bytes(b"damaged")
    assert require_originals([toy]) == {toy: TOY}


def test_a_terminal_shows_the_progress(toy, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    require_originals([toy])
    assert "100%" in terminal.getvalue()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("closed", "the connection failed"),
        ("hangs", "no answer"),
        ("stalls", "the connection failed"),
        ("not found", "HTTP 404"),
        ("other file", "wrong hash"),
        ("cut short", "the connection failed"),
    ],
)
def test_a_failed_download_is_one_line_and_is_not_repeated(toy, publisher, monkeypatch, fault, reason):
    if fault in ("hangs", "stalls"):
        monkeypatch.setattr(download, "TIMEOUT_S", 0.5)
    publisher.fault = fault
    if fault == "closed":
        publisher.close()
    found, error = find_originals([toy])
    assert not found
    assert reason in str(error)
    assert "Set ROOMSEER_NETWORKS" in str(error)
    publisher.fault = None
    assert str(find_originals([toy])[1]) == str(error)


@pytest.mark.parametrize("remedy", ["wait", "delete the notes", "name a folder"])
def test_each_remedy_for_a_failed_download_works(toy, publisher, folder, remedy):
    publisher.fault = "not found"
    notes = Path(str(find_originals([toy])[1]).rpartition("deleting ")[2].rstrip("."))
    publisher.fault = None
    if remedy == "wait":
        os.utime(next(notes.iterdir()), (0, time.time() - RETRY_AFTER_S - 1))
    elif remedy == "delete the notes":
        shutil.rmtree(notes)
    else:
        (folder / "toy_v1.onnx").write_bytes(TOY)
    assert require_originals([toy]) == {toy: TOY}


def test_only_what_the_folder_lacks_is_downloaded(toy, publisher, folder):
    (folder / "toy.onnx").write_bytes(TOY)
    assert require_originals([toy])
    assert publisher.requests == 0
    (folder / "other.onnx").write_bytes(b"other weights")
    other = toy_row("other", Address(f"{publisher.url}/other.onnx"))
    assert require_originals([toy, other]) == {toy: TOY, other: TOY}


@pytest.mark.parametrize("packed", [True, False])
def test_the_folder_may_hold_the_wheel(folder, monkeypatch, packed):
    monkeypatch.setenv("ROOMSEER_OFFLINE", "1")
    (folder / "toys-0.9-py3-none-any.whl").write_bytes(b"damaged")
    wheel = write_wheel(folder, "toys", "1.0", {"toys/first.onnx": TOY, "toys/second.onnx": TOY})
    if not packed:
        shutil.unpack_archive(wheel, folder, "zip")
        wheel.unlink()
    assert list(require_originals(IN_WHEEL)) == IN_WHEEL


def test_a_wheel_comes_once_from_the_users_own_index_and_gives_what_is_genuine(index, caplog):
    caplog.set_level("INFO")
    write_wheel(index, "toys", "1.0", {"toys/first.onnx": b"other weights", "toys/second.onnx": TOY})
    for _ in range(2):
        found, error = find_originals(IN_WHEEL)
        assert list(found) == IN_WHEEL[1:]
        assert str(error).startswith("first: toys==1.0 holds no file with the pinned hash")
    assert caplog.text.count("Downloading") == 1


def test_an_index_that_cannot_be_reached_costs_no_other_network(toy):
    found, error = find_originals([*IN_WHEEL, toy])
    assert list(found) == [toy]
    assert str(error).count("cannot be downloaded by pip") == 1


def test_offline_no_network_is_asked_for_or_counted_as_failed(toy, publisher, monkeypatch):
    monkeypatch.setenv("ROOMSEER_OFFLINE", "1")
    with pytest.raises(InputError, match="ROOMSEER_OFFLINE"):
        require_originals([toy])
    assert publisher.requests == 0
    monkeypatch.setenv("ROOMSEER_OFFLINE", "0")
    assert require_originals([toy])


@pytest.mark.parametrize(
    "fetch",
    [
        lambda _: sample_path(),
        lambda _: backdrop_paths(),
        lambda _: dependency_wheels(Target("3.11", "aarch64", "2.36")),
        lambda folder: download_wheel("toys==1.0", folder),
        fetch_speech,
    ],
)
def test_offline_nothing_else_is_downloaded(fetch, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMSEER_OFFLINE", "1")
    monkeypatch.delattr(subprocess, "run")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match="ROOMSEER_OFFLINE forbids"):
        fetch(tmp_path)


def test_the_version_tells_a_whole_family_from_a_part():
    faces = [network for network in NETWORKS if network.family == "mediapipe"]
    assert [version_suffix(faces[:count]) for count in (0, 1, 2)] == ["", "+blazeface", "+mediapipe"]


def test_a_starter_with_some_networks_serves_until_the_rest_come(toy, publisher, folder, monkeypatch, caplog):
    publisher.close()
    (folder / "first.onnx").write_bytes(TOY)
    monkeypatch.setattr(bundles, "NETWORKS", (toy_row("first", Address(f"{publisher.url}/a.onnx")), toy))
    part = bundles.load_bundle(None)
    assert part.version.endswith("+first")
    assert not part.has_graph("networks/toy")
    with monkeypatch.context() as patch:
        patch.delattr(bundles, "start_child")
        assert bundles.load_bundle(None).origin == part.origin
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert [line.partition(":")[0] for line in warnings] == ["The starter runs without toy"] * 2

    (folder / "toy.onnx").write_bytes(TOY)
    whole = bundles.load_bundle(None)
    assert whole.version.endswith("+first+toy")
    assert whole.graph("networks/toy")(x=np.float32([[1, 2, 3]]))[0].tolist() == [[2, 4, 6]]


def test_a_cache_that_cannot_be_written_costs_no_network(toy, monkeypatch, caplog):
    cache_dir().write_text("a file in the way, which stops root too")
    monkeypatch.setattr(bundles, "NETWORKS", (toy,))
    assert Bundle.read(bundles.load_bundle(None).origin).has_graph("networks/toy")
    assert "ROOMSEER_CACHE" in caplog.text


def test_a_conversion_that_fails_leaves_the_plain_starter(toy, monkeypatch, caplog):
    monkeypatch.setattr(bundles, "NETWORKS", (replace(toy, conversion=Onnx(free_axes=(7,))),))
    assert bundles.load_bundle(None).origin == STARTER_PATH
    assert "IndexError" in caplog.text
