"""Times covey linear beside vw and liblinear, as whole processes.

    make_data.py FOLDER
    VW=/path/to/vw compare.py COVEY FOLDER [--repeat N] [CASE...]

VW is any command that takes vw's flags. If it prints `seconds=X`, that counts as its time, which
leaves out the start of an interpreter that runs it. liblinear-train is taken from PATH.
"""

import argparse
import os
import re
import shlex
import subprocess
import time

import numpy as np

FLAGS = "-b 22 --loss_function logistic"
SAME_FLAGS = {
    "text": "-d clicks.vw",
    "cache": "-d clicks.vw -c",
    "passes": "-d clicks.vw -c --passes 5 --holdout_off",
    "quadratic": "-d clicks.vw -q ua -q uc",
    "predict": "-d clicks.vw -t -i {}.model -p {}.predictions",
    "words": "-d words.vw",
    "ngrams": "-d words.vw --ngram 2",
    "ftrl": "-d clicks.vw --ftrl --ftrl_alpha 0.05",
    "coin": "-d clicks.vw --coin",
    "small": "-d small.vw -f {}.small",
}
PREPARATION = {
    "cache": "-d clicks.vw -c",
    "passes": "-d clicks.vw -c",
    "predict": "-d clicks.vw --predict_only_model -f {}.model",
}


def run(command):
    """The seconds and the output of a command."""
    began = time.perf_counter()
    process = subprocess.run(shlex.split(command), capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{process.stderr}")
    seconds, own = time.perf_counter() - began, re.search(r"seconds=(\S+)", process.stdout)
    return float(own[1]) if own else seconds, process.stdout + process.stderr


def loss_in(output):
    return float(re.search(r"average loss = (\S+)", output)[1])


def show(case, ours, theirs, note):
    print(f"{case:10} covey {ours:6.3f} s  peer {theirs:6.3f} s  {theirs / ours:5.1f}x  {note}")


def against_vw(case, covey, repeat):
    programs = {"covey": covey, "vw": os.environ["VW"]}
    runs = {name: [] for name in programs}
    for name, program in programs.items() if case in PREPARATION else ():
        run(f"{program} {FLAGS} {PREPARATION[case].format(name)}")
    for _ in range(repeat):
        for name, program in programs.items():
            runs[name].append(run(f"{program} {FLAGS} {SAME_FLAGS[case].format(name, name)}"))
    ours, theirs = (min(runs[name]) for name in programs)
    show(case, ours[0], theirs[0], f"loss {loss_in(ours[1]):.6f}, {loss_in(theirs[1]):.6f}")


def liblinear_objective():
    """Per example. liblinear prints it to four digits only, so it is worked out from the model."""
    run("liblinear-predict -b 1 clicks.libsvm liblinear.model liblinear.predictions")
    with open("liblinear.predictions") as file:
        first_label = file.readline().split()[1].encode()
        chances = np.loadtxt(file, usecols=(1, 2))
    with open("clicks.libsvm", "rb") as file:
        is_first = np.array([line.startswith(first_label + b" ") for line in file])
    weights = np.loadtxt("liblinear.model", skiprows=6)
    loss = -np.log(np.where(is_first, chances[:, 0], chances[:, 1])).sum()
    return (loss + weights @ weights / 2) / len(chances)


def against_liblinear(covey, repeat):
    """covey gets the fewest passes that reach the objective at which liblinear stops."""
    theirs = run("liblinear-train -s 0 -c 1 -B 1 clicks.libsvm liblinear.model")[0]
    target = liblinear_objective()
    command = f"{covey} {FLAGS} clicks.libsvm --bfgs --l2 1 --holdout_off -f covey.model --passes"
    # Progress is shown only on a terminal.
    output = run(f"env TERM=xterm script -qec {shlex.quote(f'{command} 20')} /dev/null")[1]
    steps = np.array(re.findall(r"^ +(\d+) +(\S+)$", output, re.MULTILINE), float)
    passes, reached = steps[steps[:, 1] <= target][0]
    ours = min(run(f"{command} {passes:.0f}") for _ in range(repeat))[0]
    show("lbfgs", ours, theirs, f"objective {reached:.6f} in {passes:.0f} passes, {target:.6f}")


def main():
    others = {"lbfgs": against_liblinear}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey")
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", help=", ".join([*SAME_FLAGS, *others]))
    parser.add_argument("--repeat", type=int, default=3, help="the best run counts")
    arguments = parser.parse_intermixed_args()
    covey = shlex.join([os.path.abspath(arguments.covey), "linear"])
    os.chdir(arguments.folder)
    for case in arguments.cases or [*SAME_FLAGS, *others]:
        if case in others:
            others[case](covey, arguments.repeat)
        else:
            against_vw(case, covey, arguments.repeat)


if __name__ == "__main__":
    main()
