"""The local and the global model, on budgets of a few hundred evaluations."""

import numpy as np
import pytest

import dsml

# Hartmann's function in six dimensions, as in Dixon and Szegö (1978).
DEPTHS = np.array([1, 1.2, 3, 3.2])
STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
WELLS = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)
SEEDS = range(1, 6)


def hartmann(x):
    return 3.32237 - DEPTHS @ np.exp(-np.sum(STEEPNESS * (x - WELLS) ** 2, axis=1))


def valley(x):
    return np.concatenate([10 * (x[1:] - x[:-1] ** 2), 1 - x[:-1]])


def noisy(model, seed, added=0.0, part=0.0):
    rng = np.random.default_rng(seed)

    def scored(x):
        value = model(x)
        return value + (added + part * value) * rng.standard_normal(np.shape(value))

    return scored


def test_the_global_model_finds_a_noisy_well_that_sampling_misses():
    def median(**keys):
        found = [
            dsml.minimize(
                noisy(hartmann, seed, added=0.1),
                np.full(6, 0.5),
                bounds=[(0, 1)] * 6,
                stop={"cost": 80},
                seed=seed,
                **keys,
            )
            for seed in SEEDS
        ]
        assert keys or max(each.nfev for each in found) <= 88
        return np.median([hartmann(each.x) for each in found])

    assert median() < 0.2 < median(surrogate=False, descent=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("as_fit", [False, True], ids=["loss", "fit"])
def test_the_local_model_follows_a_noisy_valley_that_sampling_cannot(as_fit):
    def loss(x):
        return valley(x) @ valley(x)

    def median(**keys):
        models = (noisy(valley if as_fit else loss, seed, part=0.01) for seed in SEEDS)
        keys |= {"residuals": as_fit, "stop": {"cost": 60 if as_fit else 250}}
        return np.median([loss(dsml.minimize(each, [-1.2, 1], **keys).x) for each in models])

    assert median() < 0.01 < median(descent=False)


@pytest.mark.parametrize("width", [16, 63])
@pytest.mark.parametrize("bounds", [{}, {"lower": 0, "upper": 1}], ids=["open", "boxed"])
@pytest.mark.parametrize("added", [0, 0.01])
def test_every_round_fills_whole_waves(width, bounds, added):
    model, sizes = noisy(lambda x: np.sum((x - 0.3) ** 4), 1, added), []
    with dsml.Search(np.full(6, 0.5), parallel=width, stop={"cost": 1e6}, **bounds) as search:
        for _ in range(12):
            points = search.ask()
            sizes.append(len(points))
            search.tell(points, [model(each) for each in points])
    assert {size % width for size in sizes} == {0}


def test_four_wide_rounds_find_the_deepest_well():
    def found(seed):
        keys = {"bounds": [(0, 1)] * 6, "parallel": 63, "stop": {"cost": 4 * 63}, "seed": seed}
        return dsml.minimize(hartmann, np.full(6, 0.5), **keys).fun

    assert np.median([found(seed) for seed in SEEDS]) < 0.05


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("failure", [np.nan, 1e20])
def test_a_minimum_where_the_model_begins_to_fail_is_reached(failure):
    def model(x):
        shape = x[0] - x[1] - 0.5
        if shape > 0:
            return {"loss": failure, "total": failure, "shape": shape}
        return {"loss": -np.log(x).sum() - np.log(x[0]), "total": x.sum() - 20, "shape": shape}

    limits = {"total": {"upper": 0}, "shape": {"upper": 0}}
    result = dsml.minimize(
        model, np.ones(6), bounds=[(0.5, 10)] * 6, constraints=limits, stop={"cost": 300}
    )
    assert result.fun == pytest.approx(-8.6187, abs=1e-3)
