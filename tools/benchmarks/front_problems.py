"""Problems with several objectives, and how much of their best known fronts a search has found."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cocoex
import moocore
import numpy as np
from models import trade_offs as designs
from models.trade_offs import ROOT_2

Numbers = Sequence[float]
MOST_EXACT = 4  # objectives. With six, an exact hypervolume takes five seconds
estimated_volume = partial(moocore.hv_approx, nsamples=2**15)


@dataclass(frozen=True)
class Problem:
    name: str
    formula: Callable[..., Numbers]
    lower: Numbers
    upper: Numbers
    ideal: Numbers
    nadir: Numbers
    best_volume: float  # of the best known front, with the ideal at 0 and the nadir at 1
    reference: float = 1.1

    def __call__(self, x: Any) -> Numbers:
        try:
            return self.formula(*np.asarray(x).tolist())
        except ZeroDivisionError:  # RE22's box allows a beam of no width
            return [np.inf] * len(self.ideal)

    def scaled(self, values: Any) -> Any:
        return (np.asarray(values) - self.ideal) / np.subtract(self.nadir, self.ideal)

    def percent(self, values: Any) -> float:
        """Of the best known hypervolume. As in COCO, points that have none score minus their least
        distance from having some."""
        points = self.scaled(values)
        inside = points[(points < self.reference).all(axis=1)]
        if not len(inside):
            return -100 * float(np.linalg.norm((points - self.reference).clip(0), axis=1).min())
        volume = moocore.hypervolume if len(self.ideal) <= MOST_EXACT else estimated_volume
        front = moocore.filter_dominated(inside)
        return 100 * float(volume(front, ref=self.reference)) / self.best_volume


# The ideals and nadirs are Tanabe and Ishibuchi's (github.com/ryojitanabe/reproblems), and the
# volumes are those of their fronts. RE21's nadir is its front's, since the listed one is older.
# fmt: off
DESIGNS = [
    Problem("RE21", designs.four_bar_truss, [1, ROOT_2, ROOT_2, 1], [3, 3, 3, 3],
            [1237.841, 0.002761424], [2886.37, 0.04], 0.8885553),
    Problem("RE22", designs.concrete_beam, [0.2, 0, 0], [15, 20, 40], [5.88, 0],
            [361.2629, 180.0155], 0.7627459),
    Problem("RE23", designs.pressure_vessel, [1, 1, 10, 10], [100, 100, 200, 240], [15.9018, 0],
            [5852.059, 1288670], 1.1635526),
    Problem("RE24", designs.hatch_cover, [0.5, 0.5], [4, 50], [60.5, 0], [481.6081, 44.2819],
            1.1712564),
    Problem("RE25", designs.coil_spring, [1, 0.6, 0.09], [70, 3, 0.5], [0.03759135, 0],
            [0.4039704, 2224669], 1.0811754),
    Problem("RE31", designs.two_bar_truss, [1e-5, 1e-5, 1], [100, 100, 3],
            [5.537319e-5, 0.3333333, 0], [500.0027, 8246211, 1.935992e7], 1.3309988),
    Problem("RE32", designs.welded_beam, [0.125, 0.1, 0.1, 0.125], [5, 10, 10, 5],
            [0.0102055, 0.00043904, 0], [37.78315, 17561.6, 4.25063e8], 1.3306416),
    Problem("RE33", designs.disc_brake, [55, 75, 1000, 11], [80, 110, 3000, 20],
            [-0.721525, 1.139072, 0], [5.3067, 3.128334, 25], 1.0143137),
    Problem("RE34", designs.crashworthiness, [1, 1, 1, 1, 1], [3, 3, 3, 3, 3],
            [1661.708, 6.1428, 0.0394], [1695.2, 10.7454, 0.264], 1.0505663),
    Problem("RE35", designs.speed_reducer, [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5],
            [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5], [2352.346, 694.2336, 0],
            [6634.562, 1695.964, 397.3589], 1.3032488),
    Problem("RE36", designs.gear_train, [12, 12, 12, 12], [60, 60, 60, 60], [7.894737e-5, 12, 0],
            [5.931, 56, 0.3557207], 1.0059625),
    Problem("RE37", designs.rocket_injector, [0, 0, 0, 0], [1, 1, 1, 1],
            [0.008893414, 0.00488, -0.4315], [0.9894912, 0.9565879, 0.9875309], 0.8471959),
    Problem("RE41", designs.side_impact, [0.5, 0.45, 0.5, 0.5, 0.875, 0.4, 0.4],
            [1.5, 1.35, 1.5, 1.5, 2.625, 1.2, 1.2], [15.576, 3.58525, 10.61064, 0],
            [39.29051, 4.42725, 13.09138, 9.494019], 0.8213463),
    Problem("RE42", designs.bulk_carrier, [150, 20, 13, 10, 14, 0.63],
            [274.32, 32.31, 25, 11.71, 18, 0.75], [-2756.259, 3962.558, 1947.881, 0],
            [-1010.523, 13827.14, 2611.967, 12.43767], 0.4108280),
    Problem("RE61", designs.storm_drains, [0.01, 0.01, 0.01], [0.45, 0.1, 0.1],
            [63840.28, 30, 285346.9, 183750, 7.222222, 0],
            [80896.91, 1350, 2853469, 7076862, 87748.63, 2.509945], 1.2225907),
]
# fmt: on
TUNED_DESIGNS = ("RE21", "RE22", "RE24", "RE31", "RE33", "RE35", "RE41")
# Each bbob-biobj function is a pair from ten of bbob's. Each half has every one of the ten once.
PAIRS = {"tuned": (2, 21, 37, 45, 51), "held-out": (10, 14, 25, 30, 48)}


def pair(function: int, dimension: int) -> Problem:
    """Its first instance, within ±5, where COCO advises a search to begin and both optima lie."""
    cocoex.log_level("error")
    suite = cocoex.Suite("bbob-biobj", "instances:1", f"dimensions:{dimension}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # COCO tells its best known hypervolume only in a log.
        logged = suite.get_problem(function - 1, observer := cocoex.Observer("bbob-biobj", ""))
        logged(np.zeros(dimension))
        logged.free()
        log = next(Path(observer.result_folder).rglob("*.dat")).read_text()
    both = suite.get_problem(function - 1)
    ids = (each.split("_") for each in both.name.split("__"))  # as in bbob_f001_i02_d05
    parts = (cocoex.BareProblem("bbob", int(f[1:]), dimension, int(i[1:])) for _, f, i, _ in ids)
    return Problem(
        f"biobj-f{function}-{dimension}d",
        lambda *x: both(x).tolist(),
        [-5] * dimension,
        [5] * dimension,
        [each.best_value() for each in parts],
        both.largest_fvalues_of_interest.tolist(),
        float(log.split("reference value =")[1].split()[0]),
        reference=1,
    )


def problems_of(half: str) -> list[Problem]:
    own = [each for each in DESIGNS if (each.name in TUNED_DESIGNS) == (half == "tuned")]
    return own + [pair(function, size) for size in (5, 10) for function in PAIRS[half]]
