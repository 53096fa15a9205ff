"""One problem has one answer, however it is written, and a search that says so has found it."""

import numpy as np
import pytest

import dsml

TIME = np.linspace(-100, 100, 60)
UNIX = 1.7e9


def pulse(p):
    return p[0] * np.exp(-(((TIME - p[1]) / p[2]) ** 2) / 2)


def two_pulses(p):
    return pulse(p[:3]) + pulse(p[3:])


# The data are the model at its truth, plus a part that is orthogonal to its slopes there.
def problem(model, truth, start):
    truth = np.array(truth, float)
    steps = 1e-5 * np.eye(len(truth))
    slopes = np.array([model(truth + step) - model(truth - step) for step in steps]).T
    error = np.random.default_rng(3).normal(0, 0.1, len(TIME))
    seen = model(truth) + error - slopes @ np.linalg.lstsq(slopes, error, rcond=None)[0]
    return lambda p: model(p) - seen, truth, np.array(start, float)


PROBLEMS = {
    "three": problem(pulse, [3, 6, 20], [4, -10, 40]),
    "six": problem(two_pulses, [3, -40, 15, 2, 35, 20], [4, -30, 20, 1.5, 45, 25]),
}
# Each has what it changes, and the part of the least loss that it may leave.
DISGUISES = {
    "plain": ({}, 1e-8),
    "small units": ({"unit": 1e-9}, 1e-8),
    "large units": ({"unit": 1e9}, 1e-8),
    "mixed units": ({"unit": np.array([1e9, 1, 1e-9])}, 1e-8),
    "small scores": ({"factor": 1e-9}, 1e-8),
    "large scores": ({"factor": 1e9}, 1e-8),
    "unix time": ({"offset": np.array([0, UNIX, 0])}, 1e-8),
    "wide bounds": ({"bound": 1e6}, 1e-8),
    "unused choice": ({"choice": True}, 1e-8),
    "float32": ({"output": np.float32}, 1e-4),
    "four digits": ({"output": np.vectorize(lambda value: float(f"{value:.4g}"))}, 3e-3),
    "noise": ({"noise": 0.01}, 0.03),
    "stand-in": ({"failure": 1e20}, 1e-8),
}


def solve(name, as_fit, stop, unit=1, factor=1, offset=0, output=np.float64, **rest):
    residuals, truth, start = PROBLEMS[name]
    unit, offset = np.resize(unit, len(start)), np.resize(offset, len(start))
    rng, names = np.random.default_rng(1), [f"p{i}" for i in range(len(start))]

    def plain(values):
        return (np.array([values[each] for each in names]) - offset) / unit

    def model(**values):
        p = plain(values)
        value = factor * residuals(p)
        value = value if as_fit else value @ value
        value = value * (1 + rest.get("noise", 0) * rng.standard_normal(np.shape(value)))
        fails = "failure" in rest and (p[0] > 4.2 or p[2] < 12)
        return np.full_like(value, rest["failure"]) if fails else output(value)

    bounds = {"lower": -rest["bound"], "upper": rest["bound"]} if "bound" in rest else {}
    named = {n: {"start": s, **bounds} for n, s in zip(names, start * unit + offset, strict=True)}
    named |= {"unused": {"choices": ["a", "b"]}} if "choice" in rest else {}
    result = dsml.minimize(model, parameters=named, residuals=as_fit, stop=stop)
    found, least = (np.sum(residuals(p) ** 2) for p in (plain(result.parameters), truth))
    return result, found / least - 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("as_fit", [False, True], ids=["loss", "fit"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_disguise_changes_no_answer(name, as_fit, disguise):
    changes, allowed = DISGUISES[disguise]
    result, excess = solve(name, as_fit, None, **changes)
    assert result.success
    assert excess < allowed
    _, excess = solve(name, as_fit, {"cost": 500}, **changes)
    assert excess < allowed


def test_a_bowl_ends_soon_without_a_stop():
    result = dsml.minimize(lambda x: (x[0] - 1) ** 2 + (x[1] - 2) ** 2, [0, 0])
    assert result.success and result.nfev <= 60
    assert result.x == pytest.approx([1, 2], abs=1e-9)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


HOURS = np.linspace(0, 100, 30)
# Each has a place where a descent can go no further: the model, its start and its least loss.
TRAPS = {
    "steep start": (lambda x: np.exp(x[0]) - 2 * x[0], [100], 2 - 2 * np.log(2)),
    "far start": (rosenbrock, [2500] * 3, 0),
    "steep fit": (lambda p: p[0] * np.exp(p[1] * HOURS) - 2 * np.exp(HOURS / 50), [1, 0.5], 0),
    "flat axes": (lambda x: (x[0] * x[1] - 1) ** 2, [0, 0], 0),
    "flat fit": (lambda p: p[0] * np.expm1(p[1] * HOURS) - np.expm1(-HOURS / 9), [0, 0], 0),
    "saddle": (lambda x: x @ x + 4 * x[0] * x[1] + (x @ x) ** 2, [0, 0], -0.25),
    "kink": (lambda x: 100 * abs(x[0] - x[1]) + (x[0] - 1) ** 2 + (x[1] - 3) ** 2, [0, 0], 2),
    "failed start": (lambda x: 1e20 if x[0] < 2.5 else (x[0] - 4) ** 2 + x[1] ** 2, [2, 1], 0),
    "plateau": (lambda x: round(np.sum((x / 1e9 - 1) ** 2), 4), [0, 0, 0], 0),
    "one blind number": (lambda x: round(np.sum((x / [1, 1e9, 1e-6] - 1) ** 2), 4), [0, 0, 0], 0),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("trap", TRAPS)
def test_a_descent_that_is_stuck_does_not_end_the_search(trap):
    model, start, least = TRAPS[trap]
    assert dsml.minimize(model, start, residuals="fit" in trap).fun == pytest.approx(
        least, abs=1e-6
    )


@pytest.mark.filterwarnings("ignore")
def test_nor_does_a_valley_that_is_printed_to_three_digits():
    def printed(x):
        return float(f"{rosenbrock(x) + 10:.3g}")

    # One seed in four ends short of the last step, and this machine's rounding decides which.
    losses = [dsml.minimize(printed, [-1.2, 1, 1], seed=seed).fun for seed in range(7)]
    assert min(losses) == 10 and np.median(losses) <= 10.1


@pytest.mark.parametrize("options", [{"descent": False}, {"stop": {"cost": 2500}}])
def test_the_sampling_leaves_a_plateau_too(options):
    model, start, least = TRAPS["plateau"]
    assert dsml.minimize(model, start, **options).fun == least


def test_a_model_with_one_score_has_not_converged():
    result = dsml.minimize(lambda x: 1.0, [0, 0], descent=False)
    assert (result.success, result.message) == (False, "unreliable")


@pytest.mark.parametrize("unit", [1e-9, 1e-6])
def test_an_equality_in_tiny_units_is_not_met_at_the_origin(unit):
    def model(x):
        return {"loss": np.sum((x / unit) ** 2), "area": x[0] * x[1] - unit**2}

    result = dsml.minimize(model, [0, 0], constraints={"area": {"lower": 0, "upper": 0}})
    assert result.success and result.fun == pytest.approx(2, abs=1e-4)


def test_a_start_gives_the_scale_within_far_wider_bounds():
    dose = np.logspace(-10, -6, 30)

    def loss(p):
        return np.sum((p[0] * dose / (dose + p[1]) + p[2] - 80 * dose / (dose + 6e-9) - 5) ** 2)

    result = dsml.minimize(loss, [100, 1e-9, 10], bounds=[(0, 1000), (0, 1), (0, 100)])
    assert result.x == pytest.approx([80, 6e-9, 5], rel=1e-6)


@pytest.mark.filterwarnings("ignore:the standard errors")
def test_a_fit_moves_an_integer_on_a_fine_grid():
    time, seen = np.array([0, 1, 2, 4, 8, 12]), np.array([9900, 7500, 5400, 3050, 890, 290])
    count = {"start": 9000, "kind": "integer", "lower": 5000, "upper": 15000}
    named = {"a": count, "k": {"start": 0.1}}
    result = dsml.minimize(
        lambda a, k: a * np.exp(-k * time) - seen, parameters=named, residuals=True
    )
    assert result.success and result.parameters["a"] == 9943


def test_an_integer_takes_its_scale_from_its_start():
    named = {"n": {"kind": "integer", "lower": 1, "start": 250}, "a": {"lower": 0, "upper": 1}}
    with dsml.Search(parameters=named, descent=False) as search:
        assert np.std([point["n"] for point in search.ask()]) > 20
