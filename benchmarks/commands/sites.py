"""The commands that make a site, and those that talk to its devices."""

import os
from contextlib import ExitStack

import pytest

from benchmarks.commands.stopwatch import Stopwatch
from benchmarks.dashboard import serving
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.keeping import choose_keeping
from support.dashboard import request
from support.fleet import pass_every_self_test, running_device, write_bundle
from support.media import room_noise, write_wav
from support.pi_images import boot_files, make_boot_folder
from support.sites import make_site, running_broker
from support.waiting import free_port, wait_until

ROOMS, DEVICES = 20, 2


def time_site(watch: Stopwatch) -> None:
    """No device runs."""
    names = [f"room-{number}" for number in range(ROOMS * watch.times)]
    (watch.folder / "rooms.csv").write_text("\n".join(["Room", *names]))
    make_boot_folder(watch.folder / "card", boot_files("trixie"))
    os.environ["ROOMSEER_PASSPHRASE"] = "only for this benchmark"
    broker = f"mqtts://127.0.0.1:{free_port()}"

    def run(name: str, *words: object, folder: str = "site") -> None:
        watch.roomseer(f"{name}, {ROOMS} rooms", *name.split(), *words, "--site", folder)

    run("site init", "--broker", broker, "--account-port", free_port(), "--time-zone", "Europe/Berlin")
    run("site add", "--csv", "rooms.csv")
    for _ in range(2):  # the first may download the libraries
        run("flash", names[0], "--boot", "card")
    with running_broker(Site.open(watch.folder / "site")):
        run("site renew", "--signing-key")
        run("site replace", names[0], "--yes")
        run("site revoke", names[1])
        run("site backup", "--out", "site.backup")
        run("site move", broker.replace("127.0.0.1", "localhost"))
    run("site restore", "site.backup", folder="restored")


def time_fleet(watch: Stopwatch) -> None:
    """The devices are real runtimes that play a quiet room, but skip the trial of a new bundle."""
    names = [f"room-{number}" for number in range(DEVICES * watch.times)]
    site, quiet = (
        make_site(watch.folder / "site", names),
        write_wav(watch.folder / "quiet.wav", room_noise(5)),
    )
    installed, pushed = (write_bundle(watch.folder / f"{version}.zip", version) for version in "12")
    choose_keeping(site, True)
    with ExitStack() as stack:
        pass_every_self_test(stack.enter_context(pytest.MonkeyPatch.context()))
        stack.enter_context(running_broker(site))
        for name in names:
            stack.enter_context(running_device(site, name, quiet, installed))
        for name, *words in (
            ("status",),
            ("watch", "--jsonl"),
            ("test-alert",),
            ("teach", names[0], "typing", "--for", "2s"),
            ("push", pushed, "--yes", "--soak", 0),
            ("rollback", "--yes"),
            ("collect",),
            ("privacy",),
            ("pause", *names),
            ("resume", *names),
            ("forget", names[0], "--yes"),
        ):
            words = name, *words, "--site", site.folder
            watch.roomseer(f"{name}, {DEVICES} devices", *words, is_endless=name == "watch")
        with serving(site) as (url, pid):
            path = f"/api/rooms/{names[0]}/pause"
            wait_until(lambda: request(url, path, {"paused": False}).status == 200)
            watch.request(f"POST /api/rooms/ROOM/pause, {DEVICES} devices", pid, url, path, {"paused": False})
