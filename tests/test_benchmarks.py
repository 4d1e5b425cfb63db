"""Benchmarks are run seldom, so nothing else would notice one that no longer starts."""

import pkgutil
import runpy
import sys

import pytest

import benchmarks

NAMES = [each.name for each in pkgutil.iter_modules(benchmarks.__path__)]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("common", "live")])
def test_a_benchmark_starts_and_says_how(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    monkeypatch.delitem(sys.modules, f"benchmarks.{name}", raising=False)  # another may have imported it
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(f"benchmarks.{name}", run_name="__main__")
    assert f"python -m benchmarks.{name}" in capsys.readouterr().out
