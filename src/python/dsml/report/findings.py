"""Says in words what is wrong with a run, where its records can tell."""

import functools
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dsml import Run
from dsml.report import limits, model_checks, ranks
from dsml.report.groups import Comparison, result
from dsml.report.outcome import Finding, Outcome, Passed
from dsml.report.style import number
from dsml.run import Array

FEWEST_ROWS = 20  # to judge a trend by
SILENCE_SECONDS = 120  # a trainer renews its status every five


def _later_half(run: Run, column: str) -> Array:
    """A column's finite values over the second half of the cost."""
    if column not in run.history or not len(run.history[column]):
        return np.zeros(0)
    values, cost = run.history[column], run.history["cost"]
    later: Array = values[(cost >= cost[-1] / 2) & np.isfinite(values)]
    return later


def _own_checks(run: Run) -> str:
    if run.inference:
        return "a likelihood near to Gaussian, and moves of the predicted size"
    if "observed" in run.posterior:
        return "likeness to the data, calibration, and settling"
    if "precision" in run.posterior:
        return "its model of the loss on fresh evaluations, and other modes"
    return "precision, tails, weights, gaps and modes"


def _ending(run: Run) -> Iterator[Outcome]:
    state, reason = run.status.get("state"), run.status.get("stop_reason")
    silence = time.time() - run.status.get("updated", math.inf)
    if state == "failed":
        yield Finding("The run failed", str(run.status.get("message") or reason))
    elif state == "stopped":
        detail = f"The reason was {reason}. The same command goes on from here."
        yield Finding("The run stopped early", detail, is_problem=False)
    elif run.running and silence > SILENCE_SECONDS:
        yield Finding(
            "The run has gone silent",
            f"It was last heard from {number(silence / 60, 2)} minutes ago, so it was probably "
            "killed. The same command goes on from its last checkpoint.",
        )
    elif run.running:
        detail = "This is its last checkpoint." if run.job else "It has no checkpoint yet."
        yield Finding("The run is still going", detail, is_problem=False)
    elif state == "finished":
        yield Passed("The run finished", f'its stop reason is "{reason}"')
        if run.posterior or run.inference:  # which would have failed otherwise
            yield Passed("The inference passed its own checks", _own_checks(run))


def _sentence(text: str) -> str:
    is_key = "." in text.partition(" ")[0]
    return text if is_key else text[:1].upper() + text[1:]


def _warnings(run: Run) -> Iterator[Outcome]:
    if run.summary.get("warnings") == []:
        yield Passed("The trainer gave no warning")
    for text in run.summary.get("warnings", []):
        if "candidates failed" not in text:  # _failures says that, with their share
            doubt, _, remedy = map(_sentence, text.partition("; "))
            yield Finding(doubt, f"{remedy}." if remedy else "This leaves the result in doubt.")


def _selection(run: Run) -> Iterator[Outcome]:
    if run.settings.get("dsml.selection") == "none":
        yield Finding("Selection is off", "This is an unselected control.", is_problem=False)
        return
    spread, agreement = _later_half(run, "spread"), _later_half(run, "agreement")
    headline = "Selection is no better than chance"
    if "dsml" in run.job and len(spread) >= FEWEST_ROWS and not spread.any():
        yield Finding(
            headline,
            "All mutants get the same score. `dsml check` tells whether clones diverge; "
            "if they do, the score needs a longer dsml.tau to notice.",
        )
    elif len(agreement) >= FEWEST_ROWS and agreement.mean() < 0.1:
        yield Finding(
            headline,
            "The mutants' scores on odd and on even futures have a correlation of only "
            f"{number(round(agreement.mean(), 2))}, so noise picks the winner. Raise dsml.mu to "
            'set the mutants further apart, raise dsml.tau, or use dsml.futures = "shared".',
        )
    elif len(agreement) >= FEWEST_ROWS:
        evidence = f"odd and even futures have a correlation of {agreement.mean():.2f}"
        yield Passed("Selection is better than chance", evidence)


def _progress(run: Run) -> Iterator[Outcome]:
    later = _later_half(run, run.score_name)
    seeks_best = not run.inference and not run.posterior and "objectives" not in run.job
    if len(later) < FEWEST_ROWS or not seeks_best or run.settings.get("dsml.selection") == "none":
        return
    scores = run.history[run.score_name]
    scores = scores[np.isfinite(scores)]
    start, noise = np.median(scores[:3]), np.median(abs(np.diff(later)))
    sign = -1 if run.score_name == "loss" else 1
    # A restart of CNS takes the score back to where it began, so only the best tenth counts.
    share = 90 if "cns" in run.job else 25
    late = np.percentile(sign * later, share)
    if late <= sign * start + noise:
        yield Finding(
            f"The {run.score_name} has not clearly improved",
            f"It began at {number(start)}, and its median in the run's second half was "
            f"{number(np.median(later))}. Unless the start was already good, selection "
            "does no better than chance, or drift outweighs it.",
        )
    else:
        evidence = f"from {number(start)} to {number(sign * late)}"
        yield Passed(f"The {run.score_name} has improved", evidence)


def _timescales(run: Run) -> Iterator[Outcome]:
    mu, tau = _later_half(run, "mu"), _later_half(run, "tau")
    is_tuned = (
        run.settings.get("dsml.selection") == "future" and run.settings["dsml.tuner"] != "off"
    )
    is_halving = "mutants" in run.history and "critical_path" not in run.history
    if not is_tuned or is_halving or not len(tau):
        return
    limit = run.settings.get("dsml.max_tau", math.inf)
    if np.median(tau) >= 0.8 * limit:
        yield Finding(
            "The timescale τ is stuck at its limit",
            f"It stayed near dsml.max_tau = {limit:,} for most of the run's second half. Raise the "
            "limit if the score still improves; on a plateau a longer τ only adds cost.",
        )
    elif np.mean(tau <= mu) > 0.5:
        yield Finding(
            "The tuner keeps τ at its lower limit, μ",
            "It found no gain in looking ahead, and scores the mutants as they are. That is right "
            "if the score has no lag; otherwise start from a longer dsml.tau.",
            is_problem=False,
        )
    elif np.median(mu) < 1.2:
        yield Finding(
            "The tuner keeps μ at its lower limit, one step",
            "That is often best. If the system has a time step, a shorter one may do better still.",
            is_problem=False,
        )
    else:
        yield Passed("The tuner keeps μ and τ clear of their limits")


def _candidates_per_generation(run: Run) -> float:
    for column in {"samples", "mutants"} & run.history.keys():
        return float(np.mean(run.history[column]))
    arms = 2 if run.settings.get("dsml.tuner") == "rdsa" else 1
    return arms * float(run.settings.get("dsml.mutants", math.nan))


def _failures(run: Run) -> Iterator[Outcome]:
    failed = int(run.arrays.get("progress/non_finite", 0))
    if not failed and "progress/non_finite" in run.arrays and not run.posterior:
        yield Passed("No evaluation failed")
    if not failed or run.posterior:  # whose own warning says when they matter
        return
    share = min(failed / (_candidates_per_generation(run) * result(run, "generations")), 1)
    many = share >= 0.05
    yield Finding(
        "Many evaluations failed" if many else "Some evaluations failed",
        f"{failed:,} candidates"
        + (f", about {number(100 * share, 2)}% of all," if share > 0 else "")
        + " failed or had no finite score, and were ranked last. "
        "Look for overflow in the model, or narrow the range that is searched.",
        is_problem=many,
    )


def _ranks(usage: ranks.Usage) -> Iterator[Outcome]:
    count, busy = len(usage.busy), float(usage.busy.mean())
    if count > 1 and busy <= 0.5:
        cause = f", held back by {usage.held_back_by}" if usage.held_back_by else " at most"
        remedy = (
            'If evaluations take uneven times, set cns.order = "arrival". If they take under a '
            "millisecond, a sweep over seeds uses the ranks better."
            if usage.is_wide
            else 'Make the job as wide as its ranks: put parallel = "ranks" at its top.'
        )
        detail = f"The {count} ranks were busy for {100 * busy:.0f}% of the time{cause}. {remedy}"
        yield Finding("The ranks were mostly idle", detail, is_about_speed=True)
    elif count > 1 and usage.held_back_by:
        yield Passed("The ranks were mostly busy", f"{busy:.0%} of the time")
    if usage.lost:
        detail = f"{usage.lost} of {count} died; others did their work."
        yield Finding("Ranks were lost", detail, is_about_speed=True)


@functools.lru_cache(maxsize=1)
def _outcomes(comparison: Comparison) -> list[tuple[str, Outcome]]:
    """Each with the name of its run."""
    of_model = (model_checks.correlation, model_checks.coverage, model_checks.bounds)
    of_answer = (limits.constraints, limits.bounds)
    of_course = (_selection, _progress, _timescales, _failures)
    each: list[tuple[str, Outcome]] = [
        (comparison.name_of(run), finding)
        for run in comparison.runs
        for check in (_ending, _warnings, *of_answer, *of_model, *of_course)
        for finding in check(run)
        if isinstance(finding, Finding) or run.status.get("state") != "failed"
    ]
    for use in ranks.usages(comparison):  # a sweep's ranks are not those of one of its runs
        own = [one for one in _ranks(use) if isinstance(one, Finding) or not comparison.sweeps]
        each += [(use.name, one) for one in own]
    for sweep in comparison.sweeps:
        missing = sweep.status.get("members", 0) - len(sweep)
        if missing > 0:
            detail = f"{missing:,} of its members have no checkpoint, and are not shown. "
            detail += sweep.status.get("message", "")
            is_problem = sweep.status.get("state") == "failed"
            each.append((sweep.path.name, Finding("The sweep is incomplete", detail, is_problem)))
    return each


def examine(comparison: Comparison) -> list[Finding]:
    """Problems first, and each kind once."""
    kinds: dict[str, Finding] = {}
    for name, finding in _outcomes(comparison):
        if isinstance(finding, Finding):
            first = kinds.setdefault(finding.headline, replace(finding, names=[]))
            first.names += [name] if len(comparison.runs) > 1 else []
    return sorted(kinds.values(), key=lambda finding: not finding.is_problem)


def checked(comparison: Comparison) -> list[str]:
    """The checks that were passed. One that does not apply, or has too few rows, is not listed."""
    passed = [each for _, each in _outcomes(comparison) if isinstance(each, Passed)]
    if len(comparison.runs) > 1:
        counts = Counter(each.claim for each in passed)
        return [
            f"{claim} ({count:,} of {len(comparison.runs):,} runs)."
            for claim, count in counts.items()
        ]
    return [
        f"{each.claim}: {each.evidence}." if each.evidence else f"{each.claim}." for each in passed
    ]
