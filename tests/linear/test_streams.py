"""Pipes, interruptions and full disks."""

import os
import select
import signal
import subprocess
import time
import unittest

from harness import COVEY, FOUR_LINES, CommandTest, text_of

BLOCK = text_of(FOUR_LINES).encode() * 2000


class StreamTest(CommandTest):
    def start(self, flags, stdout=subprocess.PIPE):
        process = subprocess.Popen(
            [COVEY, "linear", "--quiet", *flags.split()],
            cwd=self.folder,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def assert_stops_reading(self, process):
        with self.assertRaises(BrokenPipeError):
            for _ in range(1000):
                process.stdin.write(BLOCK)

    def test_ctrl_c_in_a_pipeline_keeps_the_earlier_model(self):
        self.save("earlier", "model")
        process = self.start("-f model -n 1")
        process.stdin.write(BLOCK * 20)
        time.sleep(0.1)  # until it waits for more
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual((os.listdir(self.folder), self.read("model")), (["model"], "earlier"))

    def test_each_line_of_an_open_pipe_is_answered(self):
        self.summary(f"{self.save(FOUR_LINES)} -f model")
        expected = self.summary("data -t -i model -p -").stdout.splitlines(keepends=True)
        for ranks in 1, 3:
            process = self.start(f"-t -i model -p - -n {ranks}")
            for line, answer in zip(FOUR_LINES * 3, expected * 3, strict=True):
                process.stdin.write(f"{line}\n".encode())
                self.assertTrue(select.select([process.stdout], [], [], 30)[0], "no answer came")
                self.assertEqual(process.stdout.readline().decode(), answer)
            process.stdin.close()
            self.assertEqual(process.wait(), 0)

    def test_a_reader_that_leaves(self):
        only_output = self.start("-p -")
        only_output.stdout.close()
        self.assert_stops_reading(only_output)
        with_model = self.start("-p - -f model")
        with_model.stdout.close()
        with_model.stdin.write(BLOCK * 5)
        with_model.stdin.close()
        self.assertEqual((with_model.wait(), os.listdir(self.folder)), (-signal.SIGPIPE, ["model"]))

    def test_a_full_disk(self):
        self.assert_stops_reading(self.start("-p /dev/full -f model"))
        for flags in "-p -", "--readable_model -", "-a":
            with open("/dev/full", "w") as full:
                process = self.start(f"{flags} -f model", full)
            message = process.communicate(text_of(FOUR_LINES).encode())[1]
            self.assertEqual((process.returncode, message.count(b"No space left")), (1, 1))
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_full_disk_on_one_rank_keeps_the_earlier_model(self):
        self.save("earlier", "model")
        (self.folder / "p.1").symlink_to("/dev/full")
        self.assert_refused(f"{self.save(FOUR_LINES)} -n 2 --average yes -p p -f model", "No space")
        self.assertEqual(self.read("model"), "earlier")

    def test_a_missing_file_is_found_before_the_work(self):
        self.assertEqual(self.start("- absent").wait(30), 1)

    def test_passes_over_a_pipe_as_vw_needs_them_spelled(self):
        flags = "--cache_file cache --passes 2 --holdout_off"
        self.assertEqual(self.summary(flags, input=BLOCK).examples, 16_000)
        self.assert_refused(flags, "give -d too", 2)


if __name__ == "__main__":
    unittest.main()
