"""Installs the package as a user would, into a new environment outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parents[2]
pytestmark = pytest.mark.long


def run(folder, *command):
    hidden = ("PYTHONPATH", "COVEY", "COVEY_FABRIC")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def install_and_use(folder, requirement):
    """Returns the environment's folder of programs."""
    run(folder, sys.executable, "-m", "venv", "--without-pip", "venv")
    programs = folder / "venv" / "bin"
    python, covey = programs / "python", programs / "covey"
    run(folder, sys.executable, "-m", "pip", "--python", python, "install", "-q", requirement)

    example = SOURCE / "examples" / "allreduce.py"
    assert run(folder, python, example) == "[10.0, 10.0, 10.0, 10.0]\n"
    assert run(folder, covey, "run", "-n", "2", python, example).count("[3.0, 3.0]") == 2
    matrix = np.outer([1.0, 2, 3, 4], [5.0, 6, 7])
    np.save(folder / "matrix.npy", matrix)
    run(folder, covey, "nmf", "matrix.npy", "-k", "1", "-o", "out")
    product = np.load(folder / "out" / "W.npy") @ np.load(folder / "out" / "H.npy")
    np.testing.assert_allclose(product, matrix, rtol=1e-3)
    return programs


def test_from_a_wheel(tmp_path):
    run(tmp_path, sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", SOURCE)
    programs = install_and_use(tmp_path, *tmp_path.glob("covey-*.whl"))
    loaded = "import covey; print(open('/proc/self/maps').read())"
    assert "libmpi" not in run(tmp_path, programs / "python", "-c", loaded)
    plugin = "from importlib.metadata import *; print(*entry_points(group='torch.backends'))"
    assert "covey:register_torch_backend" in run(tmp_path, programs / "python", "-c", plugin)


@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="needs a git checkout")
def test_from_a_git_url_without_mpi(tmp_path, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", os.environ.get("CMAKE_ARGS", "") + " -DCOVEY_MPI=OFF")
    commit = run(SOURCE, "git", "rev-parse", "HEAD").strip()
    install_and_use(tmp_path, f"git+{SOURCE.as_uri()}@{commit}")
