"""Starting ranks, and what the caller hears when they fail."""

import json
import os
import signal
import sys
import time
import traceback

import pytest
from ranks import run_script, start_script

import covey

LIST_RANKS = """
    import covey
    results = covey.run(lambda group: group.allgather_objects(group.rank), 5)
    print(f"{results}\\n", end="")
"""
COVEY_RUN = [os.environ.get("COVEY"), "run", "-n", "2"]
BOTH_RANKS = (0, "[[0, 1], [0, 1]]\n" * 2)


@pytest.mark.parametrize("threads", [False, True])
def test_an_exception_comes_with_its_traceback(threads):
    def fail_on_one(group, culprit):
        if group.rank == culprit:
            raise KeyError("no such layer")
        group.barrier()

    with pytest.raises(KeyError, match="no such layer") as caught:
        covey.run(fail_on_one, 3, args=[2], threads=threads)
    assert 'raise KeyError("no such layer")' in "".join(traceback.format_exception(caught.value))


def test_an_exception_that_cannot_be_pickled_ends_a_busy_rank():
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def main(group):
        if group.rank == 1:
            raise Odd("very ", "odd")
        time.sleep(1000)

    with pytest.raises(covey.Error, match="rank 1 raised .*very odd"):
        covey.run(main, 2)


def test_a_killed_rank_is_named():
    def main(group):
        if group.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        group.barrier()

    with pytest.raises(covey.RankLostError, match="rank 1 ended with signal 9"):
        covey.run(main, 2)


def test_a_rank_that_exits_does_not_end_the_caller():
    with pytest.raises(covey.RankLostError, match="rank 1 called sys.exit"):
        covey.run(lambda group: sys.exit(0) if group.rank else group.barrier(), 2, threads=True)


def test_work_that_cannot_be_pickled_leaves_no_rank(tmp_path):
    source = """
        import covey, threading
        covey.run(lambda group, lock: 0, 2, args=[threading.Lock()])
    """
    status, _, errors = run_script(tmp_path, source)  # a rank would hold its pipes
    assert status == 1 and errors.count("Traceback") == 1 and "cannot pickle" in errors


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("closed", ["<&-", ">&-", "<&- >&- 2>&-"])
def test_closed_standard_streams(tmp_path, fork, closed):
    source = f"""
        import covey
        def main(group):
            with open(f"{tmp_path}/{{group.rank}}", "w") as file:
                print("progress", flush=True)
                file.write("result")
        assert covey.run(main, 2, fork={fork}) == [None] * 2
    """
    assert run_script(tmp_path, source, ["sh", "-c", f'"$@" {closed}', "sh"])[0] == 0
    assert [(tmp_path / rank).read_text() for rank in "01"] == ["result"] * 2


def test_a_mismatch_names_both_calls():
    with pytest.raises(covey.MismatchError, match="count 1.*count 2|count 2.*count 1"):
        covey.run(lambda group: group.allreduce([1.0] * (group.rank + 1)), 2, threads=True)


def test_deadlines():
    group, _absent = covey.Group.for_threads(2)
    group.set_deadline(0.02)
    with pytest.raises(TimeoutError):
        group.barrier()
    with pytest.raises(covey.DeadlineError, match="not arrived"):
        covey.Group.join(f"test {os.getpid()}", 0, 2, timeout=0.02)


def test_a_module_that_runs_on_import_does_not_start_ranks_for_ever(tmp_path):
    (tmp_path / "eager.py").write_text("import covey\ndef f(group): pass\ncovey.run(f, 1)")
    status, _, errors = run_script(tmp_path, "import eager")
    assert status == 1 and "calls covey.run again" in errors


def test_an_exception_without_a_repr_still_ends_the_others():
    class Mute(Exception):
        __repr__ = None

    def main(group):
        group.set_deadline(5)
        if group.rank == 1:
            raise Mute
        with pytest.raises(covey.AbortedError, match="Mute"):
            group.barrier()

    with pytest.raises(Mute):
        covey.run(main, 2, threads=True)


SCRIPT_CLASSES = """
    import covey, pickle
    RATE = 1
    class Model:
        def rate(self):
            return RATE
    def main(group):
        model, _ = group.broadcast_object((Model(), lambda: 0))
        assert type(model) is Model
        return model, pickle.dumps(model)
    (model, saved), _ = covey.run(main, 2)
    RATE = 2
    print(model.rate(), pickle.loads(saved).rate())
"""


def test_a_scripts_classes_pickle_on_ranks_and_come_home_unchanged(tmp_path):
    assert run_script(tmp_path, SCRIPT_CLASSES) == (0, "2 2\n", "")
    status, output, errors = run_script(tmp_path, SCRIPT_CLASSES, COVEY_RUN)
    assert (status, output.count("2")) == (0, 4), errors


def test_a_forked_child_cannot_act_for_its_rank():
    def main(group):
        with group.mailbox():
            if (child := os.fork()) == 0:
                try:
                    group.barrier()
                except covey.ArgumentError as error:
                    sys.exit(3 if "forked child" in str(error) else 4)
                os._exit(5)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return group.allgather_objects(status)

    assert covey.run(main, 2) == [[3, 3]] * 2


WAITS = {
    "collective": "groups = covey.Group.for_threads(2); ready(); groups[0].barrier()",
    "join": "ready(); covey.Group.join(f'test {os.getpid()}', 0, 2)",
    "threads": "covey.run(wait, 2, threads=True)",
    "processes": "covey.run(wait, 2)",
    "forks": "covey.run(wait, 2, fork=True)",
}
WAITER = """
import covey, os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def ready():
    print("ready", flush=True)
def wait(group):
    if group.rank:
        time.sleep(1000)
    ready()
    group.barrier()
"""


@pytest.mark.parametrize(
    ("wait", "number"),
    [
        *((wait, signal.SIGINT) for wait in WAITS),
        *((wait, signal.SIGKILL) for wait in ("processes", "forks")),
    ],
)
def test_a_signal_ends_a_wait_and_leaves_no_rank(tmp_path, wait, number):
    with start_script(tmp_path, WAITER + WAITS[wait]) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(0.03)
            process.send_signal(number)
            _, errors = process.communicate(timeout=10)  # every rank holds these pipes
        finally:
            process.kill()
    assert process.returncode == -number
    assert errors.endswith("KeyboardInterrupt\n") or number == signal.SIGKILL


def test_under_covey_run(tmp_path):
    assert run_script(tmp_path, LIST_RANKS, COVEY_RUN)[:2] == BOTH_RANKS
    leaver = "import covey; covey.run(lambda group: group.rank and group.receive_object(0))"
    status, _, errors = run_script(tmp_path, leaver, COVEY_RUN)
    assert status != 0 and "rank 0 left while rank 1 waited" in errors


WORKER = 'TORCHELASTIC_RUN_ID=$$ WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 RANK={} "$@"'
TORCHRUN = ["sh", "-c", f"{WORKER.format(0)} & {WORKER.format(1)} && wait $!", "sh"]


def test_under_torchruns_variables(tmp_path):
    assert run_script(tmp_path, LIST_RANKS, TORCHRUN)[:2] == BOTH_RANKS


@pytest.mark.parametrize("launcher", [COVEY_RUN, TORCHRUN])
def test_a_ranks_child_with_a_copied_environment_is_no_rank(tmp_path, launcher):
    source = """
        import covey, os, subprocess, sys
        copy = {**os.environ}
        child = [sys.executable, "-c", "import covey; print(covey.Group.open().size)"]
        with covey.Group.open() as group:
            if group.rank == 1:
                subprocess.run(child, env=copy, check=True, timeout=20)
            group.barrier()
    """
    assert run_script(tmp_path, source, launcher)[:2] == (0, "1\n")


def test_python_need_not_have_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert covey.run(lambda group: group.rank, 2) == [0, 1]


@pytest.mark.skipif(covey.usable_cores() < 2, reason="needs two cores")
def test_ranks_do_not_all_take_openmps_first_core(tmp_path):
    source = """
        import covey, ctypes, os
        def cores(group):
            ctypes.CDLL("libgomp.so.1")
            return os.sched_getaffinity(0)
        bound = cores(None)
        assert len(bound) == 1 < covey.usable_cores()
        for options in ({"fork": True}, {}, {"threads": True}):
            assert len(set.union(*covey.run(cores, 2, **options))) > 1, options
            assert os.sched_getaffinity(0) == bound
    """
    status, _, errors = run_script(tmp_path, source, env=os.environ | {"OMP_PROC_BIND": "true"})
    assert status == 0, errors


MPIEXEC = ["mpiexec.openmpi", "--oversubscribe", "--allow-run-as-root", "-n", "2"]
needs_mpi = pytest.mark.skipif(not os.environ.get("COVEY_FABRIC"), reason="needs Open MPI")


@needs_mpi
def test_under_mpiexec(tmp_path):
    assert run_script(tmp_path, LIST_RANKS, MPIEXEC)[:2] == BOTH_RANKS


@needs_mpi
def test_mpi_without_a_launcher_is_no_launch(tmp_path):
    source = """
        import covey
        from mpi4py import MPI
        assert covey.run(lambda group: group.size, 3) == [3] * 3
    """
    status, _, errors = run_script(tmp_path, source)
    assert status == 0, errors


@needs_mpi
def test_from_mpi4py(tmp_path):
    source = """
        import covey
        from mpi4py import MPI
        backwards = MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank)
        group = covey.Group.from_mpi(backwards)
        assert group.rank == backwards.rank
        assert group.allgather_objects(MPI.COMM_WORLD.rank) == [1, 0]
    """
    status, _, errors = run_script(tmp_path, source, MPIEXEC)
    assert status == 0, errors


NEVER_CLOSES = """
    import covey
    group = covey.Group.open()
    part = group.split(0)
    with part.phase("fit"):
        part.barrier()
"""
RETURNS = """
    import covey
    def fit(group):
        with group.phase("fit"):
            group.barrier()
    covey.run(fit, 2, {})
"""


@pytest.mark.parametrize(
    ("source", "launcher"),
    [
        pytest.param(RETURNS.format(""), [], id="processes"),
        pytest.param(RETURNS.format("fork=True"), [], id="forks"),
        pytest.param(RETURNS.format("threads=True"), [], id="threads"),
        pytest.param(RETURNS.format(""), COVEY_RUN, id="launched"),
        pytest.param(NEVER_CLOSES, COVEY_RUN, id="left open"),
        pytest.param(NEVER_CLOSES, MPIEXEC, id="left open under mpiexec", marks=needs_mpi),
    ],
)
def test_a_trace_has_every_ranks_calls(tmp_path, source, launcher):
    trace = tmp_path / "trace.json"
    status, _, errors = run_script(
        tmp_path, source, launcher, env=os.environ | {"COVEY_TRACE": str(trace)}
    )
    assert status == 0, errors
    events = json.loads(trace.read_text())["traceEvents"]
    for name in ("fit", "barrier"):
        assert len({(each["pid"], each["tid"]) for each in events if each["name"] == name}) == 2


@needs_mpi
def test_groups_across_hosts_that_nobody_closes_end_in_one_order(tmp_path):
    source = """
        import covey, gc
        from mpi4py import MPI
        kept = [covey.Group.from_mpi(MPI.COMM_WORLD) for _ in range(8)]
        covey.Group.from_mpi(MPI.COMM_WORLD).split(0)
        if kept[0].rank == 0:
            gc.collect()
        kept[0].barrier()
        assert kept[0].hosts == 2
    """
    launcher = ["env", "COVEY_HOSTS=1+1", *MPIEXEC, "--timeout", "10"]
    status, _, errors = run_script(tmp_path, source, launcher)
    assert status == 0, errors
