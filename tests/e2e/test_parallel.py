"""The job's `parallel`: the bits depend on it, and never on the ranks."""

import pytest
from costly import costly_job

ROSENBROCK = '[system]\nname = "rosenbrock"\n[cns]\n[stop]\ngenerations = 3\n'
OU = '[system]\nname = "ou"\n[stop]\ngenerations = 60\n[dsml]\n'


@pytest.mark.parametrize(
    ("keys", "samples"),
    [
        ([], 10),
        (["parallel=63"], 63),
        (["parallel=4"], 12),
        (["parallel=63", "cns.rollouts=3"], 21),
        (["parallel=63", "cns.samples=5"], 5),
    ],
)
def test_cns_fills_whole_waves(new_run, keys, samples):
    run = new_run(ROSENBROCK)
    run.train(*keys)
    assert set(run["history/samples"]) == {samples}


def test_the_width_of_the_first_start_stays(new_run):
    run, stated = new_run('parallel = "ranks"\n' + ROSENBROCK), new_run(ROSENBROCK)
    run.train(ranks=4)
    run.train("stop.generations=6", ranks=2)
    stated.train("stop.generations=6", "parallel=3")
    assert run.bits() == stated.bits()
    assert "parallel is 4, and was 3" in stated.train("parallel=4", status=2).stderr


@pytest.mark.parametrize("value", ["0", "2.5", '"all"', "true", "1000000"])
def test_a_bad_width_is_refused(new_run, value):
    said = new_run(f"parallel = {value}\n{ROSENBROCK}").train(status=2).stderr
    assert "job0.toml:1: parallel must be a whole number" in said


def test_a_wide_job_resumes_across_restarts(new_run):
    job = 'parallel = 32\n[system]\nname = "rastrigin"\ndimension = 3\n[cns]\n'
    whole, broken = new_run(job), new_run(job)
    whole.train("stop.generations=600")
    assert whole["history/restarts"][-1] > 3
    for generations in range(150, 601, 50):
        broken.train(f"stop.generations={generations}")
    assert broken.bits() == whole.bits()


@pytest.mark.parametrize("keys", ["", "mutants = 5", 'tuner = "off"', 'selection = "replicator"'])
def test_dsml_gives_the_same_bits_on_any_ranks_and_after_resuming(new_run, keys):
    whole, broken = (new_run(f"parallel = 31\n{OU}{keys}") for _ in range(2))
    whole.train()
    for generations in (7, 20, 33):
        broken.train(f"stop.generations={generations}")
    broken.train("run.share=always", ranks=3)
    assert broken.bits() == whole.bits()


def test_a_job_that_leaves_ranks_idle_is_told_what_to_add(new_run, tmp_path):
    job = costly_job(tmp_path, "plug-in", 0.1, "[cns]\nsamples = 2\n[stop]\ngenerations = 16")
    said = new_run(job).train(ranks=8).stderr
    assert said.count("\n  parallel = 7\n") == 1
    assert "remove cns.samples" in said
    assert "idle" not in new_run(job).train("parallel=2", ranks=8).stderr
    assert "idle" not in new_run(job).train("cns.samples=8", ranks=8).stderr
