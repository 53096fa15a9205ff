"""A fit's standard errors against closed forms, the ration of final scores, and the units of
constraints. All of it runs in this process."""

import pickle

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import least_squares

import dsml

pytestmark = pytest.mark.filterwarnings("ignore")

T = np.linspace(0, 4, 40)
SCATTER = np.random.default_rng(2).normal(0, 0.05, 40)
DESIGN = np.c_[np.ones(40), T, np.sin(3 * T)]
SEEN = DESIGN @ [1, 2, 3] + SCATTER
DECAY = 5 * np.exp(-1.2 * T) + SCATTER


def linear(p):
    return DESIGN @ p - SEEN


def decay(p):
    return p[0] * np.exp(-p[1] * T) - DECAY


def closed_form(slopes, residuals, held=None):
    """`held` has a row for each linear combination that may not change."""
    free = np.eye(slopes.shape[1]) if held is None else null_space(np.atleast_2d(held))
    variance = residuals @ residuals / (len(residuals) - free.shape[1])
    return np.sqrt(variance) * np.linalg.norm(free @ np.linalg.pinv(slopes @ free), axis=1)


def by_scipy(f, start):
    found = least_squares(f, start, jac="3-point", x_scale="jac")
    return closed_form(found.jac, found.fun)


def fit(f, start=None, **keys):
    return dsml.minimize(f, start, residuals=True, **keys)


@pytest.mark.parametrize("unit", [1, 1e-9])
@pytest.mark.parametrize(
    "limits, holds",
    [({"lower": 0, "upper": 0}, True), ({"upper": 0}, True), ({"lower": 0}, False)],
    ids=["equality", "active", "inactive"],
)
def test_a_constraint(limits, holds, unit):
    found = fit(
        lambda p: {"residuals": linear(p), "gap": unit * (p @ p - 13)},
        [1, 1, 1],
        constraints={"gap": limits},
    )
    wanted = closed_form(DESIGN, linear(found.x), found.x if holds else None)
    assert found.standard_errors == pytest.approx(wanted, rel=1e-3)
    assert ("on a limit of gap" in str(found.warnings)) == (holds and len(limits) == 1)


def test_an_equality_that_is_given_twice_and_settles_what_the_data_do_not():
    slopes, same = np.c_[DESIGN, T], {"lower": 0, "upper": 0}
    found = fit(
        lambda p: {"residuals": slopes @ p - SEEN, "a": p[1] - p[3], "b": 3 * (p[3] - p[1])},
        [1, 2, 1, 1],
        constraints={"a": same, "b": same},
    )
    wanted = closed_form(slopes, slopes @ found.x - SEEN, [0, 1, 0, -1])
    assert found.standard_errors == pytest.approx(wanted, rel=1e-3)


def test_a_bound():
    found = fit(linear, [1, 1, 1], bounds=[(-9, 9), (-9, 1.9), (-9, 9)])
    wanted = closed_form(DESIGN, linear(found.x), [0, 1, 0])
    assert found.standard_errors == pytest.approx(wanted, rel=1e-4)
    assert "on a bound of x[1]" in found.warnings[0]


@pytest.mark.parametrize("hide", [np.multiply, lambda r, good: np.ma.array(r, mask=~good)])
def test_zero_weights_and_masks_are_no_observations(hide):
    good = np.arange(40) % 4 == 0
    wanted = by_scipy(lambda p: decay(p)[good], [1, 1])
    found = fit(lambda p: hide(decay(p), good), [1, 1])
    assert found.standard_errors == pytest.approx(wanted, rel=1e-4)


def test_residuals_that_are_always_nan_are_named():
    gaps = np.where(np.isin(range(40), [3, 17]), np.nan, 0)
    found = fit(lambda p: decay(p) + gaps, [1, 1], stop={"cost": 30})
    assert not found.success and "residuals 3 and 17 are NaN at every point" in found.warnings[0]


@pytest.mark.parametrize(
    "rough",
    [
        lambda p: (decay(p) + DECAY).astype(np.float32) - DECAY,
        lambda p: decay(p.astype(np.float32).astype(float)),
        lambda p: np.round(decay(p), 3),
        lambda p: decay(np.round(p, 4)),
    ],
    ids=["float32 out", "float32 in", "rounded out", "rounded in"],
)
def test_rounding(rough):
    found = fit(rough, [4, 1], stop={"cost": 400})
    assert found.standard_errors == pytest.approx(by_scipy(decay, [4, 1]), rel=0.01)


@pytest.mark.parametrize("count", [3, 40])
def test_known_errors(count):
    found = fit(lambda p: linear(p)[:count], [1, 1, 1], noise=0.5)
    wanted = 0.5 * np.linalg.norm(np.linalg.pinv(DESIGN[:count]), axis=1)
    assert found.standard_errors == pytest.approx(wanted, rel=1e-3)


def test_a_line_against_unix_time():
    time = 1.7e9 + 600 * T
    found = fit(lambda p: p[0] * time + p[1] - SEEN, [1, 1])
    slope = np.sqrt(found.fun / 38) / np.linalg.norm(time - time.mean())
    assert found.standard_errors == pytest.approx([slope, slope * time.mean()], rel=1e-3)


def test_a_product_is_not_determined_but_the_rest_is():
    found = fit(lambda p: decay([p[0] * p[1], p[2]]), [2, 2, 1])
    assert "the data does not determine x[0], x[1]:" in found.warnings[0]
    assert found.standard_errors[2] == pytest.approx(by_scipy(decay, [4, 1])[1], rel=1e-3)


def test_an_integer_is_held():
    named = {"a": {"start": 1}, "k": {"kind": "integer", "lower": 0, "upper": 4}, "b": {"start": 1}}
    found = fit(lambda a, k, b: linear([a, k, b]), parameters=named, stop={"cost": 800})
    wanted = closed_form(DESIGN, linear(np.array(found.x)), [0, 1, 0])
    assert found.standard_errors == pytest.approx(wanted * [1, np.nan, 1], rel=1e-3, nan_ok=True)
    assert "take k as known" in found.warnings[0]


def test_a_phase_on_the_seam():
    def wave(phase, size):
        return size * np.sin(3 * T + phase) - np.sin(3 * T) - SCATTER

    best = least_squares(lambda p: wave(*p), [0, 1]).x[0]
    named = {"phase": {"kind": "periodic", "lower": best, "upper": best + 2 * np.pi}}
    named |= {"size": {"lower": 0, "upper": 3}}
    found = fit(wave, parameters=named, stop={"cost": 400})
    assert found.standard_errors == pytest.approx(by_scipy(lambda p: wave(*p), [0, 1]), rel=1e-3)


@pytest.mark.parametrize("is_shared", [False, True])
def test_under_noise(is_shared):
    def noisy(p, rng):
        return decay(p) + rng.normal(0, 0.005, 40)

    own = np.random.default_rng(1)
    found = fit(noisy if is_shared else lambda p: noisy(p, own), [4, 1], stop={"cost": 500})
    assert found.standard_errors == pytest.approx(by_scipy(decay, [4, 1]), rel=0.1)


def test_any_budget_gives_the_right_errors_or_says_why_not():
    wanted, given = by_scipy(decay, [4, 1]), []
    whole = fit(decay, [1, 1]).nfev
    for cost in range(3, whole):
        found = fit(decay, [1, 1], stop={"cost": cost})
        given.append(found.standard_errors is not None)
        if given[-1]:
            assert found.standard_errors == pytest.approx(wanted, rel=0.1)
        else:
            assert "larger budget" in str(found.warnings)
    assert not given[0] and all(given[-6:])


def test_a_search_that_is_saved_as_it_goes_keeps_its_bits():
    def f(p):
        return {"residuals": np.round(linear(p), 5), "gap": 1e-7 * (p @ p - 13)}

    keys = {"constraints": {"gap": {"lower": 0, "upper": 0}}, "stop": {"cost": 250}}
    search = dsml.Search([9, 9, 9], residuals=True, **keys)
    while not search.done:
        search.tell(points := search.ask(), map(f, points))
        if search.handle.told % 7 == 0:
            search = pickle.loads(pickle.dumps(search))
    whole = fit(f, [9, 9, 9], **keys)
    assert np.array_equal(search.result.x, whole.x)
    assert np.array_equal(search.result.standard_errors, whole.standard_errors)
    assert whole.standard_errors == pytest.approx(
        closed_form(DESIGN, linear(whole.x), whole.x), rel=0.01
    )


@pytest.mark.parametrize("start", [0.01, 1])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_an_equality_to_zero_in_any_units(unit, start):
    def can(x):
        return {"loss": x[0] * (x[0] + x[1]), "gap": unit * (np.pi * x[0] ** 2 * x[1] - 2e-6)}

    limits = {"gap": {"lower": 0, "upper": 0}}
    found = dsml.minimize(can, [start] * 2, bounds=[(1e-4, 10 * start)], constraints=limits)
    radius = (1e-6 / np.pi) ** (1 / 3)
    assert found.success and found.x == pytest.approx([radius, 2 * radius], rel=1e-3)


def test_an_equality_to_a_date():
    def f(x):
        return {"loss": x @ x, "end": 1.7e9 + x[0] + x[1]}

    limits = {"end": {"lower": 1.7e9 + 100, "upper": 1.7e9 + 100}}
    found = dsml.minimize(f, [10, 20], constraints=limits, stop={"cost": 400})
    assert found.x == pytest.approx([50, 50], rel=1e-3)


def test_the_nearest_point_does_not_depend_on_units():
    def nearest(unit):
        def f(x):
            return {"loss": x[1] ** 2, "a": unit * ((x[0] - 1) ** 2 + 1), "b": (x[0] + 1) ** 2 + 1}

        limits = {"a": {"upper": 0}, "b": {"upper": 0}}
        return dsml.minimize(f, [3, 1], constraints=limits, stop={"cost": 200}).x

    assert nearest(2.0**-30) == pytest.approx(nearest(2.0**30), abs=1e-3)


@pytest.mark.parametrize(
    "cost, keys, scores",
    [
        (10, {}, 2),
        (50, {}, 5),
        (1000, {}, 66),
        (50, {"costly": False}, 66),
        (50, {"_tables": {"summary": {"samples": 20}}}, 22),
    ],
)
def test_the_final_scores_take_a_tenth_of_the_budget(cost, keys, scores):
    rng = np.random.default_rng(1)
    found = dsml.minimize(lambda x: x @ x + rng.normal(), [1, 1], stop={"cost": cost}, **keys)
    assert found.nfev - found.summary["cost"] == scores
    assert found.summary["standard_error"] > 0
