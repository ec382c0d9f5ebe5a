"""What the tests of the estimators and of ratings share."""

import json
import os
import signal
import subprocess
import threading

import pytest


def command(folder, *arguments):
    """Runs the covey command in a folder, and returns its summary."""
    words = [os.environ["COVEY"], *map(str, arguments), "--summary", "summary.json"]
    subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=60)
    return json.loads((folder / "summary.json").read_text())


def interrupt(endless):
    """Presses Ctrl-C from another thread, which can run only if `endless` releases the GIL."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threads = len(os.listdir("/proc/self/task"))
    timer = threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            endless()
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, before)
    # A thread stays listed for a moment after it is joined.
    for _ in range(500):
        if len(os.listdir("/proc/self/task")) <= threads:
            return
        threading.Event().wait(0.01)
    pytest.fail("the fit's threads are still running")


def check(estimator, excused=None):
    """Runs scikit-learn's checks. Those that are excused must fail, so the list stays true."""
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for name, exception in failed.items():
        if name not in (excused or {}):
            raise AssertionError(f"{name} failed, of {list(failed)}") from exception
    assert set(failed) == set(excused or {})
    # This one is for estimators that compute with other array libraries.
    skipped = {r["check_name"] for r in results if r["status"] == "skipped"}
    assert skipped <= {"check_array_api_input"}
