import csv
import json
import signal

import pytest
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
