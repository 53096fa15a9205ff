"""COCO's plot: the share of all targets that has been reached, against the evaluations."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure


def share(hits: Any, evaluations: float) -> str:
    return f"{100 * np.mean(np.asarray(hits) <= evaluations):.1f}"


def plot_targets(
    suite: str,
    curves: Mapping[int, Mapping[str, Any]],
    per_dimension: int,
    shorter: Mapping[str, int] = {},
) -> None:
    """Writes SUITE.png into the present folder. `shorter` has the budgets that end sooner."""
    figure = Figure(figsize=(3.2 * len(curves), 3.3), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (dimension, methods) in zip(panels, curves.items(), strict=True):
        for name, hits in methods.items():
            budgets = np.geomspace(1, shorter.get(name, per_dimension), 200)
            reached = [100 * np.mean(np.asarray(hits) <= each * dimension) for each in budgets]
            panel.semilogx(budgets, reached, label=name, linewidth=2.2 if name == "dsml" else 1.2)
        panel.set(title=f"{suite}, d = {dimension}", xlabel="evaluations / d", ylim=(0, 100))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("% of targets reached")
    panels[0].legend(loc="upper left", fontsize=8)
    figure.savefig(f"{suite}.png", dpi=90)
    print(f"\nThe plot is {os.path.abspath(suite)}.png")
