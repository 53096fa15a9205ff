"""[resources]: each evaluation has its own cores and GPUs."""

import json
import os
import sys

import pytest
from harness import ENVIRONMENT, MPIRUN, execute
from private_slurm import HOST, private_slurm

CPUS = len(os.sched_getaffinity(0))
REST = "dimension = 1\n[cns]\nsamples = 8\n[stop]\ngenerations = 1\n[resources]\n"
MODEL = """
import json, os, time
def loss(x):
    time.sleep(0.05)
    seen = [os.getpid(), sorted(os.sched_getaffinity(0)), os.environ.get("CUDA_VISIBLE_DEVICES")]
    print(json.dumps([*seen, os.environ["OMP_NUM_THREADS"]]), file=open("seen", "a"))
    return x[0]
"""
PROGRAM = r"""
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int size, rank;
  cpu_set_t own, all;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sched_getaffinity(0, sizeof own, &own);
  MPI_Reduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, 0, MPI_COMM_WORLD);
  FILE *log = rank ? NULL : fopen(argv[1], "a");
  if (log) {
    fprintf(log, "%d ranks on", size);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
      if (CPU_ISSET(cpu, &all))
        fprintf(log, " %d", cpu);
    fprintf(log, "\n");
    puts("1");
  }
  return MPI_Finalize();
}
"""


@pytest.fixture
def observed(new_run, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    system = f'[system]\npython = "model.py"\ninterpreter = "{sys.executable}"\n'
    return lambda keys: new_run(system + REST + keys)


def seen_by_process(run):
    lines = (run.job.parent / "seen").read_text().splitlines()
    (run.job.parent / "seen").unlink()
    return {pid: rest for pid, *rest in map(json.loads, lines)}.values()


def check_own_cores(seen, each):
    cpus = [cpu for mask, _, _ in seen for cpu in mask]
    assert len(cpus) == len(set(cpus))
    assert all(len(mask) >= each and threads == str(each) for mask, _, threads in seen)


@pytest.mark.mpi
@pytest.mark.parametrize("cores", [1, CPUS])
@pytest.mark.parametrize("binding", ["none", "core"])
def test_no_two_evaluations_share_a_core(observed, cores, binding):
    run = observed(f"cores = {cores}")
    ranks = 2 if binding == "core" else 3
    said = execute(*MPIRUN, "--bind-to", binding, "-n", ranks, *run.command()).stderr
    seen = seen_by_process(run)
    check_own_cores(seen, cores)
    assert len(seen) == min(ranks, CPUS // cores)
    assert run.summary["ranks"].get("resting", 0) == ranks - len(seen)
    assert ("ranks rest" in said) == (ranks > len(seen))


@pytest.mark.parametrize("options", [[], ["--bind-to", "hwthread"]])
def test_a_lone_rank_has_every_core_unless_it_was_bound_on_purpose(observed, options):
    run = observed("")
    unbound = {name: value for name, value in ENVIRONMENT.items() if "binding_policy" not in name}
    execute(*MPIRUN, *options, "-n", 1, *run.command(), env=unbound | {"OMP_NUM_THREADS": "2"})
    [(cpus, _, threads)] = seen_by_process(run)
    assert (len(cpus), threads) == (1 if options else CPUS, "2")


def test_each_evaluation_sees_its_own_gpus_and_the_width_follows(observed):
    run = observed("gpus = 2")
    visible = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": "5,1,GPU-ab,GPU-cd,0,2,7"}
    run.train("parallel=ranks", ranks=5, env=visible)
    assert sorted(gpus for _, gpus, _ in seen_by_process(run)) == ["0,2", "5,1", "GPU-ab,GPU-cd"]
    assert "parallel is 4, and was 2" in run.train("parallel=4", env=visible, status=2).stderr


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("cores = 1000", ":10: resources.cores makes an evaluation take 1000 cores"),
        ("gpus = 2", ":10: resources.gpus is more than the 1 that rank 0"),
        ("core = 1", "did you mean resources.cores"),
        ("cores = 0", ":10: resources.cores must be"),
        ('[sweep]\n"resources.cores" = [1]', "cannot vary"),
    ],
)
def test_what_cannot_be_given_is_refused(observed, ranks, keys, words):
    visible = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": "0,-1,1"}
    assert words in observed(keys).train(ranks=ranks, env=visible, status=2).stderr


@pytest.fixture
def mpi_run(new_run, tmp_path):
    (tmp_path / "program.c").write_text(PROGRAM)
    execute("mpicc", tmp_path / "program.c", "-o", tmp_path / "program")
    words = json.dumps(["mpirun", "./program", "{job_folder}/seen", "{x}"])
    rest = REST.replace("samples = 8", "samples = 2")
    return lambda ranks: new_run(f"[system]\ncommand = {words}\n{rest}ranks = {ranks}")


def check_mpi_program(run, ranks):
    seen = run.job.parent / "seen"
    lines = {tuple(line.split()) for line in seen.read_text().splitlines()}
    seen.unlink()
    assert {line[0] for line in lines} == {str(ranks)}
    cpus = [cpu for line in lines for cpu in line[3:]]
    assert len(cpus) == len(set(cpus)) >= min(2 * ranks, CPUS)


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_mpi_program_starts_its_ranks_on_the_evaluations_cores(mpi_run, ranks):
    run = mpi_run(ranks)
    run.train(ranks=2)
    check_mpi_program(run, ranks)


@pytest.mark.xdist_group("slurm")
def test_under_slurm(observed, mpi_run):
    with private_slurm() as slurm:
        srun = ["srun", "-K", "--mpi=pmix", f"--nodelist={HOST}", "--nodes=1", "--ntasks=2"]
        for gpus in ("--gres=gpu:2", "--gpus-per-task=1"):
            run = observed("cores = 1\ngpus = 1")
            slurm.run(*srun, gpus, *run.command())
            seen = seen_by_process(run)
            check_own_cores(seen, 1)
            assert sorted(gpus for _, gpus, _ in seen) == ["0", "1"]
        run = mpi_run(2)
        slurm.run(*srun, *run.command())
        check_mpi_program(run, 2)
