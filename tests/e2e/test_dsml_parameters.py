"""[parameters] under [dsml]: inherited, mutated, and planned by the budget."""

import json

import numpy as np
import pytest
from test_dsml import over_seeds

import dsml

EVERY_KIND = """
[parameters]
real = { lower = -2, upper = 3 }
log = { kind = "log", lower = 1e-6, upper = 1, start = 1e-5 }
whole = { kind = "integer", lower = 0, upper = 9 }
batch = { kind = "log-integer", lower = 2, upper = 4096 }
stepped = { lower = 0, upper = 1, step = 0.25 }
free = { start = 1.0 }
choice = { choices = ["a", "b", "c"] }
flag = { choices = [true, false] }
held = 2.5
"""
SEEKER = """
import json

def init():
    return {"miss": 99.0}

def step(s, real, log, whole, batch, stepped, free, choice, flag, held):
    with open("seen", "a") as file:
        print(json.dumps([real, log, whole, batch, stepped, choice, flag, held]), file=file)
    s.miss = (real - 3) ** 2 + np.log10(log / 0.01) ** 2 + (whole - 7) ** 2 / 9
    s.miss += np.log2(batch / 64) ** 2 / 9 + (stepped - 0.5) ** 2 + (free - 2) ** 2
    s.miss += (choice != "b") + flag

def loss(s):
    return s.miss
"""
QUADRATIC = """
[system]
name = "noisy-quadratic"
rate_drift = 0
[parameters]
rate = { kind = "log", lower = 1e-5, upper = 10 }
[dsml]
[history]
rows = 100
"""


def test_every_kind_stays_within_its_bounds_and_finds_its_best(model_run, tmp_path):
    run = model_run(SEEKER, f"{EVERY_KIND}[dsml]\nselection = 'present'\nmu = 1\n")
    run.train("stop.generations=150")
    seen = [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]
    real, log, whole, batch, stepped, choice, flag, held = zip(*seen, strict=True)
    assert min(real) >= -2 and max(real) == 3 and min(log) >= 1e-6 and max(log) <= 1
    assert {type(each) for each in whole + batch} == {int}
    assert set(whole) <= set(range(10)) and min(batch) >= 2 and max(batch) <= 4096
    assert set(stepped) == {0, 0.25, 0.5, 0.75, 1}
    assert (set(choice), set(flag), set(held)) == ({"a", "b", "c"}, {True, False}, {2.5})
    # Of the first mutants, one has the start, and those without one cover the range.
    assert log[0] == 1e-5 and max(log[:10]) < 1e-3
    assert sorted(int(2 * (each + 2)) for each in real[:10]) == list(range(10))
    answer = run.summary["parameters"]
    assert (answer["whole"], answer["choice"], answer["flag"]) == (7, "b", False)
    assert run.summary["loss"] < 0.1
    schedule = dsml.load(run.folder).schedule
    assert {name: schedule[name].tolist()[-1] for name in answer} == answer
    assert len(schedule["step"]) == 64 and np.all(np.diff(schedule["step"]) > 0)


@pytest.mark.parametrize(
    "setting",
    ["seed=1", "parallel=5", "dsml.tuner=race", "dsml.tuner=rdsa", "dsml.selection=replicator"],
)
def test_same_bits_across_ranks_and_stops(new_run, setting):
    whole, broken = new_run(QUADRATIC), new_run(QUADRATIC)
    whole.train(setting, "stop.generations=60")
    for generations, ranks in [(1, None), (5, 3), (27, None), (60, None)]:
        broken.train(setting, "run.share=always", f"stop.generations={generations}", ranks=ranks)
    assert broken.bits() == whole.bits()
    assert whole["state/rate"] == whole.summary["parameters"]["rate"] != 1e-3


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_field_of_its_name_gets_the_value_that_is_recorded(model_run, vectorized):
    source = f"""
        vectorized = {vectorized}
        def init():
            return {{"lr": np.float32(0.5), "w": 1.0, "gap": 0.0}}
        def step(s, rng, lr):
            s.gap += abs(s.lr - lr)
            s.w -= s.lr * (s.w + rng.normal())
        def loss(s):
            return s.w**2
    """
    job = "[parameters]\nlr = { kind = 'log', lower = 1e-5, upper = 1e-2, start = 1e-3 }\n[dsml]\n"
    run = model_run(source, f"{job}[history]\nfields = ['lr']\n")
    run.train("stop.generations=20")
    rates = run["history/state/lr"].astype(float)
    assert run["state/gap"] == 0 and len(set(rates)) > 1
    assert rates.min() >= 1e-5 and rates.max() <= 1e-2
    assert float(run["state/lr"]) == run.summary["parameters"]["lr"]


def test_the_default_holds_its_rate_and_then_anneals(new_run):
    def trained(*settings):
        runs = over_seeds(new_run, QUADRATIC, 9, "stop.cost=2e4", *settings)
        return runs, np.median([run.summary["loss"] for run in runs])

    runs, loss = trained()
    # A constant rate r settles at a loss of about r / 4 times the sum of the curvatures.
    held = np.median([dsml.load(run.folder).schedule["rate"][0] for run in runs])
    assert loss < held / 4 * sum(1 / np.arange(1, 33)) / 3
    assert loss < trained("dsml.selection=none", "dsml.mu=100")[1] / 1.3
    for run in runs:
        schedule = dsml.load(run.folder).schedule
        assert run["state/lineage/steps"] > 0.5 * 2e4 > schedule["step"][0] == 0
        assert schedule["step"][1] > 0.4 * 2e4
        assert schedule["rate"][-1] < schedule["rate"][0]
        assert run.summary["cost"] < 1.01 * 2e4
    # A start that is far too low costs a few more surveys, and little else.
    assert trained("parameters.rate.start=1e-5", "parameters.rate.spread=1")[1] < 3 * loss


def test_a_larger_budget_is_planned_anew(new_run):
    run = new_run(QUADRATIC)
    run.train("stop.cost=5e3")
    first = dsml.load(run.folder).schedule["rate"]
    run.train("stop.cost=5e4")
    assert dsml.load(run.folder).schedule["rate"][len(first) :].max() == first[0]
    assert run["state/lineage/steps"] > 3e4


def test_the_cost_of_a_score_is_planned_for(model_run):
    source = """
        def init():
            return {"x": 0.0}
        def step(s, gain):
            s.x += gain
        def reward(s):
            return {"reward": s.x, "cost": 40}
    """
    run = model_run(source, "[parameters]\ngain = { lower = 0, upper = 1 }\n[dsml]\n")
    run.train("stop.cost=2e4")
    assert 2e4 <= run.summary["cost"] < 1.01 * 2e4
    assert run.summary["reward"] > 1e4


def test_values_that_fail_late_are_given_up(model_run):
    source = """
        def init():
            return {"x": 0.0, "age": 0.0}
        def step(s, gain):
            s.age += 1
            s.x += gain if s.age < 1000 or gain < 0.8 else np.nan
        def reward(s):
            return s.x
    """
    run = model_run(source, "[parameters]\ngain = { lower = 0, upper = 1 }\n[dsml]\n")
    run.train("stop.cost=1e4")
    assert run.summary["reward"] > 2000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("parameters.speed=1.5", "parameters.speed never reaches noisy-quadratic"),
        ("dsml.tuner=halving dsml.mu=3", "sets mu and tau itself"),
        ("parameters.rate=0.1 dsml.tuner=halving", "needs [parameters] that are not held still"),
    ],
)
def test_a_slip_is_refused(new_run, change, message):
    assert message in new_run(QUADRATIC).train(*change.split(), status=2).stderr
