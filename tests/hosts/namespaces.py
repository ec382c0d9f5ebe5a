"""Hosts that are network namespaces, with real TCP between them, for tests and benchmarks.

A script calls isolate() first, so that it touches no network of the machine and everything ends
with it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

REMOTE_SHELL = str(Path(__file__).resolve().with_name("remote-shell"))
ISOLATION = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
OWN = ["--net", "--uts", "--mount"]  # what each host has to itself
ADDRESSES = [f"10.77.0.{number}" for number in range(1, 255)]


def isolate(*arguments):
    """Runs the script again in namespaces of its own, with further arguments. Returns True there,
    and False if it lacks the privilege."""
    if os.getpid() != 1:
        if subprocess.run([*ISOLATION, "true"], capture_output=True).returncode != 0:
            return False
        os.execvp("unshare", [*ISOLATION, sys.executable, "-B", *sys.argv, *arguments])
    signal.signal(signal.SIGTERM, lambda *_: os._exit(1))  # process 1 would ignore it
    # Names resolve at once, where there is no name server to ask.
    names = "".join(f"{address} host{index}\n" for index, address in enumerate(ADDRESSES))
    subprocess.run(["mount", "-t", "tmpfs", "none", "/mnt"], check=True)
    Path("/mnt/hosts").write_text("127.0.0.1 localhost\n" + names)
    subprocess.run(["mount", "--bind", "/mnt/hosts", "/etc/hosts"], check=True)
    subprocess.run(["umount", "/mnt"], check=True)
    return True


def start_namespace(name):
    # UCX looks for network devices in /sys.
    script = f"hostname {name} && mount -t sysfs none /sys && ip link set lo up"
    script += " && echo && exec sleep infinity"
    keeper = subprocess.Popen(["unshare", *OWN, "sh", "-c", script], stdout=subprocess.PIPE)
    keeper.stdout.readline()
    return keeper


def inside(keeper):
    return ["nsenter", "--target", str(keeper.pid), *OWN, "--wd=."]


def shell(keeper, script):
    return subprocess.check_output([*inside(keeper), "sh", "-c", script], text=True)


class Hosts:
    """Each host has one device, `wire`. Two share a cable, and more meet at a switch. A `rate`,
    such as "1gbit", limits each direction of each cable."""

    def __init__(self, count, rate=None):
        self.addresses = ADDRESSES[:count]
        self.hosts = [start_namespace(f"host{index}") for index in range(count)]
        self.switches = [start_namespace("switch")] if count > 2 else []
        os.environ["HOST_PIDS"] = " ".join(str(host.pid) for host in self.hosts)
        ends = [(host, "wire") for host in self.hosts]
        if count == 2:
            shell(self.hosts[0], f"ip link add wire type veth peer wire netns {self.hosts[1].pid}")
        for switch in self.switches:
            shell(switch, "ip link add fabric up type bridge")
            for index, host in enumerate(self.hosts):
                cable = f"port{index} master fabric type veth peer wire netns {host.pid}"
                shell(switch, f"ip link add {cable}")
                ends.append((switch, f"port{index}"))
        for host, address in zip(self.hosts, self.addresses, strict=True):
            shell(host, f"ip address add {address}/24 dev wire")
        for keeper, device in ends:
            if rate:
                # A larger burst would let small calls pass unshaped. Large frames spare the cores.
                shell(keeper, f"ip link set {device} mtu 9000")
                shell(keeper, f"tc qdisc add dev {device} root tbf rate {rate} burst 32k limit 8m")
            shell(keeper, f"ip link set {device} up")
        limit = time.monotonic() + 10
        for keeper, device in ends:
            while "state UP" not in shell(keeper, f"ip link show {device}"):
                if time.monotonic() > limit:
                    raise TimeoutError(f"{device} did not come up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for keeper in self.hosts + self.switches:
            keeper.kill()
            keeper.communicate()

    def on_first(self):
        """Goes before a launcher's command."""
        return inside(self.hosts[0])

    def slots(self, ranks_by_host):
        """The list of hosts, as launchers take it."""
        return ",".join(f"{a}:{n}" for a, n in zip(self.addresses, ranks_by_host, strict=True))

    def bytes_on_link(self):
        """What the first host has sent and received."""
        lines = Path(f"/proc/{self.hosts[0].pid}/net/dev").read_text().splitlines()
        fields = next(line for line in lines if "wire:" in line).split(":")[1].split()
        return int(fields[0]) + int(fields[8])
