"""Processes that form a group with no launcher."""

import contextlib
import os
import socket
import time
import unittest
import uuid
from pathlib import Path

import jobs
from jobs import SCENARIO, finish, run, started, sums

NOBODY = 65534


class Join(jobs.JobTest):
    def setUp(self):
        self.job = uuid.uuid4().hex
        self.stack = self.enterContext(contextlib.ExitStack())

    def join(self, rank, size, milliseconds=20000, times=1, user=()):
        command = [SCENARIO, "join", self.job, rank, size, milliseconds, times, *user]
        return self.stack.enter_context(started(*command))

    def sockets(self):
        lines = Path("/proc/net/unix").read_text().splitlines()
        return [line.split()[-1] for line in lines if self.job[:32] in line]

    def await_seat(self, process):
        def is_seated():
            return "memfd:covey" in Path(f"/proc/{process.pid}/maps").read_text()

        self.assertTrue(jobs.eventually(is_seated))
        time.sleep(0.05)

    def test_a_long_name_can_be_used_again_at_once(self):
        self.job += "/ " * 200
        members = {rank: self.join(rank, 4, times=50) for rank in (2, 0, 3, 1)}
        for rank, member in members.items():
            self.assert_prints(finish(member), [sums(4)[rank]] * 50)
        self.assertEqual(self.sockets(), [])

    def test_the_deadline_lists_the_absent(self):
        patient = self.join(3, 5)
        self.await_seat(patient)
        for member in (self.join(1, 5, 200), patient):
            self.assert_all_fail(finish(member), [0], "not arrived: ranks 0, 2, 4")

    def test_a_rank_that_dies_while_others_are_awaited_is_named(self):
        for victim in (0, 1):  # the one that came first, and another
            members = []
            for rank in (0, 1):
                members.append(self.join(rank, 3))
                self.await_seat(members[-1])
            members[victim].kill()
            killed_at = time.monotonic()
            result = finish(members[1 - victim])
            self.assert_all_fail(result, [0], f"rank {victim} died")
            self.assertLess(jobs.errors(result)[0][0] - killed_at, 1)

    def test_strays_are_refused_and_do_no_harm(self):
        first = self.join(0, 2)
        self.await_seat(first)
        self.assert_all_fail(finish(self.join(0, 2)), [0], "already joined as rank 0")
        self.assert_all_fail(finish(self.join(1, 3)), [0], "has 2 ranks", "expects 3")
        self.assert_all_fail(finish(self.join(2, 2)), [0], "no rank 2")
        self.assert_prints(finish(self.join(1, 2)), sums(2)[1:])
        self.assert_prints(finish(first), sums(2)[:1])

    def test_a_process_takes_one_seat(self):
        printed = run(SCENARIO, "join_twice", self.job).stdout
        self.assertIn("already joining", printed)
        self.assertIn("not arrived", printed)

    @unittest.skipUnless(os.geteuid() == 0, "only root can be another user")
    def test_another_user_gets_nothing(self):
        first = self.join(0, 2)
        self.await_seat(first)
        self.assert_all_fail(
            finish(self.join(1, 2, 100, user=[NOBODY])), [0], "not arrived: rank 0"
        )

        address = "\0" + self.sockets()[0][1:]
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
            with acting_as(NOBODY):
                stranger.connect(address)
            self.assertEqual(socket.recv_fds(stranger, 256, 1)[:2], (b"", []))
        self.assert_prints(finish(self.join(1, 2)), sums(2)[1:])
        self.assert_prints(finish(first), sums(2)[:1])

        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as squatter:
            with acting_as(NOBODY):
                squatter.bind(address)
                squatter.listen()
            self.assert_all_fail(finish(self.join(1, 2)), [0], "another user")


@contextlib.contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


if __name__ == "__main__":
    unittest.main()
