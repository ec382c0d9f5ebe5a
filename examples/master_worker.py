"""Rank 0 hands out batches through a mailbox, and each answer earns its worker the next one."""

import numpy as np

import covey

BATCH, RESULT = 0, 1


def main(group):
    batches = iter(np.arange(1000.0).reshape(50, 20))
    total = np.zeros(1)

    def hand_out(worker):
        if (batch := next(batches, None)) is not None:
            box.send(worker, BATCH, batch)

    def on_result(mail):
        total[:] += np.frombuffer(mail.data)
        hand_out(mail.source)

    with group.phase("work"), group.mailbox() as box:
        box.on(BATCH, lambda mail: box.send(mail.source, RESULT, np.frombuffer(mail.data).sum()))
        box.on(RESULT, on_result)
        if group.rank == 0:
            for worker in range(group.size):
                hand_out(worker)
    timing = group.timing()
    if group.rank == 0:
        print(f"sum {total[0]:g}\n{timing}")


covey.run(main, 3)
