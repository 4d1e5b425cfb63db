"""What keeps pictures and sound out of swap, on folders that stand in for /proc and /sys."""

import re
import subprocess
from pathlib import Path

import pytest

from roomseer_edge.config.device import Config
from roomseer_edge.device import swap
from roomseer_edge.device.checkup import Checkup
from roomseer_edge.device.swap import swap_within_reach

UNIT = Path(__file__).parents[3] / "systemd/roomseer.service"
LIMIT = "sys/fs/cgroup/system.slice/roomseer.service/memory.swap.max"
BACKING = "sys/block/zram0/backing_dev"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("area", "files", "is_within_reach"),
    [
        ("/var/swap", {}, True),  # Bookworm, as it ships
        ("/dev/zram0", {BACKING: "/dev/loop0"}, True),  # Trixie
        ("/dev/zram0", {BACKING: "none"}, False),  # JetPack
        ("/var/swap", {LIMIT: "0"}, False),
        ("/var/swap", {LIMIT: "max"}, True),
    ],
)
def test_swap_on_a_disk_is_found_unless_the_service_is_kept_from_it(tmp_path, area, files, is_within_reach):
    write(tmp_path, files | {"proc/swaps": f"Filename Type Size Used Priority\n{area}  file\t524284\t0\t-2"})
    assert swap_within_reach(tmp_path) == [area] * is_within_reach


def test_a_machine_without_swap_has_none_within_reach(tmp_path):
    assert swap_within_reach(tmp_path) == []


def test_doctor_names_the_swap_that_is_within_reach(monkeypatch, starter, tmp_path):
    monkeypatch.setattr(swap, "swap_within_reach", lambda: ["/var/swap"])
    findings = Checkup(
        Config(source=str(tmp_path / "none.mp4"), state_dir=tmp_path), lambda: starter
    ).findings()
    found = next(each for each in findings if each.check == "swap")
    assert found.verdict == "warning" and "/var/swap" in found.detail and found.remedy


@pytest.mark.parametrize(("files", "printed"), [({}, "off --all\n"), ({LIMIT: "0"}, "")])
def test_the_unit_turns_swap_off_where_its_limit_does_not_hold(tmp_path, files, printed):
    write(tmp_path, files)
    script = re.search(r"^ExecStartPre=-\+/bin/sh -c '(.*)'$", UNIT.read_text(), re.MULTILINE)[1]
    script = script.replace("%n", UNIT.name).replace(" /sys/", " sys/").replace("swapoff", "echo off")
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True) == printed
