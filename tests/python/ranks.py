"""Ways to run a test's function on several ranks."""

import functools
import inspect
import subprocess
import sys
import textwrap

import covey


def on_threads(ranks):
    """Makes a test of a function whose first argument is the group."""

    def decorate(fn):
        def test(**parameters):
            def guarded(group):
                group.set_deadline(20)
                fn(group, **parameters)

            covey.run(guarded, ranks, threads=True)

        signature = inspect.signature(fn)
        functools.update_wrapper(test, fn)
        test.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
        return test

    return decorate


def start_script(folder, source, launcher=(), **options):
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*launcher, sys.executable, script], **pipes, **options)


def run_script(folder, source, launcher=(), **options):
    """The exit status, the output and the errors."""
    with start_script(folder, source, launcher, **options) as process:
        try:
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, output, errors
