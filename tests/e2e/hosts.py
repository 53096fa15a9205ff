"""Hosts node1, node2, ... made of namespaces, which talk over TCP and have no route elsewhere.

Each has its own name, network, /tmp and /dev/shm. They see the build, the source and one common
folder. A user namespace around them all stands in for root.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from harness import BUILD, ENVIRONMENT, MPIRUN, ROOT, execute

NOT_TESTED = "NOT TESTED: several hosts, for want of the right to make namespaces"
PATH = f"{ENVIRONMENT['PATH']}:/usr/sbin:/sbin"
LIBRARY_SETTINGS = ("OPENBLAS_", "MKL_", "NPY_", "BLIS_", "ATEN_", "OMP_")
OWN = ["--net", "--uts", "--ipc", "--mount"]
# Open descriptors keep hold of the folders that the new /tmp may hide.
SETUP = """
hostname "$1" && ip link set lo up && mount --bind "$2/hosts" /etc/hosts || exit
shift
for folder; do exec {held}<"$folder" && kept+=("$held"); done
mount -t tmpfs tmpfs /tmp && mount -t tmpfs tmpfs /dev/shm || exit
for held in "${kept[@]}"; do
  mkdir -p "$1" && mount --no-canonicalize --rbind "/proc/self/fd/$held" "$1" || exit
  shift
done
echo ready && read -r
"""


class Hosts:
    def __init__(self, home):
        self.home, self.holders = home, {}
        options = {"plm_rsh_agent": home / "rsh", "btl": "self,vader,tcp", "mpi_yield_when_idle": 1}
        options |= {"btl_tcp_if_include": "eth0", "oob_tcp_if_include": "eth0"}
        self.environment = ENVIRONMENT | {f"OMPI_MCA_{k}": str(v) for k, v in options.items()}
        self.environment |= {"PRTE_MCA_plm_ssh_agent": str(home / "rsh"), "TMPDIR": "/tmp"}

    def entering(self, host, *spaces):
        target = f"--target={self.holders[host].pid}"
        return ["nsenter", target, "--user", "--preserve-credentials", *(spaces or OWN)]

    def on(self, host, *command):
        return execute(*self.entering(host), *command, env=ENVIRONMENT | {"PATH": PATH})

    def put(self, host, path, contents):
        """Writes a file as that host sees it."""
        seen = Path(f"/proc/{self.holders[host].pid}/root") / Path(path).relative_to("/")
        seen.parent.mkdir(parents=True, exist_ok=True)
        seen.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        seen.chmod(0o755)

    def mpirun(self, *words, slots="node1:1,node2:2,node3:2"):
        """The command that launches from node1."""
        within = ["env", f"--chdir={self.home}", *MPIRUN, "-x", "PATH", "--host", slots]
        for name in ENVIRONMENT:
            within += ["-x", name] if name.startswith(LIBRARY_SETTINGS) else []
        within += ["--map-by", "slot"]  # Open MPI 5 would oversubscribe the first host
        return [str(word) for word in (*self.entering("node1"), *within, *words)]

    def cut(self, host):
        self.on("switch", "ip", "link", "set", host, "nomaster")

    def mend(self, host):
        self.on("switch", "ip", "link", "set", host, "master", "bridge0")

    def processes(self, host):
        holder, found = self.holders[host].pid, []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if int(process.name) != holder and (process / "ns/uts").samefile(
                    f"/proc/{holder}/ns/uts"
                ):
                    found.append(int(process.name))
        return found

    def signal(self, host, number, program=""):
        for pid in self.processes(host):
            with suppress(ProcessLookupError, FileNotFoundError):
                if Path(f"/proc/{pid}/comm").read_text().startswith(program):
                    os.kill(pid, number)

    @contextmanager
    def holding(self, host, *unshare):
        """The namespaces last while the holder's input is open."""
        folders = [self.home, ROOT, BUILD, Path(sys.prefix)]
        command = [*unshare, *OWN, "bash", "-c", SETUP, "holder", host, *folders]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, env={"PATH": PATH}, text=True, **pipes) as holder:
            if not holder.stdout.readline():
                cause = holder.stderr.read()
                assert "not permitted" in cause or "denied" in cause or "space left" in cause, cause
                pytest.skip(f"{NOT_TESTED} ({cause.strip()})")
            self.holders[host] = holder
            try:
                yield
            finally:
                self.signal(host, signal.SIGKILL)


@contextmanager
def private_hosts(home, count=3):
    addresses = {f"node{i}": f"10.77.0.{i}" for i in range(1, count + 1)}
    lines = [f"{address} {host}\n" for host, address in addresses.items()]
    (home / "hosts").write_text("".join(["127.0.0.1 localhost\n", *lines]))
    hosts = Hosts(home)
    with ExitStack() as stack:
        stack.enter_context(hosts.holding("switch", "unshare", "--map-root-user"))
        hosts.on("switch", *"ip link add name bridge0 up type bridge".split())
        for host, address in addresses.items():
            stack.enter_context(hosts.holding(host, *hosts.entering("switch", "--net"), "unshare"))
            cable = f"name {host} up master bridge0 type veth peer name eth0"
            hosts.on(
                "switch", "ip", "link", "add", *cable.split(), "netns", hosts.holders[host].pid
            )
            hosts.on(host, "sh", "-c", f"ip address add {address}/24 dev eth0; ip link set eth0 up")
        # Like ssh, it leaves a bare environment, in which a shell reads the words.
        ways = "".join(f"{host}) target={hosts.holders[host].pid} ;;\n" for host in addresses)
        survey = " ".join(f"{k}={v}" for k, v in ENVIRONMENT.items() if k.startswith("HWLOC_"))
        (home / "rsh").write_text(
            f"#!/bin/sh\ncase $1 in\n{ways}*) exit 255 ;;\nesac\nshift\n"
            f"exec nsenter --target=$target {' '.join(OWN)} "
            f'env -i --chdir=/tmp HOME=/tmp PATH=/usr/bin:/bin {survey} sh -c "$*"\n'
        )
        (home / "rsh").chmod(0o755)
        yield hosts
