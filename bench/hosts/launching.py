"""How to launch each MPI on hosts that are namespaces, with TCP between them."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import namespaces
import peers

TIMEOUT = 120


@dataclass(frozen=True)
class Peer:
    name: str
    mpi: str  # as peers.py names it
    settings: dict[str, object] = field(default_factory=dict)  # Open MPI's parameters


# Open MPI's algorithms that send the fewest bytes, whatever its own rules would choose.
FRUGAL = {
    "use_dynamic_rules": 1,
    "allreduce_algorithm": "ring",
    "bcast_algorithm": "pipeline",
    "bcast_algorithm_segmentsize": 32768,
    "reduce_algorithm": "pipeline",
    "reduce_algorithm_segmentsize": 32768,
    "allgather_algorithm": "ring",
    "reduce_scatter_algorithm": "ring",
    "reduce_scatter_block_algorithm": "butterfly",
    "alltoall_algorithm": "pairwise",
}
PEERS = {
    "ompi4": Peer("Open MPI 4", "ompi4"),
    "han": Peer("Open MPI 4, han", "ompi4", {"coll_han_priority": 100}),
    "rings": Peer("Open MPI 4, rings", "ompi4", {f"coll_tuned_{k}": v for k, v in FRUGAL.items()}),
    "ompi5": Peer("Open MPI 5", "ompi5"),
    "mpich5": Peer("MPICH 5", "mpich5"),
}


def launcher(peer: Peer, folder: Path, slots: str, crowded: bool) -> list[object]:
    programs = folder / peer.mpi / "bin"
    if peer.mpi == "mpich5":
        command = [programs / "mpiexec", "-launcher", "ssh", "-iface", "wire", "-hosts", slots]
        command += ["-launcher-exec", namespaces.REMOTE_SHELL]
        # UCX would find that the hosts share a kernel. MPICH has shared memory of its own.
        settings = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "wire"}
        settings |= peers.MPICH_YIELDING if crowded else {}
        return command + [word for pair in settings.items() for word in ("-genv", *pair)]
    current = peer.mpi == "ompi5"
    command = [programs / "mpiexec" if current else "mpiexec.openmpi", "--allow-run-as-root"]
    command += ["--bind-to", "none", "--host", slots]
    settings = {
        "plm_ssh_agent" if current else "plm_rsh_agent": namespaces.REMOTE_SHELL,
        "pml": "ob1",
        "btl": "self,sm,tcp" if current else "self,vader,tcp",
        "mpi_yield_when_idle": int(crowded),
    }
    return command + [w for pair in (settings | peer.settings).items() for w in ("--mca", *pair)]


def run(peer: Peer, build: Path, hosts: namespaces.Hosts, width: int, *program: object) -> str:
    """Runs `width` ranks on each host, each on a core of its own if there are enough."""
    ranks, cores = len(hosts.addresses) * width, sorted(os.sched_getaffinity(0))
    crowded = ranks > len(cores)
    slots = hosts.slots([width] * len(hosts.addresses))
    command = [*hosts.on_first(), *launcher(peer, peers.folder_for(build), slots, crowded)]
    fabric = "openmpi" if peer.mpi == "ompi4" else peer.mpi
    command += ["-n", ranks, "env", f"COVEY_FABRIC={build}/lib/libcovey-fabric-{fabric}.so"]
    if not crowded:  # a launcher would give every host's first rank the same core
        command += [Path(__file__).with_name("pinned"), ",".join(map(str, cores))]
    return subprocess.check_output(
        list(map(str, [*command, *program])), text=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT
    )
