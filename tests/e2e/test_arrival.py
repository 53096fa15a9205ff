"""cns.order = "arrival": no barrier, and a journal that replays."""

import random
import shutil
import signal
import time

import pytest
from costly import KINDS, await_more_calls, calls, costly_job, exported, take_calls
from faults import finish, kill_every_rank, started

ARRIVAL = '[cns]\norder = "arrival"\n'
PRELUDE = """
import random, time
def spend(*point):
    time.sleep(0.0005 * random.lognormvariate(0, 1))
    print(*point, file=open("calls", "a"))
"""


@pytest.fixture
def uneven(new_run, tmp_path):
    def make(model, rest, parallel=7):
        (tmp_path / "model.py").write_text(PRELUDE + model)
        return new_run(f'parallel = {parallel}\n[system]\npython = "model.py"\n{rest}')

    return make


def replayed(new_run, run, *arguments, **options):
    again = new_run(run.job)
    shutil.copytree(run.folder / "journal", again.folder / "journal")
    again.train(*arguments, **options)
    return again


def check_replay(new_run, run, *arguments):
    take_calls(run)
    again = replayed(new_run, run, *arguments)
    assert again.bits() == run.bits()
    assert again.summary["loss"] == run.summary["loss"]
    assert not calls(run)
    return again


MIXED = """
def loss(rate, layers, solver):
    spend(rate, layers, solver)
    if layers == 5:
        return float("nan")
    return (rate - 2) ** 2 + (layers - 3) ** 2 + (solver != "b")
def feasible(rate, layers, solver):
    return layers != 7
"""
SPACE = """
[parameters]
rate = { lower = 0, upper = 1 }
layers = { kind = "integer", lower = 1, upper = 9 }
solver = { choices = ["a", "b", "c"] }
"""


@pytest.mark.mpi
@pytest.mark.threads
def test_bounds_integers_choices_and_failures(new_run, uneven):
    run = uneven(MIXED, f"{SPACE}{ARRIVAL}[stop]\ntarget = 1.00001\ncost = 5000")
    run.train(ranks=4)
    assert run.summary["stop_reason"] == "target"
    assert run.summary["parameters"] == {"rate": pytest.approx(1, 1e-4), "layers": 3, "solver": "b"}
    table = exported(run)
    assert table.rate.between(0, 1).all()
    assert 7 not in set(table.layers)
    assert run.summary["non_finite"] >= (table.layers == 5).sum()
    assert table.loss.min() == run.summary["loss"]
    assert exported(check_replay(new_run, run)).equals(table)


@pytest.mark.parametrize("noise", ["rng.normal()", "random.gauss(0, 1)"])
def test_under_noise_the_answer_is_the_centre(new_run, uneven, noise):
    model = f"def loss(x, rng):\n    spend()\n    return x @ x + 0.3 * {noise}\n"
    run = uneven(model, f"dimension = 3\n{ARRIVAL}mean = 3\n[stop]\ncost = 1500\ntarget = -5")
    run.train(ranks=4)
    assert run["cns/answer/noisy"]
    assert run["progress/target/checked_at"] > 0
    assert run["state/x"] @ run["state/x"] < 0.3
    assert abs(run.summary["loss"]) < 0.5  # and not the luckiest score, which is about -0.9
    check_replay(new_run, run)


def test_restarts_go_on_to_a_better_basin(new_run, uneven):
    model = "def loss(x):\n    return min((x[0] - 1) ** 2 + 1, 3000 * (x[0] + 1.5) ** 2)\n"
    rest = "dimension = 1\n" + ARRIVAL + "mean = 1\nsigma = 1\n[stop]\ntarget = 1e-6\ncost = 2e5"
    run = uneven(model, rest)
    run.train(ranks=3)
    assert run.summary["stop_reason"] == "target"
    check_replay(new_run, run)


def test_a_finite_space_is_used_up_and_no_point_is_scored_twice(new_run, uneven):
    model = "def loss(a, b):\n    spend(a, b)\n    return abs(a - 2) + abs(b - 5)\n"
    space = "".join(f'{name} = {{ kind = "integer", lower = 0, upper = 7 }}\n' for name in "ab")
    run = uneven(model, f"[parameters]\n{space}{ARRIVAL}")
    run.train(ranks=4)
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", 0)
    assert len(calls(run)) == 64
    assert calls(run).total() <= 64 + 4  # the looks for noise, and the final score
    check_replay(new_run, run)


@pytest.mark.parametrize("kind", KINDS)
def test_kills_repeat_only_what_was_in_flight(new_run, tmp_path, kind):
    rest = f"{ARRIVAL}samples = 6\n[stop]\ncost = 90\n[run]\nevaluations = true"
    run, chance = new_run(costly_job(tmp_path, kind, 0.02, rest)), random.Random(1)
    for every in ("0s", "60s", "60s"):
        with started(run, f"checkpoint.every={every}", ranks=3) as process:
            await_more_calls(run, process, chance.randint(3, 9))
            time.sleep(chance.uniform(0, 0.02))
            kill_every_rank(run)
    run.train(ranks=2)
    assert run.summary["cost"] == 90
    assert len(exported(run)) <= 90 + 2  # with the final scores
    assert calls(run).total() <= len(exported(run)) + 1 + 3 * 3  # with the report
    check_replay(new_run, run)


def test_a_stop_and_a_larger_budget_go_on_from_the_same_slots(new_run, uneven):
    model = "def loss(x):\n    spend(*x)\n    time.sleep(0.01)\n    return x @ x\n"
    run = uneven(model, f"dimension = 4\n{ARRIVAL}[stop]\ngenerations = 12")
    with started(run, ranks=3) as process:
        await_more_calls(run, process, 10)
        process.send_signal(signal.SIGUSR1)
        finish(process, 75)
    run.train(ranks=4)
    finished = run.bits()
    take_calls(run)
    run.train()
    assert (run.bits(), calls(run).total()) == (finished, 0)
    run.train("stop.generations=16", ranks=2)
    check_replay(new_run, run, "stop.generations=16")


def test_a_budget_also_limits_the_evaluations_that_begin(uneven):
    model = "def loss(x):\n    spend(*x)\n    return x @ x\n"
    run = uneven(model, f"dimension = 4\n{ARRIVAL}[stop]\ncost = 10", parallel=30)
    run.train(ranks=5)
    assert calls(run).total() == 10 + 1


@pytest.mark.mpi
def test_the_end_does_not_wait_for_an_evaluation_that_is_no_longer_needed(uneven):
    model = "def loss(x):\n    time.sleep(0.001 if x.any() else 1000)\n    return (x[0] - 1) ** 2\n"
    run = uneven(model, f"dimension = 1\n{ARRIVAL}[stop]\ntarget = 1e-6", parallel=3)
    run.train(ranks=5, timeout=60)
    assert run.summary["loss"] <= 1e-6


def test_a_run_without_a_finite_score_fails_however_short(uneven):
    run = uneven("def loss(x):\n    return float('nan')\n", f"dimension = 9\n{ARRIVAL}")
    assert "no candidate had a finite loss" in run.train("stop.cost=5", status=1).stderr


def test_a_damaged_record_ends_the_replay_and_not_the_run(new_run, uneven):
    model = "def loss(x):\n    spend(*x)\n    return x @ x\n"
    run = uneven(model, f"dimension = 4\n{ARRIVAL}[stop]\ncost = 100")
    run.train(ranks=3)
    file = max((run.folder / "journal").iterdir(), key=lambda path: path.stat().st_size)
    contents = bytearray(file.read_bytes())
    contents[len(contents) // 2] ^= 1
    file.write_bytes(contents)
    again = new_run(run.job)
    shutil.copytree(run.folder / "journal", again.folder / "journal")
    take_calls(run)
    assert "goes its own way" in again.train(ranks=3).stderr
    assert 40 <= calls(run).total() <= 60
    check_replay(new_run, again)


def test_the_journal_of_another_job_is_refused(new_run, uneven):
    run = uneven("def loss(x, a=1):\n    return a * x @ x\n", f"dimension = 2\na = 1\n{ARRIVAL}")
    run.train("stop.cost=20")
    again = new_run(run.job)
    shutil.copytree(run.folder / "journal", again.folder / "journal")
    assert "is of another job" in again.train("system.a=2", "stop.cost=20", status=2).stderr


def test_members_of_a_sweep_end_while_ranks_hold_their_slots(uneven):
    model = "def loss(x):\n    time.sleep(0.001 if x.any() else 0.3)\n    return (x[0] - 1) ** 2"
    rest = f"dimension = 1\n{ARRIVAL}[stop]\ntarget = 1e-3\n[sweep]\nseed = [1, 2, 3, 4, 5]"
    run = uneven(model, rest + "\n[run]\nmembers = 2", parallel=3)
    run.train(ranks=6)
    assert (run.folder / "sweep.csv").read_text().count("target") == 5


@pytest.mark.parametrize(
    ("key", "cause"),
    [("samples = 6", "at least parallel, 7"), ('shaping = "bonus"', 'must be "generation"')],
)
def test_what_cannot_work_by_arrival_is_refused(uneven, key, cause):
    run = uneven("def loss(x):\n    return x @ x\n", f"dimension = 2\n{ARRIVAL}{key}")
    assert cause in run.train(status=2).stderr
