"""The covey command: this process becomes the program that the package carries."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "bin", "covey")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
