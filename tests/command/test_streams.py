"""Standard output and error, progress, and signals."""

import contextlib
import csv
import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import termios
import unittest

from learners import (
    COMMON_OUTPUTS,
    COVEY,
    DENSITY,
    LINEAR,
    NMF,
    RATE,
    CommandTest,
    for_each_learner,
)


@contextlib.contextmanager
def pipe_without_reader():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


class Streams(CommandTest):
    @for_each_learner
    def test_a_pipe_gets_results_and_no_progress(self, learner):
        done = self.covey(learner.line())
        self.assertTrue(getattr(done, learner.prints_on))
        self.assertFalse(done.stdout if learner.prints_on == "stderr" else done.stderr)
        self.assertNotRegex(done.stdout + done.stderr, "\x1b|counter")
        done = self.covey(f"{learner.line()} --quiet")
        self.assertEqual(done.stdout + done.stderr, "")

    @for_each_learner
    def test_an_output_has_standard_output_to_itself(self, learner):
        summary = json.loads(self.covey(f"{learner.line()} --summary -").stdout)
        self.assertLessEqual({"read", "fit"}, set(summary["seconds"]))
        self.assertIn("traceEvents", json.loads(self.covey(f"{learner.line()} --trace -").stdout))
        with open(self.folder / "log", "w") as log:
            print("before", file=log, flush=True)
            self.covey(f"{learner.line()} --report /dev/stdout", stdout=log)
            print("after", file=log)
        self.assertRegex(self.files()["log"], rb"(?s)\Abefore\n<!DOCTYPE.*</html>\nafter\n\Z")

    def test_tables_that_share_standard_output_follow_each_other(self):
        self.enter_folder(RATE)
        self.covey(f"{RATE.line()} --curves curves")
        both = self.covey("rate data -o - --curves /dev/fd/1").stdout
        self.assertEqual(both.encode(), self.files()["out"] + self.files()["curves"])

    @for_each_learner
    def test_lost_results_are_no_success(self, learner):
        line = learner.line() + " -p -" * (learner is LINEAR)
        self.covey(line)
        expected = self.files()
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.covey(line, status=1, stdout=full).stderr)
            self.covey(f"{learner.command} --help", status=1, stdout=full)
        self.covey(line, status=1, preexec_fn=lambda: os.close(1))
        self.assertEqual(self.files(), expected)
        for options in "", "--summary - --quiet":
            (self.folder / learner.file).unlink()
            with pipe_without_reader() as pipe:
                done = self.covey(f"{line} {options}", status=-signal.SIGPIPE, stdout=pipe)
            self.assertNotIn("covey", done.stderr)
            self.assertEqual(self.files(), expected)

    def test_names_stay_text_in_a_spreadsheet(self):
        for learner, then in [
            (NMF, []),
            (RATE, ["rate data --curves curves --fixtures data --predictions chances"]),
            (DENSITY, ["density predict out data --probabilities -o p", "density export out -o g"]),
        ]:
            self.enter_folder(learner)
            for line in learner.line(), *then:
                self.covey(line)
            for name, content in self.files().items():
                if name in ("data", "out/nmf.settings") or b"\0" in content:
                    continue
                cells = [cell for row in csv.reader(content.decode().splitlines()) for cell in row]
                self.assertTrue(any(cell.startswith("'=") for cell in cells), name)
                for cell in cells:
                    self.assertNotRegex(cell, r"\A([=+@]|-(?![0-9.e+-]+\Z))", name)


class Signals(CommandTest):
    def stop(self, learner, number, before=()):
        """Signals an endless job once it shows progress. Gives its status and what it showed."""
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 30, 0, 0))
        line = f"{learner.line()} {learner.endless} " + " ".join(
            f"{o} {o[2:]}" for o in COMMON_OUTPUTS
        )
        with subprocess.Popen(
            [*before, COVEY, *line.split()],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            os.close(terminal)
            shown = b""
            while not any(word in shown for word in (b"iteration", b"batch", b"counter")):
                shown += os.read(screen, 4096)
            self.meanwhile = os.listdir(self.folder)  # names only, since drafts come and go
            process.send_signal(number)
            with contextlib.suppress(OSError):  # how a terminal says that it has no more
                while more := os.read(screen, 4096):
                    shown += more
        os.close(screen)
        return process.returncode, shown.decode()

    @for_each_learner
    def test_a_signal_leaves_the_earlier_files_and_no_others(self, learner):
        self.covey(learner.line())
        before = self.files()
        endings = {signal.SIGTERM: "terminated", signal.SIGINT: "interrupted", signal.SIGKILL: ""}
        if learner is NMF:
            del endings[signal.SIGINT]  # which keeps the factors so far: see tests/nmf
        for number, word in endings.items():
            status, shown = self.stop(learner, number)
            self.assertEqual(status, -number)
            if word:
                self.assertTrue(shown.endswith(f"\r\x1b[Kcovey {learner.command}: {word}\r\n"))
            if learner is not LINEAR:  # whose table is vw's
                self.assertLess(max(len(row.split("\x1b")[0]) for row in shown.split("\r")), 30)
            self.assertEqual({k: v for k, v in self.files().items() if "cache" not in k}, before)

    def test_drafts_with_names_are_removed(self):
        """Without /proc, as on NFS, a draft has a name from the start."""
        self.enter_folder(LINEAR)
        libraries = os.path.dirname(os.environ["COVEY_LEARN"])
        hidden = self.in_own_mounts(
            f"mount -t tmpfs none /proc && export LD_LIBRARY_PATH={libraries}"
        )
        self.covey(LINEAR.line(), before=hidden)
        self.stop(LINEAR, signal.SIGTERM, before=hidden)
        self.assertTrue(any(name.endswith(".part") for name in self.meanwhile))
        self.assertLessEqual(set(self.files()), {"data", "data.covey-cache", "out"})


if __name__ == "__main__":
    unittest.main()
