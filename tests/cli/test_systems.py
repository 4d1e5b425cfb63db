"""Systems that the command cannot use as they are."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import roomseer

UNIT = Path(__file__).parents[2] / "systemd/roomseer.service"


def test_without_the_modules_of_unix_it_says_in_one_line_where_it_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules.update(fcntl=None, resource=None)")
    windows = os.environ | {"PYTHONPATH": str(tmp_path)}
    (line,) = roomseer("dashboard", env=windows, status=2).stderr.splitlines()
    assert "Linux or macOS" in line and "WSL" in line
    imported = subprocess.run([sys.executable, "-c", "import roomseer"], env=windows, capture_output=True)
    assert imported.stderr.decode().splitlines()[-1].endswith(line)


def test_on_arm_the_command_and_its_children_alone_see_no_offline_core(tmp_path):
    (tmp_path / "online").write_text("0-3\n")
    (tmp_path / "present").write_text("0-5\n")
    script = """if True:
        import os, pathlib, platform
        from roomseer_edge.core import systems
        platform.machine = lambda: "aarch64"
        systems.hide_offline_cores(pathlib.Path())
        os.system("cat present")
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    if "(Operation not permitted)" in result.stderr or "(Permission denied)" in result.stderr:
        pytest.skip("this user may not make namespaces")
    assert (result.stdout, (tmp_path / "present").read_text()) == ("0-3\n", "0-5\n")


def test_the_service_sees_no_offline_core():
    cores = "/sys/devices/system/cpu"
    assert f"BindReadOnlyPaths=-{cores}/online:{cores}/present" in UNIT.read_text().splitlines()
