"""A real SLURM of two nodes, on loopback, that lives in a temporary folder and needs no root.

Each node has four GPUs that are only names.
"""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from faults import arm
from harness import BUILD, ENVIRONMENT, ROOT, execute, wait_until

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
TmpFS={home}/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=3
MpiDefault={mpi}
GresTypes=gpu
{nodes}
PartitionName=main Nodes=ALL Default=YES State=UP
"""
NODE = "NodeName={} NodeHostname={} NodeAddr=127.0.0.1 Port={} CPUs=32 RealMemory=16000 Gres=gpu:4"
HOST = socket.gethostname().split(".")[0]
# mpirun must find itself among the nodes. The other name is short for 127.0.0.1, so that Open MPI
# asks no name server.
NODES = (HOST, "127.1")
BETWEEN_NODES = {
    # The nodes would give their shared memory the same names.
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    # Open MPI believes in the nodes' 64 CPUs.
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Slurm:
    def __init__(self, home):
        self.home = home
        # Whatever the variables of a real cluster say, commands go to this one alone.
        outside = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SRUN")
        self.environment = {k: v for k, v in ENVIRONMENT.items() if not k.startswith(outside)} | {
            "SLURM_CONF": str(home / "slurm.conf"),
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}:/usr/sbin",
            **BETWEEN_NODES,
        }

    def run(self, *command, **options):
        return execute(*command, env=self.environment, **options).stdout.strip()

    def submit(self, *arguments, cwd):
        return self.run("sbatch", "--parsable", *arguments, cwd=cwd)

    def ask(self, job, field):
        return self.run("squeue", "-h", "--states=all", f"--jobs={job}", f"--Format={field}")

    def hasten(self, job):
        """Skips the two minutes for which a requeued job is held."""
        if self.ask(job, "Reason") == "BeginTime":
            # Any sooner, and the node takes the new credential for the one it has revoked.
            time.sleep(2)
            self.run("scontrol", "update", f"JobId={job}", "StartTime=now", status=None)

    def await_state(self, job, is_awaited):
        def is_there():
            time.sleep(0.2)  # each question starts a program
            state = self.ask(job, "State")
            if state == "PENDING":
                self.hasten(job)
            return is_awaited(state)

        wait_until(is_there)
        return self.ask(job, "State")

    def await_start(self, job):
        self.await_state(job, lambda state: state == "RUNNING")

    def await_end(self, job):
        """Returns the final state."""
        passing = ("PENDING", "RUNNING", "SIGNALING", "COMPLETING", "REQUEUED")
        return self.await_state(job, lambda state: state not in passing)

    def cancel_all(self):
        self.run("scancel", "--partition=main")
        wait_until(lambda: not self.run("squeue", "--noheader"))

    @contextmanager
    def daemon(self, *command):
        with open(self.home / f"{command[0]}.log", "a") as log:
            process = subprocess.Popen(
                command, env=self.environment, cwd=self.home, stdout=log, stderr=log
            )
        try:
            yield
        finally:
            process.terminate()
            process.wait()


@contextmanager
def private_slurm(mpi="none"):
    with ExitStack() as stack:
        # A short path, since sockets lie within it.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        for folder in ("state", *NODES):
            (home / folder).mkdir()
        controller_port, *ports = free_ports(1 + len(NODES))
        (home / "slurm.conf").write_text(
            SETTINGS.format(
                host=HOST,
                user=getpass.getuser(),
                home=home,
                controller_port=controller_port,
                mpi=mpi,
                nodes="\n".join(map(NODE.format, NODES, NODES, ports)),
            )
        )
        for number in range(4):
            (home / f"gpu{number}").symlink_to("/dev/null")
        (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-3]\n")
        home.chmod(0o711)  # munged insists that anyone can reach its socket
        slurm = Slurm(home)
        slurm.run("mungekey", "--create", f"--keyfile={home}/munge.key")
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(slurm.daemon("munged", "-F", f"--socket={home}/munge.sock", *files))
        wait_until((home / "munge.sock").exists)
        stack.enter_context(slurm.daemon("slurmctld", "-D"))
        for node in NODES:
            stack.enter_context(slurm.daemon("slurmd", "-D", "-N", node))
        wait_until(lambda: slurm.run("sinfo", "-h", "-o", "%T", status=None) == "idle")
        stack.callback(slurm.cancel_all)
        yield slurm


def submit(slurm, run, *arguments, script="train.sbatch", options=(), size=("--ntasks=2",)):
    arm(run)
    command = [ROOT / "slurm" / script, run.job, "--output", run.folder, *arguments]
    return slurm.submit(*size, *options, *command, cwd=run.job.parent)


def log_of(run):
    return "".join(path.read_text() for path in run.job.parent.glob("dsml-*.out"))


def await_requeue(slurm, job, count=1):
    wait_until(lambda: slurm.ask(job, "RestartCnt") == str(count))
