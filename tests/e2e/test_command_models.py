"""command = [...]: any program as an objective."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from harness import ENVIRONMENT, MPIRUN, ROOT, execute
from private_slurm import private_slurm

POINT = "dimension = 2\n[cns]\nsamples = 4\n[stop]\ngenerations = 2\n"


def test_the_example_finds_the_best_angle_with_the_same_bits_on_three_ranks(new_run):
    alone, shared = new_run(ROOT / "jobs/command.toml"), new_run(ROOT / "jobs/command.toml")
    alone.train()
    shared.train("run.share=always", ranks=3)
    assert shared.bits() == alone.bits()
    assert alone["state/x"] == pytest.approx([39.08], abs=0.1)


def test_values_arrive_whole_and_no_shell_reads_them(script_run, tmp_path):
    odd = ["a b", "$(touch ran); `touch ran` * > ran '\""]
    rest = f"""
    template = "deck.json.template"
    stdin = "deck.json"
    files = ["table.dat"]
    score_file = "result"
    [parameters]
    rate = {{ kind = "log", lower = 1e-9, upper = 1e-3 }}
    depth = {{ kind = "integer", lower = 1, upper = 9 }}
    odd = {{ choices = {json.dumps(odd)} }}
    [cns]
    samples = 8
    [stop]
    generations = 1
    """
    (tmp_path / "deck.json.template").write_text('\ufeff{"in":{"rate":{rate},"depth":{depth}}}\r\n')
    (tmp_path / "table.dat").write_text("7")
    (tmp_path / "seen").mkdir()
    script = '{ printf "%s\\n" "$1" "$2" "$PWD" "$(ls)"; cat; } > "$3/seen/$$"; cp table.dat result'
    run = script_run(script, ["{odd}", "--rate={rate}", "{job_folder}"], rest)
    run.train()
    seen = [path.read_bytes().decode().split("\n")[:-1] for path in (tmp_path / "seen").iterdir()]
    assert {lines[0] for lines in seen} == set(odd)
    assert len({lines[2] for lines in seen}) == len(seen) >= 8
    for _, rate, folder, *files, deck in seen:
        values = json.loads(deck)["in"]
        assert float(rate.removeprefix("--rate=")) == values["rate"]
        assert type(values["depth"]) is int
        assert files == ["deck.json", "stderr.txt", "stdout.txt", "table.dat"]
        assert not os.path.exists(folder)
    assert run.summary["loss"] == 7 and (tmp_path / "table.dat").exists()


def test_a_seed_makes_it_noisy_and_repeats(script_run):
    runs = [script_run("echo $1", ["{seed}", "{x}"]) for _ in range(2)]
    runs[0].train("summary.samples=8")
    runs[1].train("summary.samples=8", "run.share=always", ranks=2)
    assert runs[0].bits() == runs[1].bits()
    assert runs[0].summary["standard_error"] == runs[1].summary["standard_error"] > 1e7


@pytest.mark.parametrize(
    "failure, cause, tries",
    [
        ("exit 3", "exited with status 3", 3),
        ("echo 1; kill -KILL $$", "died of signal 9", 3),
        ("echo 1,5; exit", 'its last line, "1,5", is not one number', 3),
        ("echo NaN; exit", "gave the score nan", 1),
    ],
)
def test_a_failure_is_tried_again_counted_and_kept(script_run, tmp_path, failure, cause, tries):
    script = f"""case $1 in -*) echo $1 >> {tmp_path}/tries; echo oops >&2; echo 1 > core.dat
    {failure};; esac; echo $1"""
    run = script_run(script, rest="retries = 2\nsense = 'reward'\n" + POINT)
    # Another file system, so that keeping a folder takes more than a rename.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        done = run.train("cns.samples=6", env=ENVIRONMENT | {"TMPDIR": scratch})
        assert not os.listdir(scratch)
    kept = sorted((run.folder / "failed").iterdir())
    assert run.summary["non_finite"] == len(kept) > 0
    assert len((tmp_path / "tries").read_text().split()) == tries * len(kept)
    assert done.stderr.count(cause) == 1
    for folder in kept:
        assert (folder / "stderr.txt").read_text() == "oops\n" and (folder / "core.dat").exists()
        assert (folder / "failure.txt").read_text().count(cause) == tries


def test_a_try_that_succeeds_hides_the_one_before(script_run, tmp_path):
    steady = script_run("echo $1")
    steady.train()
    flaky = script_run(f"rmdir {tmp_path}/flag && echo $1 && exit; mkdir {tmp_path}/flag; exit 1")
    flaky.train()
    assert flaky.bits() == steady.bits() and not (flaky.folder / "failed").exists()


def test_a_program_that_never_ends_ends_the_run(script_run):
    run = script_run("trap '' TERM; sleep 1000", rest='time_limit = "50ms"\nretries = 0\n' + POINT)
    errors = run.train("stop.non_finite=1", status=1).stderr
    assert (
        "was killed at its time limit of 50ms" in errors and "no candidate had a finite" in errors
    )


@pytest.fixture
def mpi_run(new_run, tmp_path):
    """A job whose program uses MPI, and prints its own rank count."""
    (tmp_path / "ranks.c").write_text(
        """#include <mpi.h>
        #include <stdio.h>
        int main(void) {
          int one = 1, size;
          MPI_Init(NULL, NULL);
          MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
          printf("size %d\\n", size);
          return MPI_Finalize();
        }"""
    )
    compiler = MPIRUN[0].replace("mpirun", "mpicc").replace("mpiexec", "mpicc")
    execute(compiler, tmp_path / "ranks.c", "-o", tmp_path / "ranks")

    def make(ranks):
        words = json.dumps([*([*MPIRUN, "-n", ranks] if ranks > 1 else []), "./ranks", "{x}"])
        rest = "dimension = 1\n[cns]\nsamples = 2\n[stop]\ngenerations = 1\n[run]\nshare = 'always'"
        return new_run(f'[system]\ncommand = {words}\nscore_label = "size"\nretries = 0\n{rest}')

    return make


@pytest.mark.parametrize("size", [1, 2])
def test_a_program_may_use_mpi_itself(mpi_run, size):
    run = mpi_run(size)
    run.train(ranks=2)
    assert run.summary["loss"] == size and run.summary["non_finite"] == 0


@pytest.mark.xdist_group("slurm")
def test_a_program_may_use_mpi_under_srun(mpi_run):
    with private_slurm() as slurm:
        for size in (1, 2):
            run = mpi_run(size)
            slurm.run("srun", "-K", "--mpi=pmix", "-n", 2, *run.command())
            assert run.summary["loss"] == size and run.summary["non_finite"] == 0
            assert run.summary["ranks"]["count"] == 2


@pytest.mark.parametrize(
    "system, status, message",
    [
        ('command = "sim {x}"', 2, "no shell splits it"),
        ('command = ["./plain.txt", "{x}"]', 2, ":2: system.command cannot be run: ./plain.txt: P"),
        ("command = []", 2, "must name a program"),
        ('command = ["echo", "1"]', 2, "never passes the point on"),
        ('command = ["echo", "{X}"]', 2, "{X} is no parameter; did you mean {x}?"),
        ('command = ["echo", "{x[2]}"]', 2, "{x} has the parts {x[0]} to {x[1]}"),
        ('command = ["cat"]\ntemplate = "plain.txt"', 2, "plain.txt:2: {sed} is no parameter"),
        ('command = ["cat"]\ntemplat = "plain.txt"', 2, "did you mean system.template?"),
        ('command = ["cat", "{x}"]\nfiles = "lost"', 2, ":3: system.files cannot be read"),
        ('command = ["cat", "{x}"]\nstdin = "plain.txt"', 2, ":3: system.stdin must be"),
        ('command = ["./crlf", "{x}"]', 1, "Unix line endings"),
        ('command = ["touch", "plain.txt", "--", "{x}"]', 1, "which all evaluations share"),
    ],
)
def test_a_fault_is_named(new_run, tmp_path, system, status, message):
    Path(tmp_path, "plain.txt").write_text("{x}\n{sed}\n")
    os.utime(tmp_path / "plain.txt", (0, 0))
    Path(tmp_path, "crlf").write_bytes(b"#!/bin/sh\r\necho 1\r\n")
    Path(tmp_path, "crlf").chmod(0o755)
    assert message in new_run(f"[system]\n{system}\n{POINT}").train(status=status).stderr
