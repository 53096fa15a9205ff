"""Several objectives. Two bowls, |x|² and |x - 1|² over the dimension, have the front
√a + √b = 1, which dominates 1.21 - 1/6 below (1.1, 1.1)."""

import itertools
import pickle

import moocore
import numpy as np
import pandas as pd
import pytest
from harness import DSML, ENVIRONMENT, PLUGINS, execute

import dsml

LEAST = {"a": "min", "b": "min"}
WHOLE = 1.21 - 1 / 6


def bowls(x):
    return {"a": np.mean(np.square(x)), "b": np.mean(np.square(x - 1))}


def points_of(front):
    return np.column_stack([front[name] for name in front if name.startswith("x[")])


def true_values(points):
    return np.array([list(bowls(x).values()) for x in points])


def share(points):
    return moocore.hypervolume(true_values(points), ref=1.1) / WHOLE


def search(model, dimension=4, cost=200, **options):
    options = {"objectives": LEAST, "stop": {"cost": cost}} | options
    return dsml.minimize(model, np.full(dimension, 2.0), **options)


@pytest.mark.parametrize("options", [{}, {"bounds": [(-5, 5)] * 4}, {"parallel": 8}])
def test_two_bowls_give_their_front(options):
    result = search(bowls, **options)
    points = points_of(result.front)
    assert result.success and result.nfev <= 210
    assert share(points) > 0.98
    assert np.array_equal(true_values(points).T, [result.front["a"], result.front["b"]])
    assert result.fun == pytest.approx([0.25, 0.25], abs=0.03)
    assert result.x == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda a, b: (1e-9 * a, -1e12 * b),
        lambda a, b: (1.7e9 + a, 5 - b),
        lambda a, b: (float(f"{a:.3g}"), -round(b, 3)),
        lambda a, b: (a, -b) if a < 4.5 else (1e20, -1e20),
    ],
    ids=["units", "offsets", "rounded", "stand-ins"],
)
def test_objectives_need_no_scaling(disguise):
    def model(x):
        return dict(zip(("cost", "loss"), disguise(*bowls(x).values()), strict=True))

    result = search(model, objectives={"cost": "min", "loss": "max"})
    assert share(points_of(result.front)) > 0.97
    assert 200 <= result.nfev <= 210  # an objective named cost is not what an evaluation costs


@pytest.mark.parametrize("units", [(1e-9, 1e-9), (1e-9, 1), (1e4, 1)])
def test_parameters_need_no_scaling(units):
    def model(x):
        return bowls(x / units - 3)

    front = dsml.minimize(model, [0, 0], objectives=LEAST, stop={"cost": 500}).front
    assert share(points_of(front) / units - 3) > 0.98


@pytest.mark.filterwarnings("ignore:.*candidates failed")
def test_failures_by_chance_cost_only_their_evaluations():
    for seed in range(1, 6):
        chance = np.random.default_rng(seed)
        result = search(lambda x, c=chance: bowls(x) if c.random() > 0.2 else None, 2, seed=seed)
        assert share(points_of(result.front)) > 0.98


def test_a_curved_equality_is_followed_from_end_to_end():
    def model(x):
        return {"a": x[0], "b": x[1], "radius": np.hypot(*x)}

    limits = {"radius": {"lower": 1, "upper": 1}}
    front = search(model, 2, 500, bounds=[(0, 2)] * 2, constraints=limits).front
    assert np.diff([0, *np.arctan2(front["a"], front["b"]), np.pi / 2]).max() < 0.1
    assert front["radius"] == pytest.approx(1, abs=1.1e-6)


def test_a_hollow_and_broken_front_is_found():
    def model(x):
        return {"a": x[0], "b": 1 - x[0] ** 2 + (0.4 < x[0] < 0.6) + 3 * x[1:].sum()}

    front = dsml.minimize(
        model, [0.5] * 3, bounds=[(0, 1)] * 3, objectives=LEAST, stop={"cost": 400}
    ).front
    exact = front["a"][np.abs(front["b"] - 1 + front["a"] ** 2) < 1e-3]
    gaps = np.sort(np.diff([0, *exact, 1]))
    assert gaps[-1] == pytest.approx(0.2, abs=0.03) and gaps[-2] < 0.08


@pytest.mark.parametrize("count", range(2, 7))
def test_the_hypervolume_is_moocores(count):
    names = [f"f{i}" for i in range(count)]

    def model(x):
        return dict(zip(names, np.square(x - np.eye(count)).sum(axis=1), strict=True))

    result = search(model, count, 120, objectives=dict.fromkeys(names, "min"))
    found = np.column_stack([result.front[name] for name in names])
    assert len(found) > 20 and moocore.is_nondominated(found).all()
    scaled = (found - found.min(axis=0)) / np.ptp(found, axis=0)
    assert result.summary["hypervolume"] == pytest.approx(moocore.hypervolume(scaled, ref=1.1))


def test_under_noise_the_front_is_not_made_of_lucky_draws():
    def luck(points, values):
        return np.mean(values - true_values(points)) / 0.05

    ours, control = [], []
    for seed in range(1, 5):
        seen = []

        def model(x, rng, seen=seen):
            found = {name: value + 0.05 * rng.normal() for name, value in bowls(x).items()}
            seen.append([*x, *found.values()])
            return found

        front = search(model, 2, 250, seed=seed).front
        assert share(points_of(front)) > 0.88 and front["front.repeats"].min() >= 2
        assert np.median(front["a.error"]) == pytest.approx(0.05 * (2 / 4) ** 0.5, abs=0.012)
        ours.append(luck(points_of(front), np.column_stack([front["a"], front["b"]])))
        best = np.array(seen)[moocore.is_nondominated(np.array(seen)[:, 2:])]
        control.append(luck(best[:, :2], best[:, 2:]))
    assert np.mean(control) < -0.9 and np.mean(ours) > -0.35


def test_noise_that_grows_with_an_output_is_measured_at_its_limit():
    """The start's noise is 300 times the limit, so one deviation for all would leave no room."""

    def waste(x):
        return 0.01 * np.exp(2 * np.sum(x, axis=-1))

    def model(x, rng):
        return bowls(x) | {"waste": waste(x) * rng.gamma(4) / 4}

    for seed in range(1, 4):
        front = search(model, 2, 300, seed=seed, constraints={"waste": {"upper": 0.05}}).front
        assert len(front["a"]) >= 5 and front["front.repeats"].min() >= 4
        assert front["waste"].min() > 0 and waste(points_of(front)).max() < 0.05 * 1.2


def noisy_bowls(x, rng):
    return {name: value + 0.05 * rng.normal() for name, value in bowls(np.array(x)).items()}


def test_a_noisy_front_without_repeats_fails(model_run):
    source = "def objectives(x, rng):\n    return {'f': x[0] + rng.normal(), 'g': -x[0]}"
    job = 'dimension = 4\n[objectives]\nf = "min"\ng = "min"\n[constraints]\nf = { upper = 100 }\n'
    run = model_run(source, job + "[stop]\ncost = 2\n")
    assert "no point of the front has been confirmed" in run.train(status=1).stderr


def test_a_held_point_is_measured():
    front = dsml.minimize(noisy_bowls, parameters={"u": 0.5, "v": 0.5}, objectives=LEAST).front
    assert front["a.error"] == pytest.approx([0.05 / 8], rel=0.3)
    assert front["a"] == pytest.approx([0.25], abs=3 * 0.05 / 8)


@pytest.mark.parametrize("limits", [{"lower": 0.3}, {"lower": 0.3, "upper": 0.3}])
def test_a_constraint_moves_the_front_onto_its_limit(limits):
    def model(x):
        return bowls(x) | {"gap": x[0] - x[1]}

    front = search(model, 2, constraints={"gap": limits}).front
    assert front["gap"].min() > 0.3 - 1e-6
    assert share(points_of(front)) > 0.95 * ((1.1 - 0.15**2) ** 2 - 1 / 6) / WHOLE


def test_without_a_feasible_point_it_fails():
    with pytest.warns(match="no point was found"):
        result = search(bowls, 2, 60, constraints={"a": {"upper": -1}})
    assert not result.success and not len(result.front["a"])


def test_a_finite_space_gives_its_whole_front():
    def model(teeth, metal):
        return {"a": teeth * len(metal) + (teeth == 4) * 50, "b": 100 / teeth / len(metal) ** 2}

    named = {
        "teeth": {"kind": "integer", "lower": 1, "upper": 12},
        "metal": {"choices": ["tin", "steel"]},
    }
    result = dsml.minimize(model, parameters=named, objectives=LEAST)
    every = [
        list(model(*each).values()) for each in itertools.product(range(1, 13), ["tin", "steel"])
    ]
    assert result.message == "exhausted"
    assert sorted(result.front["a"]) == sorted(moocore.filter_dominated(np.array(every))[:, 0])


def test_without_stop_it_ends_when_the_front_has_stopped_growing():
    result = search(bowls, 2, stop=None)
    assert result.message == "converged" and result.nfev < 4000
    assert share(points_of(result.front)) > 0.999


def test_every_place_of_a_wide_round_is_used_and_a_pickle_goes_on():
    found, sizes = dsml.Search([2.0] * 4, objectives=LEAST, parallel=63, stop={"cost": 500}), []
    while len(points := found.ask()):
        sizes.append(len(np.unique(points, axis=0)))
        found.tell(points, map(bowls, points))
        found = pickle.loads(pickle.dumps(found))
    assert len(sizes) == 8 and set(sizes) <= {62, 63}  # one place may look for noise
    assert share(points_of(found.result.front)) > 0.98


@pytest.mark.parametrize(
    ("options", "model", "message"),
    [
        ({"objectives": {"a": "min", "B": "min"}}, bowls, "objectives.B names an output"),
        ({"objectives": {"a": "min"}}, bowls, "table of 2 to 6"),
        ({"objectives": {"a": "min", "b": "least"}}, bowls, "objectives.b"),
        ({}, np.sum, "must return a dict with a and b"),
        ({"stop": {"target": 1}}, bowls, "stop.target"),
    ],
)
def test_a_fault_is_named(options, model, message):
    with pytest.raises(dsml.JobError, match=message):
        search(model, **options)


MIXED = """
import os, pathlib, signal
def objectives(rate, layers, solver, momentum, phase):
    calls = pathlib.Path(__file__).with_name("calls")
    with calls.open("a") as file:
        file.write(".")
    if calls.stat().st_size == int(os.environ.get("KILL_AT", 0)):
        os.kill(int(os.environ["TRAINER"]), signal.SIGKILL)
    loss = 1 / layers + np.log10(rate / 1e-3) ** 2 + 1 - np.cos(phase - 6)
    loss += 1 if momentum is None else momentum
    return {"loss": np.nan if layers == 5 else loss, "speed": -layers, "twice": 2 * rate}
"""
MIXED_JOB = """
[parameters]
rate = { kind = "log", lower = 1e-6, upper = 1 }
layers = { kind = "integer", lower = 1, upper = 8 }
solver = { choices = ["adam", "sgd"] }
momentum = { lower = 0, upper = 1, when = { solver = "sgd" } }
phase = { kind = "periodic", lower = 0, upper = 6.283185307179586 }
[objectives]
loss = "min"
speed = "max"
[stop]
cost = 300
"""


def exported(run):
    execute(DSML, "export", run.folder, "--front", "-o", run.folder / "front.csv")
    return pd.read_csv(run.folder / "front.csv")


def check_mixed(run):
    front = exported(run)
    assert list(front.layers) == [8, 7, 6, 4, 3, 2, 1]
    assert list(front.loss) == pytest.approx(list(1 / front.layers), abs=0.03)
    assert set(front.solver) == {"sgd"} and np.allclose(front.twice, 2 * front.rate)
    assert list(run["front/speed"]) == list(front.speed)
    return front


def test_all_kinds_of_parameter_with_the_same_bits_after_a_kill(new_run, model_run, tmp_path):
    run = model_run(MIXED, MIXED_JOB)
    said = run.train("parallel=3").stdout
    front = check_mixed(run)
    assert "least loss, row 0: loss = 0.1" in said and "most speed, row 6" in said
    balanced = run.summary["front"]["balanced"]
    assert balanced["parameters"]["layers"] == front.layers[balanced["row"]] == 3

    (tmp_path / "calls").unlink()
    other = new_run(run.job)
    other.train("parallel=3", "stop.cost=90")
    killing = ENVIRONMENT | {"KILL_AT": "170"}
    command = other.command("parallel=3")
    execute("sh", "-c", 'TRAINER=$$ exec "$@"', "sh", *command, env=killing, status=-9)
    other.train("parallel=3", ranks=3)
    assert other.bits() == run.bits()


def test_by_arrival(model_run):
    run = model_run(MIXED, f'{MIXED_JOB}[cns]\norder = "arrival"')
    run.train("parallel=4", "stop.cost=150")
    run.train("parallel=4", "stop.cost=400")
    check_mixed(run)


def test_a_row_or_the_whole_front_starts_another_run(new_run, model_run):
    run = model_run(MIXED, MIXED_JOB)
    run.train("stop.cost=150")
    front = exported(run)
    one = new_run(run.job)
    one.train(f"start.from={run.folder}", "start.row=2", "stop.cost=1")
    assert dsml.load(one.folder).evaluations["rate"][0] == pytest.approx(front.rate[2])
    refused = new_run(run.job).train(f"start.from={run.folder}", "start.row=99", status=2)
    assert f"its front has {len(front)} rows" in refused.stderr

    whole = new_run(run.job)
    whole.train(f"start.evaluations={run.folder}/front.csv", "stop.cost=1")
    assert set(front.layers) <= set(exported(whole).layers)
    (front.assign(loss=front.loss - 1)).to_csv(run.folder / "wrong.csv", index=False)
    wrong = new_run(run.job)
    assert (
        "set aside"
        in wrong.train(f"start.evaluations={run.folder}/wrong.csv", "stop.cost=1").stderr
    )
    assert exported(wrong).loss.min() > 0


def test_objectives_cannot_change_places_between_starts(model_run):
    run = model_run(MIXED, MIXED_JOB)
    run.train("stop.cost=10")
    run.job.write_text(
        run.job.read_text().replace('loss = "min"\nspeed = "max"', 'speed = "max"\nloss = "min"')
    )
    assert "the objectives are speed loss, and were loss speed" in run.train(status=2).stderr


def test_a_command_and_a_plug_in(new_run, script_run):
    rest = '[objectives]\nloss = "min"\n{} = "max"\n[cns]\nlower = 0\nupper = 1\n[stop]\ncost = 30'
    command = script_run(
        'awk "BEGIN { print $1 * $1 + $2 * $2, $1 + $2 }"',
        rest='dimension = 2\ncolumns = ["loss", "sum"]\n' + rest.format("sum"),
    )
    plug_in = new_run(f'[system]\nlibrary = "{PLUGINS / "costly.so"}"\n' + rest.format("sum"))
    for run in (command, plug_in):
        run.train()
        front = exported(run)
        assert len(front) > 8
        assert list(front.loss) == pytest.approx(list(np.square(points_of(front)).sum(1)), 1e-5)


def test_a_front_without_end_fails(model_run):
    source = "def objectives(a, b):\n    return {'f': a + b * b, 'g': -a}"
    job = '[parameters]\na = { start = 1 }\nb = { start = 1 }\n[objectives]\nf = "min"\ng = "min"\n'
    run = model_run(source, job + "[stop]\ncost = 1500\n")
    assert "the front has no end" in run.train(status=1).stderr
