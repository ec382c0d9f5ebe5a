"""How to install each peer, and how to launch it at its best on one host."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

NAMES = {
    "ompi4": "Open MPI 4",
    "ompi5": "Open MPI 5",
    "mpich5": "MPICH 5",
    "impi": "Intel MPI",
    "gloo": "Gloo",
}
MPIS = [peer for peer in NAMES if peer != "gloo"]
FROM_CONDA_FORGE = {"ompi5": "openmpi=5", "mpich5": "mpich=5"}
THROTTLE = "MPIR_CVAR_CH4_PROGRESS_THROTTLE"
MPICH_YIELDING = {THROTTLE: "1", f"{THROTTLE}_NO_PROGRESS_COUNT": "100"}
SOURCE = Path(__file__).resolve().parents[2]


def folder_for(build: Path) -> Path:
    return Path(os.environ.get("COVEY_PEERS", build / "peers")).resolve()


def install(peer: str, folder: Path) -> bool:
    """Returns whether the peer is there. Debian's come from packages/bench.txt."""
    prefix = folder / peer
    if peer in ("ompi4", "gloo") or (prefix / "lib/libmpi.so").exists():
        return True
    print(f"Installing {NAMES[peer]} in {prefix}", file=sys.stderr)
    if peer == "impi":
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        command = [prefix / "bin/pip", "install", "--quiet", "impi_rt", "impi_devel"]
    elif conda := shutil.which("micromamba") or shutil.which("conda"):
        command = [conda, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels"]
        command += ["--channel", "conda-forge", FROM_CONDA_FORGE[peer]]
    else:
        print(f"{NAMES[peer]} needs micromamba or conda on the PATH", file=sys.stderr)
        return False
    return subprocess.run(command).returncode == 0


def prepare(program: str, wanted: list[str], build: Path) -> list[str]:
    """Installs the peers, builds the program for each, and returns those that are there."""
    found = [peer for peer in wanted if install(peer, folder_for(build))]
    configure = ["cmake", "-S", SOURCE, "-B", build, f"-DCOVEY_PEERS={folder_for(build)}"]
    subprocess.run([*configure, "--log-level=WARNING"], check=True, stdout=sys.stderr)
    for peer in found:
        command = ["cmake", "--build", build, "-j", str(os.cpu_count()), "--target"]
        subprocess.run([*command, f"{program}-{peer}"], check=True, stdout=sys.stderr)
    return found


def launcher(peer: str, folder: Path, ranks: int) -> tuple[list[str], dict[str, str]]:
    """The command and environment: shared memory only, and a core for each rank if there is one."""
    programs = folder / peer / "bin"
    crowded = ranks > len(os.sched_getaffinity(0))
    local = ["-launcher", "fork", "-hosts", "localhost"]
    settings = {}
    if peer == "mpich5":
        command = [programs / "mpiexec", *local, "-bind-to", "none" if crowded else "core"]
        if crowded:
            settings = MPICH_YIELDING
    elif peer == "impi":
        command = [programs / "mpiexec.hydra", *local]
        settings = {"I_MPI_ROOT": str(folder / peer), "I_MPI_FABRICS": "shm"}
        settings["PATH"] = f"{programs}:{os.environ['PATH']}"
        if crowded:
            settings |= {"I_MPI_PIN": "0", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
    else:
        current = peer == "ompi5"
        command = [programs / "mpiexec" if current else "mpiexec.openmpi", "--allow-run-as-root"]
        command += ["--mca", "pml", "ob1", "--mca", "btl", "self,sm" if current else "self,vader"]
        command += ["--oversubscribe"]
        if crowded:
            command += ["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
        else:
            command += ["--bind-to", "core:overload-allowed"]
    return [*map(str, command), "-n", str(ranks)], os.environ | settings


def run(program: str, peer: str, build: Path, ranks: int, *arguments: object) -> str:
    command, environment = launcher(peer, folder_for(build), ranks)
    command += map(str, [build / "bin" / f"{program}-{peer}", *arguments])
    return subprocess.check_output(command, env=environment, text=True, stdin=subprocess.DEVNULL)
