"""The package as a whole."""

import subprocess
import sys


def output(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True, timeout=60)


def test_the_module_runs_the_command():
    assert "covey COMMAND" in output("-m", "covey", "--help")


def test_importing_loads_no_large_library():
    loaded = output("-c", "import covey, sys; print(*sys.modules)").split()
    assert "covey" in loaded
    assert not {"numpy", "sklearn", "scipy", "torch", "mpi4py"} & set(loaded)
