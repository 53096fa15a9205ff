"""How busy the ranks were."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from dsml import Run, Sweep
from dsml.report.chart import Chart
from dsml.report.groups import Comparison
from dsml.report.style import COLOURS
from dsml.run import Array


@dataclass
class Usage:
    name: str
    busy: Array  # each rank's share of the time
    lost: int = 0
    # Empty before the summary, when the shares are only of the busiest rank's time.
    held_back_by: str = ""
    is_wide: bool = False  # whether the job sets `parallel`, or is a sweep


def _usage(name: str, job: Run | Sweep) -> Usage | None:
    is_wide = isinstance(job, Sweep) or "parallel" in job.job
    if ranks := job.summary.get("ranks"):
        busy = np.nan_to_num(np.array(ranks["busy_each"], dtype=float))
        return Usage(name, busy, ranks["lost"], ranks["held_back_by"], is_wide)
    # The members of a sweep share its ranks, and the latest checkpoint knows the most.
    runs = job if isinstance(job, Sweep) else [job]
    known = [run.arrays.get("timing/rank_busy_seconds", np.zeros(1)) for run in runs]
    seconds = max(known, key=lambda each: float(each.sum()), default=np.zeros(1))
    return Usage(name, seconds / seconds.max(), is_wide=is_wide) if seconds.max() > 0 else None


def usages(comparison: Comparison) -> list[Usage]:
    """One for each MPI job: a sweep, or a run that was named by itself."""
    members = {run.path for sweep in comparison.sweeps for run in sweep}
    found = [_usage(sweep.path.resolve().name, sweep) for sweep in comparison.sweeps]
    found += [_usage(comparison.name_of(r), r) for r in comparison.runs if r.path not in members]
    return [usage for usage in found if usage]


def chart(comparison: Comparison) -> Chart:
    caption = "The share of the last start's time that each rank spent simulating and scoring."
    drawn = Chart("ranks", "How busy the ranks were", caption, "rank", "busy, %")
    shown = usages(comparison)[: len(COLOURS)]
    if not shown:
        return drawn
    width = 0.8 / len(shown)
    most = max(len(usage.busy) for usage in shown)
    for index, usage in enumerate(shown):
        # One patch for all the bars, as there may be thousands.
        left = np.arange(len(usage.busy)) - 0.4 + index * width
        edges = np.column_stack([left, left + width]).ravel()
        heights = np.column_stack([100 * usage.busy, np.zeros_like(left)]).ravel()[:-1]
        drawn.axes.stairs(heights, edges, fill=True, color=COLOURS[index])
        if len(shown) > 1:
            drawn.explain(usage.name, color=COLOURS[index], linewidth=6)
    margin = 0.5 + max(6 - most, 0) / 2
    drawn.axes.set(ylim=(0, 100), xlim=(-margin, most - 1 + margin))
    ticks = MaxNLocator(integer=True).tick_values(0, max(most - 1, 1))
    drawn.axes.set_xticks([tick for tick in ticks if tick < most])
    drawn.axes.grid(axis="x", visible=False)
    if not all(usage.held_back_by for usage in shown):
        drawn.caption += " Until a run ends, it is a share of the busiest rank's time."
    elif len(shown) == 1:
        drawn.caption += (
            f" The mean is {shown[0].busy.mean():.0%}, held back by {shown[0].held_back_by}."
        )
    drawn.is_empty = False
    return drawn


def timeline(comparison: Comparison) -> Chart:
    caption = "A row for each rank, dark where it was simulating or scoring, in the last start."
    drawn = Chart("timeline", "Timeline of the ranks", caption, "seconds", "rank")
    known = [run.arrays for run in comparison.runs if "timing/rank_timeline" in run.arrays]
    if not known or len(usages(comparison)) > 1:
        return drawn
    latest = max(known, key=lambda arrays: float(arrays["timing/rank_busy_seconds"].sum()))
    width = float(latest["timing/rank_timeline_seconds"])
    busy = latest["timing/rank_timeline"] / width
    extent = (0, width * busy.shape[1], len(busy) - 0.5, -0.5)
    look: dict[str, Any] = {"vmin": 0, "vmax": 1, "aspect": "auto", "interpolation": "nearest"}
    drawn.axes.imshow(busy, "Blues", extent=extent, **look)
    drawn.axes.set_yticks(range(0, len(busy), 1 + len(busy) // 9))
    drawn.axes.grid(False)
    drawn.is_empty = False
    return drawn
