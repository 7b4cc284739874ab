"""Installed away from the checkout, from a wheel or from git, the first commands work."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*line, **options):
    return subprocess.run(
        list(map(str, line)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_run_and_report(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    call(tmp_path / "venv/bin/pip", "install", "--quiet", requirement)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    for arguments in (["init", "s.toml"], ["run", "s.toml", "--out", "out"], ["report", "out"]):
        call(tmp_path / "venv/bin/hedgerow", *arguments, cwd=tmp_path, env=environment)
    listed = call(tmp_path / "venv/bin/hedgerow", "init", "--list", cwd=tmp_path, env=environment)
    assert all(f"{file.stem} " in listed for file in ROOT.glob("scenarios/*.toml"))
    for arguments in (["init", "--example", "tolls"], ["run", "tolls.toml", "--out", "tolled"]):
        call(tmp_path / "venv/bin/hedgerow", *arguments, cwd=tmp_path, env=environment)
    assert (tmp_path / "tolled/edges.csv").stat().st_size
    (package,) = tmp_path.glob("venv/lib/*/site-packages/hedgerow")
    assert (tmp_path / "out/regret.csv").stat().st_size and (tmp_path / "out/report.html").stat().st_size
    assert (package / "inputs/checksums.txt").exists()
    assert not list(package.rglob("*.kernel")), "nothing may be written into the installation"
