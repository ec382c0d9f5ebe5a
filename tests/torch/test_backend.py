"""The torch.distributed back end, under torchrun."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib

HERE = Path(__file__).parent
SOURCE = HERE.parents[1]


def torchrun(ranks, script, **options):
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return subprocess.check_output([*launcher, script], text=True, timeout=300, **options)


@pytest.fixture(autouse=True)
def gloo_on_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def test_checks():
    torchrun(3, HERE / "checks.py")


def test_a_script_needs_no_import_of_covey(tmp_path, monkeypatch):
    """A build folder has no metadata, so this writes the entry point that an install would."""
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
    entry = project["entry-points"]["torch.backends"]["covey"]
    metadata = tmp_path / "covey-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: covey\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[torch.backends]\ncovey = {entry}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert torchrun(2, SOURCE / "examples" / "ddp.py") == "[1.0, 2.0, 3.0]\n"
