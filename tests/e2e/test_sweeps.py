import csv
import json
import os
import signal
import time

import pytest
from faults import arm, faulty_job, finish, started, trainers_of, written_status
from harness import PLUGINS, Run, wait_until

JOB = '[system]\nname = "ou"\nreward_noise = 1\n[dsml]\ntau = 60\n[stop]\ngenerations = 40\n'
SWEEP = '[sweep]\nseed = [1, 2]\n"dsml.mu" = [2, 5]\nsystem.dt = [0.01, 0.02]\n'


def table(run):
    with open(run.folder / "sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


def member(run, row):
    return Run(run.job, run.folder / row["folder"])


@pytest.mark.parametrize("ranks", [None, pytest.param(4, marks=pytest.mark.mpi)])
def test_each_member_has_the_bits_of_a_run_alone(new_run, ranks):
    sweep = new_run(JOB + SWEEP)
    said = sweep.train("run.share=always", ranks=ranks).stdout
    rows = table(sweep)
    assert len({row["reward"] for row in rows}) == 8
    for row in rows:
        alone = new_run(JOB)
        alone.train(*(f"{key}={row[key]}" for key in ("seed", "dsml.mu", "system.dt")))
        assert member(sweep, row).bits() == alone.bits()
        assert float(row["reward"]) == alone.summary["reward"]
        assert f"{alone.summary['reward']:.6g}" in said


def test_a_sweep_resumes_as_a_whole_and_may_grow(new_run):
    job = f'[system]\nlibrary = "{PLUGINS}/probe.so"\nsleep = 1e-4\n[dsml]\ntuner = "off"\n'
    job += "[stop]\ngenerations = 12\n[sweep]\nseed = [1, 2, 3, 4]\n"
    whole, stopped = new_run(job), new_run(job)
    whole.train(ranks=3)
    with stopped.start("sweep.seed=[3, 1, 2]", "stop.generations=12") as process:
        wait_until((stopped.folder / "seed=1").exists)
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == 75
    assert [row["stop_reason"] for row in table(stopped)] == ["generations", "signal", ""]
    stopped.train(ranks=2)
    for row in table(whole):
        assert member(stopped, row).bits() == member(whole, row).bits()
    assert json.loads((stopped.folder / "status.json").read_text())["state"] == "finished"


def test_values_stay_text_in_folder_names_and_in_the_table(new_run, tmp_path):
    for name in ("=cmd().so", "a b.so", "a_b.so"):
        (tmp_path / name).symlink_to(PLUGINS / "probe.so")
    names = ["=cmd().so", "a b.so", "a_b.so", f"../{tmp_path.name}/a_b.so"]
    run = new_run(f"[dsml]\n[stop]\ngenerations = 2\n[sweep]\nsystem.library = {names}")
    run.train()
    rows = table(run)
    assert [row["system.library"] for row in rows] == ["'=cmd().so", *names[1:]]
    assert len(list(run.folder.glob("*/checkpoint.h5"))) == 4


def test_a_sweep_and_a_single_run_do_not_share_a_folder(new_run):
    run = new_run(JOB)
    run.train()
    assert "single run" in run.train("sweep.seed=[1, 2]", status=2).stderr
    run.train("sweep.seed=[1, 2]", "--fresh")
    assert "holds a sweep" in run.train(status=2).stderr


OU = '[system]\nname = "ou"\nreward_noise = 1\n'
RASTRIGIN = '[system]\nname = "rastrigin"\ndimension = 4\n[cns]\n'
CHEAP = {
    "auto": (OU + "[dsml]\nmax_tau = 50", 20000),
    "wide": ("parallel = 7\n" + OU + "[dsml]\nmax_tau = 50", 10000),
    "rdsa": (OU + '[dsml]\ntuner = "rdsa"\nmax_tau = 50', 10000),
    "replicator": (OU + '[dsml]\nselection = "replicator"\nlineage_rows = 9', 10000),
    "restarts": ("parallel = 24\n" + RASTRIGIN + "max_samples = 48", 10000),
    "integers": (RASTRIGIN + 'kind = "integer"\nsigma = 1000\nmax_samples = 16', 20000),
    "modelled": (RASTRIGIN + "costly = true\nmax_samples = 60", 3000),
    "surrogate": (RASTRIGIN + "surrogate = true\nmax_samples = 16", 3000),
    "noise": (OU + '[cns]\nfield = "z"\nsteps = 3\nmax_samples = 8\nlower = 0\nupper = 1', 9000),
    "inference": ('[system]\nname = "wiener"\n[inference]\ndata = "data.csv"\nmean = 1', 4000),
}


def cheap_sweep(job, generations):
    return f"{job}\n[stop]\ngenerations = {generations}\n[sweep]\nseed = [1, 2, 3]\n"


def members_bits(run):
    return [member(run, row).bits() for row in table(run)]


def check_it_goes_on_as_if_alone(run, alone, *keys):
    generations = max(int(row["generations"]) for row in table(run)) + 9
    for each, ranks in ((run, 2), (alone, None)):
        each.train(f"stop.generations={generations}", *keys, ranks=ranks)
    assert members_bits(run) == members_bits(alone)


@pytest.mark.parametrize("kind", CHEAP)
def test_cheap_members_run_on_the_workers_with_the_same_bits(new_run, tmp_path, kind):
    rows = (f"{t},{t * 7 % 5}\n" for t in range(1, 4001))
    (tmp_path / "data.csv").write_text("time,x\n" + "".join(rows))
    lent, alone = (new_run(cheap_sweep(*CHEAP[kind])) for _ in range(2))
    lent.train("checkpoint.every=0.05s", "history.rows=500", ranks=2)
    alone.train("history.rows=500")
    assert members_bits(lent) == members_bits(alone)
    assert lent.summary["ranks"]["busy_each"][1] > 0.1
    assert lent.summary["warnings"] == alone.summary["warnings"]


@pytest.mark.mpi
@pytest.mark.threads
def test_a_stop_brings_the_workers_members_home(new_run):
    for pause in (0.4, 4, 40):  # a slow machine needs longer for a hundred generations
        run = new_run(cheap_sweep(OU + '[dsml]\ntuner = "off"', 10**9))
        with started(run, "history.rows=500", ranks=3) as process:
            wait_until((run.folder / "seed=3/checkpoint.h5").exists)
            time.sleep(pause)
            (run.folder / "STOP").touch()
            finish(process, 75)
        if (least := min(int(row["generations"]) for row in table(run))) > 100:
            break
    assert least > 100
    check_it_goes_on_as_if_alone(run, new_run(run.job), "history.rows=500")


def faulty_sweep(generations, **options):
    job = faulty_job(generations, **options).replace('share = "always"', 'hang_limit = "1s"')
    return job + "[history]\nrows = 100\n[sweep]\nseed = [1, 2]"


@pytest.mark.parametrize(
    ("fault", "words"), [("error", "dsml replay"), ("crash", "after generation")]
)
def test_a_fault_in_a_lent_member_is_reported(new_run, fault, words):
    run = new_run(faulty_sweep(10**8, fault=fault, above=3000, rank=-1 if fault == "error" else 1))
    arm(run)
    assert words in run.train(ranks=2, status=1).stderr


def test_a_member_lent_to_a_frozen_worker_goes_on_without_it(new_run):
    run = new_run(faulty_sweep(10**9))
    with started(run, "stop.wall_time=120s", ranks=2) as process:
        wait_until(lambda: (run.folder / "seed=2/checkpoint.h5").exists())
        time.sleep(0.1)
        (worker,) = set(trainers_of(run)) - {written_status(run.folder)["pid"]}
        os.kill(worker, signal.SIGSTOP)
        assert any("has gone silent" in line for line in process.stderr)
        (run.folder / "STOP").touch()
        finish(process, 75)
    check_it_goes_on_as_if_alone(run, new_run(run.job))
