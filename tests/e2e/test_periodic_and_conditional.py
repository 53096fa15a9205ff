"""Parameters that are periodic, and those that matter only under some choice."""

import csv
import io
import json
import math
import pickle
import re

import numpy as np
import pytest
from harness import DSML, execute

import dsml
from dsml.report import parameters as figures
from dsml.run import tomllib

CIRCLE = {"kind": "periodic", "lower": 0, "upper": math.tau}
TREE = """
beta = { kind = "integer", lower = 1, upper = 4, when = { method = "sgd", nesterov = true } }
method = { choices = ["sgd", "adam", "lbfgs"] }
nesterov = { choices = [false, true], when = { method = "sgd" } }
"decay.rate" = { lower = 0, upper = 1, step = 0.5, when = { method = ["sgd", "adam"] } }
memory = { value = 5, when.method = "lbfgs" }
"""
NAMES = list(tomllib.loads(TREE))
POINTS = [(None, "lbfgs", None, None, 5)]
for rate in (0.0, 0.5, 1.0):
    POINTS += [(None, "adam", None, rate, None), (None, "sgd", False, rate, None)]
    POINTS += [(beta, "sgd", True, rate, None) for beta in (1, 2, 3, 4)]
BEST = dict(zip(NAMES, (None, "adam", None, 1.0, None), strict=True))
MODEL = f"""
import json
def loss(**p):
    with open(__file__ + ".calls", "a") as file:
        print(json.dumps([p[name] for name in {NAMES}]), file=file)
    return float(p != {BEST})
"""


def texts(rows):
    return sorted({json.dumps(list(row)) for row in rows})


def export(run, *words):
    return execute(DSML, "export", run.folder, *words).stdout


@pytest.mark.parametrize("costly", [False, True])
@pytest.mark.parametrize("best", [0, 0.02, math.tau - 0.02])
def test_an_optimum_at_the_seam_is_found_from_its_far_side(best, costly):
    seen = []

    def loss(point):
        seen.extend(point)
        return float(np.sum(1 - np.cos(point - best)))

    named = {name: CIRCLE | {"start": start} for name, start in (("a", 1), ("b", -1), ("c", 3))}
    stop = {"cost": 1500, "target": 1e-10}
    result = dsml.minimize(loss, parameters=named, stop=stop, costly=costly, restarts=0)
    assert result.fun <= 1e-10
    assert 0 <= min(seen) <= max(seen) < math.tau


def test_a_fit_crosses_the_seam():
    times = np.linspace(0, 6, 20)
    result = dsml.minimize(
        lambda phase: np.sin(times + phase) - np.sin(times - 0.1),
        parameters={"phase": CIRCLE | {"start": 0.3}},
        residuals=True,
        stop={"cost": 40},
    )
    assert result.parameters["phase"] == pytest.approx(math.tau - 0.1, abs=1e-6)


def test_unnamed_coordinates_may_be_periodic():
    result = dsml.minimize(
        lambda x: -np.cos(np.radians(x - 179)).sum(),
        [-170, -90],
        kind="periodic",
        bounds=[(-180, 180)] * 2,
    )
    assert result.x == pytest.approx([179, 179], abs=1e-3)


def test_periodic_steps_leave_out_the_upper_bound_and_a_held_value_is_wrapped():
    seen = set()
    hours = {"kind": "periodic", "lower": 0, "upper": 24}
    result = dsml.minimize(
        lambda hour, held: seen.add((hour, held)) or (hour + 6) % 24,
        parameters={"hour": hours | {"step": 6}, "held": hours | {"value": 24}},
        stop={"cost": 100},
    )
    assert (result.message, result.parameters["hour"]) == ("exhausted", 18)
    assert seen == {(0, 0), (6, 0), (12, 0), (18, 0)}


@pytest.mark.parametrize("held", [None, "adam", "sgd"])
def test_a_finite_space_has_each_point_once(held):
    named = tomllib.loads(TREE) | ({"method": held} if held else {})
    seen = []

    def loss(point):
        seen.append(tuple(point[name] for name in NAMES))
        return float(POINTS.index(seen[-1]))

    result = dsml.minimize(loss, parameters=named, stop={"cost": 1000})
    expected = [point for point in POINTS if held in (None, point[1])]
    assert result.message == "exhausted"
    assert texts(seen) == texts(expected)
    assert len(seen) <= len(expected) + 4  # the checks for noise
    assert tuple(result.parameters.values()) == expected[0]
    assert pickle.loads(pickle.dumps(result.x)).named == result.parameters


def test_a_space_is_exhausted_though_its_product_is_too_large_to_list():
    named = {"which": {"choices": range(12)}}
    for k in range(12):
        named[f"n{k}"] = {"kind": "integer", "lower": 0, "upper": 9, "when": {"which": k}}
    seen = set()
    result = dsml.minimize(
        lambda p: seen.add(tuple(p)) or p["which"] + p[f"n{p['which']}"],
        parameters=named,
        stop={"cost": 1000},
    )
    assert (result.message, len(seen), result.fun) == ("exhausted", 120, 0)


def branches():
    named = {"method": {"choices": ["easy", "hard", "idle"]}, "x": {"lower": -5, "upper": 5}}
    for method, count in (("easy", 1), ("hard", 3), ("idle", 4)):
        for k in range(count):
            named[f"{method}{k}"] = {"lower": -5, "upper": 5, "when": {"method": method}}
    return named


def branch_loss(method, **numbers):
    squares = sum((value - 2) ** 2 for value in numbers.values() if value is not None)
    return {"easy": 1 + squares / 10, "hard": 30 * squares, "idle": 5 + squares}[method]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_branch_that_is_best_only_when_tuned_is_found(seed):
    stop = {"cost": 40000, "target": 1e-8}
    result = dsml.minimize(branch_loss, parameters=branches(), stop=stop, seed=seed, costly=False)
    assert (result.message, result.parameters["method"]) == ("target", "hard")


def test_a_search_converges_though_inactive_coordinates_stay_wide(tmp_path):
    result = dsml.minimize(branch_loss, parameters=branches(), costly=False, output=tmp_path)
    assert result.message == "converged"
    assert result.parameters["x"] == pytest.approx(2, abs=1e-4)
    assert np.diagonal(dsml.load(tmp_path).cns["covariance"])[2:5].min() > 0.1


def test_a_fit_has_standard_errors_of_its_active_parameters():
    times = np.linspace(0, 1, 20)
    data = 2 * times + np.sin(40 * times) / 10
    number = {"lower": -5, "upper": 5}
    result = dsml.minimize(
        lambda form, slope, level: (slope * times if form == "line" else level) - data,
        parameters={
            "form": {"choices": ["line", "flat"]},
            "slope": number | {"when": {"form": "line"}},
            "level": number | {"when": {"form": "flat"}},
        },
        residuals=True,
        stop={"cost": 600},
    )
    assert result.parameters["slope"] == pytest.approx(times @ data / (times @ times))
    # The residual at time 0 is 0 for any slope, and so is no observation.
    error = math.sqrt(result.fun / 18 / (times @ times))
    assert result.summary["standard_errors"] == {
        "form": None,
        "slope": pytest.approx(error, rel=1e-3),
        "level": None,
    }
    assert "level" not in "".join(result.warnings)


def test_every_reader_shows_an_inactive_parameter_as_absent(model_run, tmp_path):
    job, calls = f"[parameters]\n{TREE}\n[cns]\n[stop]\ncost = 999\n", tmp_path / "mine.py.calls"
    run = model_run(MODEL, job)
    said = run.train("run.share=always", ranks=2).stdout
    assert sorted(set(calls.read_text().splitlines())) == texts(POINTS)
    assert run.summary["parameters"] == json.loads(export(run, "-f", "json")) == BEST
    assert re.findall(r"^  (\S+) = ", said, re.MULTILINE) == ["method", "decay.rate"]
    table = dict(csv.reader(io.StringIO(export(run))))
    assert [table[name] for name in NAMES] == ["", "adam", "", "1.0", ""]
    columns = json.loads(export(run, "--evaluations", "-f", "json"))
    assert texts(zip(*(columns[name] for name in NAMES), strict=True)) == texts(POINTS)
    loaded = dsml.load(run.folder)
    assert loaded.evaluations["nesterov"].tolist() == columns["nesterov"]
    np.testing.assert_array_equal(loaded.evaluations["beta"], np.array(columns["beta"], float))
    against, _ = figures.charts(loaded)
    dots = [line for line in against.figure.axes[0].lines if line.get_marker() == "."]
    assert len(dots[0].get_xdata()) == np.sum(loaded.evaluations["beta"] > 0)

    (tmp_path / "earlier.csv").write_text(export(run, "--evaluations"))
    calls.write_text("")
    again = model_run(MODEL, job + '[start]\nevaluations = "earlier.csv"')
    again.train()
    assert (again.summary["stop_reason"], again.summary["parameters"]) == ("exhausted", BEST)
    assert set(calls.read_text().splitlines()) <= set(texts([BEST.values()]))
    changed = run.train("parameters.memory.when.method=adam", status=2).stderr
    assert 'parameters.memory.when.method is ["adam"], and was ["lbfgs"]' in changed


def test_a_vectorized_model_gets_nan_among_numbers_and_none_among_choices(model_run):
    model = """
    vectorized = True
    def loss(beta, method, nesterov, **rest):
        assert [each is None for each in nesterov] == list(method != "sgd")
        assert list(np.isfinite(beta)) == [each is True for each in nesterov]
        return -np.nan_to_num(beta)
    """
    run = model_run(model, f"[parameters]\n{TREE}\n[cns]\n[stop]\ncost = 999")
    run.train()
    assert run.summary["parameters"]["beta"] == 4


def test_a_command_gets_the_start_and_a_later_run_takes_no_inactive_value(new_run, tmp_path):
    job = """
    [system]
    command = ["sh", "-c", "echo {m} {n} >> %s; echo {m}"]
    [parameters]
    m = { choices = [1, 2] }
    n = { kind = "integer", lower = 0, upper = 8, when = { m = 2.0 } }
    [cns]
    [stop]
    cost = 99
    """ % (calls := tmp_path / "calls")
    first = new_run(job)
    first.train("parameters.m=1", "parameters.n.start=7")
    assert set(calls.read_text().splitlines()) == {"1 7"}
    calls.write_text("")
    new_run(job).train(f"start.from={first.folder}", "parameters.m.start=2")
    assert calls.read_text().startswith("2 4\n")


def test_earlier_rows_are_wrapped_and_their_inactive_cells_ignored(tmp_path):
    (tmp_path / "earlier.csv").write_text("hour,m,n,loss\n-6,a,junk,0\n24,a,3,1\n6,a,,2\n")
    hours = {"kind": "periodic", "lower": 0, "upper": 24, "step": 6}
    named = {"hour": hours, "m": "a", "n": {"when": {"m": "b"}}}
    job = {"system": {"sense": "loss"}, "parameters": named, "cns": {}, "stop": {"cost": 99}}
    search = dsml.Search.from_job(job | {"start": {"evaluations": tmp_path / "earlier.csv"}})
    seen = set()
    while points := search.ask():
        seen |= {point["hour"] for point in points}
        search.tell(points, [(point["hour"] + 6) % 24 / 6 for point in points])
    assert seen - {18} == {12}
    assert search.result.parameters == {"hour": 18, "m": "a", "n": None}


def test_a_run_goes_on_with_a_name_that_once_needed_no_quotes(new_run):
    job = '[system]\nname = "sphere"\n[parameters]\na.start = 1\n"b.when" = 2\n[cns]\n[stop]\n'
    run = new_run(job + "generations = 2")
    run.train()
    run.job.write_text(job.replace('"b.when"', "b.when") + "generations = 4")
    run.train()
    assert (run.summary["generations"], run.summary["parameters"]["b.when"]) == (4, 2)
    assert '"rate.when" = 1' in new_run(run.job).train(status=2).stderr


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('a = { kind = "periodic", lower = 0 }', "needs lower and upper"),
        ('a = { kind = "periodic", lower = 1, upper = 2, log = true }', "must be false"),
        ('a.when.n = "x"', "names no parameter"),
        ('a.when.m = ["x", "z"]', '"z", which is none of the choices of m'),
        ("a.when.m = []", "a list of one or more"),
        ('a = { start = 1, when = "x" }', "is not a parameter's condition"),
        ('a = { b = 1, when.m = "x" }', "is not a parameter's condition"),
        ("a.when.b = 1\nb.start = 1", "needs b to have choices"),
        ("a = { choices = [1, 2], when.a = 1 }", "makes a depend on itself"),
        ('a.when = { m = "x", b = 1 }\nb = { choices = [1, 2], when.m = "y" }', "contradicts"),
    ],
)
def test_a_bad_form_is_refused_with_its_line(new_run, table, cause):
    named = f'[parameters]\n{table}\nm.choices = ["x", "y"]'
    run = new_run(f'[system]\nname = "sphere"\n{named}\n[cns]\n[stop]\ncost = 9')
    message = run.train(status=2).stderr
    assert f"{run.job.name}:4: " in message
    assert cause in message


def test_a_posterior_refuses_a_condition():
    named = {"m": "x", "a": {"lower": 0, "upper": 1, "when": {"m": "x"}}}
    with pytest.raises(dsml.JobError, match=r"needs \[cns\]"):
        dsml.Search.from_job({"system": {}, "posterior": {}, "parameters": named})


@pytest.mark.parametrize("table", ["[dsml]", '[inference]\ndata = "none.csv"'])
def test_other_algorithms_refuse_them(new_run, table):
    named = '[parameters]\nz = { kind = "periodic", lower = 0, upper = 1 }'
    run = new_run(f'[system]\nname = "ou"\n{named}\n{table}\n[stop]\ncost = 9')
    assert ":4: parameters.z.kind is periodic, which needs [cns]" in run.train(status=2).stderr
