"""mpiexec -n 2 python allreduce.py: covey's allreduce beside mpi4py's, on the same processes."""

from functools import partial
from statistics import geometric_mean

import numpy as np
from mpi4py import MPI
from paired import SIZES, medians, print_row, size_text

import covey

world = MPI.COMM_WORLD
group = covey.Group.from_mpi(world)
slowest = partial(group.allreduce, op="max")


def compare(size):
    data = np.full(size // 4, group.rank + 1, np.float32)
    out, both = np.empty_like(data), np.zeros_like(data)
    assert (group.allreduce(data, out) == group.size * (group.size + 1) / 2).all()
    # mpi4py is fastest when it is told the type.
    typed, typed_out, typed_both = ([each, MPI.FLOAT] for each in (data, out, both))
    calls = {
        "covey": partial(group.allreduce, data, out),
        "mpi4py": partial(world.Allreduce, typed, typed_out),
        "covey in place": partial(group.allreduce, both, both),
        "mpi4py in place": partial(world.Allreduce, MPI.IN_PLACE, typed_both),
    }
    return [1e6 * seconds for seconds in medians(calls, slowest).values()]


def overheads():
    """On a group of one rank a call is nearly all binding."""
    alone, data, out = group.split(group.rank), np.ones(16, np.float32), np.ones(16, np.float32)
    calls = {
        "allreduce(data, out)": lambda: alone.allreduce(data, out),
        "allreduce(data, out=data, op='max')": lambda: alone.allreduce(data, out=data, op="max"),
        "allreduce(data)": lambda: alone.allreduce(data),
        "iallreduce(data, out).wait()": lambda: alone.iallreduce(data, out).wait(),
        "barrier()": lambda: alone.barrier(),
    }
    return medians(calls, slowest)


rows, alone = {size: compare(size) for size in SIZES}, overheads()
if group.rank == 0:
    print(f"{MPI.Get_library_version().split(',')[0]}, {group.size} ranks, microseconds")
    print_row("Size", "covey", "mpi4py", "Ratio", "covey in place", "mpi4py in place", "Ratio")
    for size, (a, b, c, d) in rows.items():
        print_row(size_text(size), a, b, b / a, c, d, d / c)
    means = [geometric_mean(row[i + 1] / row[i] for row in rows.values()) for i in (0, 2)]
    print_row("geometric mean", "", "", means[0], "", "", means[1])
    for name, seconds in alone.items():
        print_row(name, 1e6 * seconds)
