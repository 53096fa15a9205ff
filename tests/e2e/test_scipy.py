"""dsml.minimize as a method of scipy.optimize, and SciPy's arguments in dsml's own calls."""

import copy
import math
import pickle
import sys

import numpy as np
import pytest
import scipy.optimize as so
from harness import ENVIRONMENT, ROOT, execute

import dsml

LEAST = pytest.approx([1, 2.5], abs=1e-4)


def bowl(x):
    return (x[0] - 1) ** 2 + (x[1] - 2.5) ** 2


def minimize(f=bowl, x0=(0, 0), **arguments):
    return so.minimize(f, x0, method=dsml.minimize, **arguments)


def finish(search, f):
    while not search.done:
        points = search.ask()
        search.tell(points, map(f, points))
    return search.result


@pytest.mark.parametrize("cap", [1, 7, 30])
@pytest.mark.parametrize("kind", ["plain", "noisy", "constrained"])
def test_maxfev_is_never_passed_and_is_no_success(cap, kind):
    scores, rng = {}, np.random.default_rng(0)

    def f(x):
        scores[len(scores), x.tobytes()] = score = so.rosen(x) + (kind == "noisy") * rng.normal()
        return score

    limits = so.LinearConstraint(np.ones(6), ub=1) if kind == "constrained" else ()
    result = minimize(f, np.zeros(6), constraints=limits, options={"maxfev": cap})
    assert result.nfev == len(scores) <= cap
    assert (result.success, result.status, result.message) == (False, 1, "maxfev")
    if kind == "plain":
        assert result.fun == so.rosen(result.x) == min(scores.values())


def test_maxiter_is_never_passed_and_is_no_success():
    for cap in 0, 2.0:
        result = minimize(so.rosen, np.zeros(5), options={"maxiter": cap, "maxfev": np.inf})
        assert result.nit <= cap and result.fun == so.rosen(result.x) and not result.success
    assert (result.status, result.message) == (2, "maxiter")


def test_caps_are_not_budgets_to_spend(capsys):
    free = minimize()
    assert free.x == LEAST and (free.success, free.status) == (True, 0)
    for options in {"maxiter": 10_000}, {"maxfun": 1e5, "disp": 0}, {"maxiter": None}:
        capped = minimize(options=options)
        assert capped.x == LEAST and capped.success and capped.nfev < 2 * free.nfev
    assert capsys.readouterr() == ("", "")


def test_the_result_is_an_optimize_result_and_needs_no_scipy():
    result = minimize()
    for each in result, copy.deepcopy(result), pickle.loads(pickle.dumps(result)):
        assert isinstance(each, so.OptimizeResult) and isinstance(each, dsml.Result)
        assert each["fun"] == each.fun == result.fun and "njev" not in each
        assert not hasattr(each, "njev") and "success=True" in repr(each)
    script = "import sys, dsml\nprint(dsml.minimize(abs, [1]).success, 'scipy' in sys.modules)"
    paths = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src" / "python")}
    assert execute(sys.executable, "-c", script, env=paths).stdout == "True False\n"


def test_scipys_global_methods_take_it_for_their_local_one():
    local, box = {"method": dsml.minimize}, [(-5, 5)] * 2
    hopped = so.basinhopping(bowl, [0, 0], niter=2, seed=1, minimizer_kwargs=local)
    assert hopped.x == LEAST and hopped.success and not hopped.minimization_failures
    assert so.dual_annealing(bowl, box, maxiter=2, seed=1, minimizer_kwargs=local).x == LEAST
    assert so.shgo(bowl, box, minimizer_kwargs=local).x == LEAST


def test_callbacks_are_called_as_scipy_calls_them():
    points, results = [], []

    def by_keyword(*, intermediate_result):
        results.append(intermediate_result)
        return True

    def halt(x):
        raise StopIteration

    result = minimize(callback=points.append)
    assert 1 < len(points) <= result.nit and points[-1] == LEAST
    assert minimize(callback=by_keyword).success
    assert [each.nit for each in results] == sorted({each.nit for each in results})
    stopped = minimize(callback=halt)
    assert (stopped.success, stopped.status) == (False, 99)


def test_ctrl_c_passes_through_scipy():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        minimize(interrupted)


def test_unknown_options_get_a_warning_and_bad_ones_an_error():
    options = {"ftol": 1e-9, "initial_simplex": np.eye(3, 2), "adaptive": True, "sigma": 2}
    with pytest.warns(so.OptimizeWarning) as caught:
        assert minimize(options=options).x == LEAST
    named = {str(each.message).split()[3].rstrip(";") for each in caught}
    assert named == options.keys() - {"sigma"}
    for name in "sigma", "maxfev":
        with pytest.raises(dsml.JobError, match=f"^{name} must"):
            minimize(options={name: -1})


def test_args_are_taken_as_scipy_takes_them():
    def shifted(x, by=0):
        return bowl(x + by)

    def residuals(x, rng):
        return bowl(x) - rng

    there = pytest.approx([-4, -2.5], abs=1e-4)
    assert dsml.minimize(shifted, [0, 0], (5,)).x == there
    assert dsml.minimize(shifted, [0, 0], args=np.array([5, 5])).x == there
    assert dsml.minimize(shifted, [0, 0], 5).x == LEAST
    assert minimize(residuals, args=3).fun == pytest.approx(-3)


@pytest.mark.parametrize("bounds", [[(1.5, 2)], [(1.5, None), (None, 2)], so.Bounds(1.5, 2)])
def test_bounds_with_a_start_outside_them(bounds):
    corner = pytest.approx([1.5, 2], abs=1e-4)
    assert minimize(bounds=bounds).x == corner
    assert finish(dsml.Search([0, 0], bounds=bounds), bowl).x == corner


@pytest.mark.parametrize(
    "limit",
    [
        {"type": "INEQ", "fun": lambda x, most: most - x[0] - x[1], "args": (1,)},
        [so.LinearConstraint([[1, 1]], -np.inf, 1)],
        so.NonlinearConstraint(np.sum, 1, 1),
    ],
    ids=["dict", "linear", "equality"],
)
def test_constraints(limit):
    result = minimize(constraints=limit)
    assert result.x == pytest.approx([-0.25, 1.25], abs=1e-3) and result.success
    searched = finish(dsml.Search([0, 0], constraints=limit), bowl)
    assert searched.x.tobytes() == result.x.tobytes()


def test_more_inequalities_than_a_job_has_outputs():
    angles = np.linspace(0, 6, 1500)
    sides = so.LinearConstraint(np.c_[np.cos(angles), np.sin(angles)], ub=1)
    result = minimize(constraints=sides, options={"maxfev": 100})
    assert (sides.A @ result.x).max() <= 1
    assert result.x == pytest.approx(np.array([1, 2.5]) / 7.25**0.5, abs=0.02)


@pytest.mark.filterwarnings("error")
def test_keep_feasible_keeps_f_from_points_outside():
    calls = []

    def barrier(x):
        calls.append(x.sum())
        return np.sum((x - 2) ** 2) - math.log(1 - x.sum())

    limit = so.LinearConstraint([[1, 1]], ub=0.99, keep_feasible=True)
    result = minimize(barrier, constraints=limit)
    assert result.x == pytest.approx([(5 - 13**0.5) / 4] * 2, abs=1e-4) and result.success
    assert result.nfev == len(calls) and max(calls) <= 0.99
    assert minimize(constraints=limit).x == pytest.approx([-0.255, 1.245], abs=1e-2)
    with pytest.raises(dsml.JobError, match="^x0 must meet"):
        minimize(barrier, [1, 1], constraints=limit)


@pytest.mark.parametrize(
    "arguments", [{}, {"stop": {"cost": None}}, {"maxfev": 11}, {"maxiter": 2}, {"tol": 1e-3}]
)
def test_a_search_ends_as_minimize_does_also_after_pickling(arguments):
    search = dsml.Search([0, 0], **arguments)
    search.tell(search.ask()[:1], [bowl(search.ask()[0])])
    ours = finish(pickle.loads(pickle.dumps(search)), bowl)
    theirs = dsml.minimize(bowl, [0, 0], **arguments)
    assert ours.x.tobytes() == theirs.x.tobytes()
    assert all(ours[name] == theirs[name] for name in ("nfev", "success", "message"))
