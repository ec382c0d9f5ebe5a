"""Runs the commands of Vowpal Wabbit's test suite, and compares with the outputs that it records.

    VW_TESTS=/path/to/vowpal_wabbit/test vw_suite.py COVEY [-v] [ID...]

The average loss, every prediction and every weight that the suite records must agree to 1e-3 (of
the number, where that is above 1). A command that differs, or that covey refuses though it has all
its flags, needs a reason below; docs/coming-from.md explains each. vw itself is never run.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TOLERANCE, LEAST_RUNS = 1e-3, 90
# Inputs that were made to crash vw or to overflow its arithmetic, and commands that use a network.
LEFT_OUT = re.compile(
    r"fuzz|crash|malformed|poison|overflow|--(help|daemon|span_server|sendto|port)"
)
UNKNOWN_FLAG = "is not supported"

DIFFERENCES = {
    **dict.fromkeys([16, 315, 476, 571, 583, 719], "L-BFGS takes other steps"),
    725: "under logistic loss the label 0 means -1",
}
REFUSALS = {
    **dict.fromkeys([202, 387], "there are no examples"),
    **dict.fromkeys([204, 360, 531, 552, 578, 647], "a label that the task does not take"),
    506: "L-BFGS cannot apply --l1",
}


def numbers_in(text):
    """The words of a text, as numbers where they are."""
    words = re.split(r"[\s:@]+", text.strip())
    return [float(word) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", word) else word for word in words]


def gap(ours, theirs):
    if len(ours) != len(theirs):
        return float("inf")
    return max(
        abs(a - b) / max(1, abs(b))
        if isinstance(a, float) and isinstance(b, float)
        else 0
        if a == b
        else float("inf")
        for a, b in zip(ours, theirs, strict=True)
    )


def weights_in(text):
    """By slot. Only a row ends with a slot and a weight, and perhaps with rates."""
    rows = re.findall(r"^(?:\S*:)?(\d+):(\S+)(?: \S+)*$", text, re.MULTILINE)
    return {slot: float(weight) for slot, weight in rows}


def file_gap(ours, theirs):
    if not theirs.startswith("Version"):
        return gap(numbers_in(ours), numbers_in(theirs))
    found, wanted = weights_in(ours), weights_in(theirs)
    slots = [None, *found, *wanted]
    return gap(*([weights.get(slot, 0.0) for slot in slots] for weights in (found, wanted)))


def losses_in(text):
    lines = re.findall(r"^average (?:multiclass log )?loss = (\S+)", text, re.MULTILINE)
    return numbers_in(" ".join(lines))


def gaps_of(test, process, suite, folder):
    """By output. Empty if the suite records no number for this command."""
    gaps = {}
    for name, path in test["diff_files"].items():
        recorded = (suite / path).read_text(errors="replace")
        if name == "stderr" and "average loss" in recorded:
            gaps["loss"] = gap(losses_in(process.stderr), losses_in(recorded))
        elif name == "stdout" and "--audit" in test["vw_command"]:
            scores = (re.findall(r"^-?\d\S*", text, re.M) for text in (process.stdout, recorded))
            gaps["audit"] = gap(*(numbers_in(" ".join(found)) for found in scores))
        elif name not in ("stderr", "stdout"):
            gaps[name] = file_gap((folder / name).read_text(errors="replace"), recorded)
    return gaps


def judge(test, covey, suite, folder):
    """The outcome and its particulars."""
    for name in test.get("input_files", []):
        if (suite / name).is_file() and not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(suite / name, folder / name)
    process = subprocess.run(
        [covey, "linear", *shlex.split(test["vw_command"])],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
    )
    if process.returncode:
        message = process.stderr.strip().splitlines()[0]
        if UNKNOWN_FLAG in message or "vw's own models" in message:
            return "out of scope", message
        known = process.returncode in (1, 2) and test["id"] in REFUSALS
        return ("refused", REFUSALS[test["id"]]) if known else ("UNEXPLAINED", message)
    gaps = gaps_of(test, process, suite, folder)
    shown = ", ".join(f"{name} {size:.1g}" for name, size in gaps.items())
    if not gaps:
        return "runs, with nothing to compare", ""
    if max(gaps.values()) <= TOLERANCE:
        return "agrees", shown
    reason = DIFFERENCES.get(test["id"])
    return ("differs", f"{reason} ({shown})") if reason else ("UNEXPLAINED", shown)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=os.path.abspath)
    parser.add_argument("ids", nargs="*", type=int)
    parser.add_argument("-v", action="store_true", help="list every command")
    arguments = parser.parse_intermixed_args()
    suite = Path(os.environ["VW_TESTS"]).resolve()
    outcomes = {}
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "models").mkdir()
        for test in json.loads((suite / "core.vwtest.json").read_text()):
            command = test.get("vw_command")
            if not command or (arguments.ids and test["id"] not in arguments.ids):
                continue
            needed = {
                outcomes.get(earlier, "out of scope") for earlier in test.get("depends_on", [])
            }
            if LEFT_OUT.search(command):
                outcome, note = "left out", ""
            elif needed & {"out of scope", "left out"}:
                outcome, note = "out of scope", "it needs such a command's model"
            else:
                outcome, note = judge(test, arguments.covey, suite, Path(scratch))
            outcomes[test["id"]] = outcome
            if arguments.v or outcome in ("differs", "refused", "UNEXPLAINED"):
                print(f"{test['id']:4} {outcome}: {note}\n       {command}")
    counts = Counter(outcomes.values())
    print(
        f"{len(outcomes)} commands:", ", ".join(f"{n} {what}" for what, n in counts.most_common())
    )
    too_few = not arguments.ids and counts["agrees"] + counts["differs"] < LEAST_RUNS
    return bool(counts["UNEXPLAINED"] or too_few)


if __name__ == "__main__":
    sys.exit(main())
