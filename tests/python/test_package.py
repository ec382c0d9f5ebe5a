"""The package as a whole."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import covey

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True, timeout=60)


def test_the_module_runs_the_command():
    assert "covey COMMAND" in output("-m", "covey", "--help")


def test_importing_loads_no_large_library():
    loaded = output("-c", "import covey, sys; print(*sys.modules)").split()
    assert "covey" in loaded
    assert not {"numpy", "sklearn", "scipy", "torch", "mpi4py"} & set(loaded)


def test_examples():
    assert output(EXAMPLES / "allreduce.py") == "[10.0, 10.0, 10.0, 10.0]\n"
    assert output(EXAMPLES / "master_worker.py").startswith("sum 499500\n")


def test_the_stub_declares_what_the_extension_has():
    stub = ast.parse((Path(covey.__file__).parent / "_core.pyi").read_text())
    for declared in stub.body:
        if not isinstance(declared, ast.ClassDef) or declared.name in ("Envelope", "Mail"):
            continue
        actual = getattr(covey._core, declared.name)
        methods = {method.name: method for method in declared.body}
        assert {name for name in vars(actual) if name[:2] != "__"} <= set(methods)
        for name, method in methods.items():
            if getattr(getattr(actual, name), "__text_signature__", None):
                parameters = [each.arg for each in method.args.posonlyargs + method.args.args]
                assert list(inspect.signature(getattr(actual, name)).parameters) == parameters
