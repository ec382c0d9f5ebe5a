"""Runs `covey rate` for its summary."""

import json
import subprocess


def run(covey, games, *options):
    """The summary, with the peak resident memory in bytes as "peak"."""
    words = ["/usr/bin/time", "-f", "%M", covey, "rate", games, "--quiet", *options]
    words = [*map(str, words), "--summary", "/dev/stdout"]
    process = subprocess.run(words, capture_output=True, text=True, check=True)
    return json.loads(process.stdout) | {"peak": 1024 * int(process.stderr.split()[-1])}


def seconds_in(summary, name):
    return next(phase for phase in summary["phases"] if phase["name"] == name)["seconds"]["max"]
