"""Learners: values that a line is built with, lines that raise, progress, and the population."""

import numpy as np
import pytest
from harness import DSML, ENVIRONMENT, execute

import dsml

RATE = "[parameters]\nlr = { kind = 'log', lower = 1e-3, upper = 1 }\n"
REST = "[dsml]\n[run]\nshare = 'always'\n[stop]\ncost = 1200\n"
BUILT = """
class Learner:
    stateful = True

    def __init__(self, width, kind):
        self.w, self.made = np.ones(width), (width, kind)
        self.width = "for the user to keep"
        if kind == "broken" and width != 5:
            raise KeyError(kind)

    def step(self, rng, lr):
        self.w -= lr * (self.w + 0.01 * rng.normal(size=self.w.size))

    def loss(self):
        return np.mean(self.w**2) + abs(self.w.size - 7) / 10 + (self.made[1] != "good")
"""
SAVED = """
    def save(self, folder):
        np.save(folder / "w.npy", self.w)

    def load(self, folder):
        self.w[:] = np.load(folder / "w.npy")
"""
SHAPES = """width = { kind = 'integer', lower = 1, upper = 9 }
kind = { choices = ['poor', 'good', 'broken'] }
"""


@pytest.mark.parametrize("source", [BUILT, BUILT + SAVED], ids=["pickled", "own save"])
def test_each_line_is_built_with_its_own_values(model_run, source):
    whole, broken = (model_run(source, RATE + SHAPES + REST) for _ in range(2))
    assert whole.train().stderr.count("Traceback") == 1
    broken.train("stop.generations=3", ranks=3)
    broken.train()
    assert broken.bits() == whole.bits()
    run, values = dsml.load(whole.folder), whole.summary["parameters"]
    learner, lines = run.model(), run.population
    assert learner.made == (values["width"], values["kind"]) and values["kind"] == "good"
    assert abs(values["width"] - 7) <= 1 and learner.width == "for the user to keep"
    assert learner.loss() == whole.summary["loss"]
    assert len(set(lines["width"])) == 9 and len(set(run.schedule["lr"])) > 1
    children = lines["parent"] >= 0
    assert np.array_equal(lines["width"][children], lines["width"][lines["parent"][children]])
    assert np.array_equal(
        np.isnan(lines["loss"]), (lines["kind"] == "broken") & (lines["width"] != 5)
    )


def test_other_tuners_and_later_runs_keep_what_was_built(model_run):
    first, second = (model_run(BUILT, RATE + SHAPES + REST) for _ in range(2))
    first.train("dsml.tuner=race", "stop.cost=300")
    made = dsml.load(first.folder).model().made
    start = f"start.from={first.folder}", "stop.cost=200"
    second.train(*start, "parameters.kind.choices=['good', 'poor']")
    for run in (first, second):
        assert (run.summary["parameters"]["width"], run.summary["parameters"]["kind"]) == made
    assert dsml.load(second.folder).model().made == made
    other = model_run(BUILT, f"{RATE}width = 20\nkind = 'good'\n{REST}")
    assert f"built with width = {made[0]}" in other.train(*start, status=1).stderr


RAISING = """
class Learner:
    stateful = True

    def __init__(self, lr):
        self.lr, self.x = lr, 0

    def step(self):
        self.x += self.lr
        if FAILS:
            raise ValueError("it has diverged")

    def reward(self):
        return self.x
"""


def test_a_line_that_raises_late_gives_way_to_one_that_was_dropped(model_run):
    run = model_run(
        RAISING.replace("FAILS", "self.lr > 0.4 and self.x > 100 * self.lr"), RATE + REST
    )
    errors = run.train(ranks=2).stderr
    assert errors.count("Traceback") == errors.count("ValueError: it has diverged") == 1
    rate, steps = run.summary["parameters"]["lr"], run["state/lineage/steps"]
    assert rate <= 0.4 and steps > 400
    assert run.summary["reward"] == pytest.approx(rate * steps)


@pytest.mark.parametrize(
    ("old", "new", "tuner"),
    [
        ("FAILS", "True", "auto"),
        ("FAILS", "self.x > 9 * self.lr", "race"),
        ("return self.x", "1 / 0", "auto"),
    ],
    ids=["every line", "every mutant in time", "the start"],
)
def test_the_job_ends_if_all_fail(model_run, tmp_path, old, new, tuner):
    run = model_run(RAISING.replace(old, new).replace("FAILS", "False"), RATE + REST)
    errors = run.train(f"dsml.tuner={tuner}", status=1).stderr
    assert "Traceback" in errors.partition("failed in")[2]
    if tuner == "auto":
        assert errors.count("Traceback") == 1
        assert "Traceback" in execute(DSML, "check", run.job, status=1, cwd=tmp_path).stderr


def mend(tmp_path, old, new):
    path = tmp_path / "mine.py"
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("fails", "status"),
    [("self.x > 90 * self.lr", 1), ("self.lr > 0.4", 0)],
    ids=["every line in time", "some at once"],
)
def test_a_mended_model_does_not_go_on_with_its_old_failures(model_run, tmp_path, fails, status):
    run = model_run(RAISING.replace("FAILS", fails), RATE + REST)
    run.train(status=status)
    mend(tmp_path, "it has diverged", "another message")
    run.train(status=status)
    mend(tmp_path, fails, "False")
    errors = run.train(status=2).stderr
    assert "given up for its failure now gives" in errors and "--fresh" in errors


def test_a_run_that_has_only_failed_begins_again_once_mended(model_run, new_run, tmp_path):
    run = model_run(RAISING.replace("FAILS", "self.lr > 0"), RATE + REST)
    run.train(status=1)
    mend(tmp_path, "self.lr > 0", "False")
    run.train()
    unbroken = new_run(run.job)
    unbroken.train()
    assert run.bits() == unbroken.bits()


OVERFITTING = """
class Learner:
    stateful = True

    def __init__(self):
        self.gap, self.excess, self.age = 100, 0, 0

    def step(self, lr):
        self.age += 1
        self.gap *= 1 - lr / 10
        self.excess += self.age > 10

    def loss(self):
        return self.gap + self.excess
"""


def test_an_answer_of_few_steps_is_not_passed_off_as_tuned(model_run):
    run = model_run(OVERFITTING, RATE + REST)
    done = run.train()
    steps, schedule = run["state/age"], dsml.load(run.folder).schedule
    assert run.summary["steps"] == steps < 60
    assert run.summary["steps_at_parameters"] == steps - schedule["step"][-1]
    assert f"has taken only {steps} of" in run.summary["warnings"][0] in done.stderr


PACED = """
class Learner:
    stateful = True

    def __init__(self):
        self.seen, self.x = [], 0

    def step(self, rng, lr, progress):
        self.seen.append(progress)
        self.x += lr + rng.random()

    def reward(self):
        return {"reward": self.x, "cost": COST}
"""


@pytest.mark.parametrize(
    ("settings", "cost"),
    [(["seed=1"], 1), (["parallel=4", "stop.cost=6000"], 9), (["dsml.selection=present"], 1)],
)
def test_progress_runs_evenly_from_0_to_1(model_run, settings, cost):
    run = model_run(PACED.replace("COST", str(cost)), RATE + REST)
    run.train(*settings)
    seen = np.array(dsml.load(run.folder).model().seen)
    assert seen[0] == 0 and np.all(np.diff(seen) > 0) and seen[-1] <= 1
    assert np.abs(seen - np.arange(len(seen)) / len(seen)).max() < 0.02


def test_progress_is_planned_anew_for_a_larger_budget(model_run):
    run = model_run(PACED.replace("COST", "1"), RATE + REST)
    run.train()
    before = run["state/lineage/steps"]
    run.train("stop.cost=4800")
    seen = np.array(dsml.load(run.folder).model().seen)
    later = np.arange(before + 20, len(seen))
    assert np.abs(seen[later] - later / len(seen)).max() < 0.02
    endless = model_run(PACED, "[dsml]\n".join([RATE, "tuner = 'race'\n"]))
    assert "stop.cost is needed" in endless.train(status=2).stderr


WIDE = """
import os

class Learner:
    stateful = True

    def __init__(self):
        self.x = np.ones(4)

    def step(self, rng, lr):
        self.x -= 4 * lr * (self.x + 0.1 * rng.normal(size=4))

    def loss(self):
        count = sum(name.endswith(".state") for name in os.listdir(os.environ["STATES"]))
        print(count, file=open("counts", "a"))
        return self.x @ self.x
"""


def test_a_wide_run_keeps_three_states_a_worker_and_records_its_lines(model_run, tmp_path):
    run = model_run(WIDE, RATE + REST)
    # Each stop leaves a checkpoint that names a generation of different states.
    for generations in (1, 3, 9):
        settings = "parallel=63", "stop.cost=33000", f"stop.generations={generations}"
        run.train(*settings, env=ENVIRONMENT | {"STATES": str(run.folder / "states")})
    assert 2 * 63 < np.loadtxt(tmp_path / "counts").max() <= 3 * 63
    loaded = dsml.load(run.folder)
    lines, history = loaded.population, loaded.history
    assert history["loss"].tolist() == [
        np.nanmin(lines["loss"][lines["cost"] == cost]) for cost in history["cost"]
    ]
    kept = {name: column[lines["kept"]] for name, column in lines.items()}
    assert kept["loss"][-1] == run.summary["loss"]
    assert kept["steps"][-1] == run["state/lineage/steps"]
    changes = np.searchsorted(loaded.schedule["step"], kept["steps"]) - 1
    assert kept["lr"].tolist() == loaded.schedule["lr"][changes].tolist()
