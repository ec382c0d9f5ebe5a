"""Times several ways to make one collective call, in turns, so that noise hits them alike."""

import statistics
import time

SIZES = [64 << 2 * step for step in range(11)]  # 64 B to 64 MiB


def medians(calls, slowest, rounds=7, seconds=0.01):
    """Seconds per call, by name. slowest(x) is the largest x of any rank."""

    def sample(call, repeats):
        call()
        slowest(0.0)
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return slowest((time.perf_counter() - start) / repeats)

    repeats = {name: max(1, int(seconds / sample(call, 2))) for name, call in calls.items()}
    turns = [{name: sample(calls[name], repeats[name]) for name in calls} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in calls}


def size_text(size):
    units = [(1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")]
    return next(f"{size // unit} {name}" for unit, name in units if size >= unit)


def print_row(*cells):
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else c for c in cells) + " |")
