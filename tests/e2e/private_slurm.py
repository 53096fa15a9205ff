"""A real SLURM of one node, on loopback, that lives in a temporary folder and needs no root."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import BUILD, ENVIRONMENT, execute, wait_until

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
TmpFS={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=3
NodeName={host} NodeAddr=127.0.0.1 CPUs=64 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


class Slurm:
    def __init__(self, home):
        self.home = home
        # Whatever the variables of a real cluster say, commands go to this one alone.
        outside = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SRUN")
        self.environment = {k: v for k, v in ENVIRONMENT.items() if not k.startswith(outside)} | {
            "SLURM_CONF": str(home / "slurm.conf"),
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}:/usr/sbin",
        }

    def run(self, *command, **options):
        return execute(*command, env=self.environment, **options).stdout.strip()

    def submit(self, *arguments, cwd):
        return self.run("sbatch", "--parsable", *arguments, cwd=cwd)

    def ask(self, job, field):
        return self.run("squeue", "-h", "--states=all", f"--jobs={job}", f"--Format={field}")

    def await_end(self, job):
        """Skips the two minutes for which a requeued job is held. Returns the final state."""

        def has_ended():
            time.sleep(0.2)  # each question starts a program
            state = self.ask(job, "State")
            if state == "PENDING" and self.ask(job, "Reason") == "BeginTime":
                # Any sooner, and the node takes the new credential for the one it has revoked.
                time.sleep(2)
                self.run("scontrol", "update", f"JobId={job}", "StartTime=now", status=None)
            return state not in ("PENDING", "RUNNING", "COMPLETING", "REQUEUED")

        wait_until(has_ended)
        return self.ask(job, "State")

    def cancel_all(self):
        self.run("scancel", "--partition=main")
        wait_until(lambda: not self.run("squeue", "--noheader"))

    @contextmanager
    def daemon(self, *command):
        with open(self.home / f"{command[0]}.log", "w") as log:
            process = subprocess.Popen(
                command, env=self.environment, cwd=self.home, stdout=log, stderr=log
            )
        try:
            yield
        finally:
            process.terminate()
            process.wait()


@contextmanager
def private_slurm():
    with ExitStack() as stack:
        # A short path, since sockets lie within it.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        (home / "state").mkdir()
        (home / "spool").mkdir()
        controller_port, node_port = free_ports()
        (home / "slurm.conf").write_text(
            SETTINGS.format(
                host=socket.gethostname().split(".")[0],
                user=getpass.getuser(),
                home=home,
                controller_port=controller_port,
                node_port=node_port,
            )
        )
        home.chmod(0o711)  # munged insists that anyone can reach its socket
        slurm = Slurm(home)
        slurm.run("mungekey", "--create", f"--keyfile={home}/munge.key")
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(slurm.daemon("munged", "-F", f"--socket={home}/munge.sock", *files))
        wait_until((home / "munge.sock").exists)
        stack.enter_context(slurm.daemon("slurmctld", "-D"))
        stack.enter_context(slurm.daemon("slurmd", "-D"))
        wait_until(lambda: slurm.run("sinfo", "-h", "-o", "%T", status=None) == "idle")
        stack.callback(slurm.cancel_all)
        yield slurm
