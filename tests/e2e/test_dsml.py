"""DSML's tuners and selections, in whole runs."""

import csv

import numpy as np
import pytest
from harness import PLUGINS, Run

VARIANTS = [
    "dsml.tuner=auto",
    "dsml.tuner=rdsa",
    "dsml.selection=fixed",
    "dsml.selection=replicator",
]
OU = '[system]\nname = "ou"\nreward_noise = 1\n[dsml]\n[run]\nshare = "always"\n'
RELAY = '[system]\nname = "relay"\n[dsml]\n[history]\nrows = 2000\n'
PROBE = f'[system]\nlibrary = "{PLUGINS}/probe.so"\n[dsml]\n[run]\nshare = "always"\n'


def over_seeds(new_run, job, seeds, *settings):
    sweep = new_run(f"{job}[sweep]\nseed = {list(range(seeds))}\n")
    sweep.train(*settings)
    with (sweep.folder / "sweep.csv").open() as file:
        return [Run(sweep.job, sweep.folder / row["folder"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("variant", VARIANTS)
def test_same_bits_across_ranks_and_stops(new_run, variant):
    whole, broken = new_run(OU), new_run(OU)
    whole.train(variant, "stop.generations=300")
    for generations, ranks in [(3, None), (40, None), (141, 3), (300, None)]:
        broken.train(variant, f"stop.generations={generations}", ranks=ranks)
    assert broken.bits() == whole.bits()


@pytest.mark.parametrize("variant", [*VARIANTS[:2], VARIANTS[-1]])
def test_same_bits_when_the_winner_is_made_again(new_run, variant):
    whole, broken = new_run(PROBE), new_run(PROBE)
    settings = [variant, "system.floats=210000", "dsml.mutants=10", "dsml.mu=1", "dsml.tau=2"]
    whole.train(*settings, "stop.generations=12")
    for generations, ranks in [(2, None), (3, None), (7, 2), (12, None)]:
        broken.train(*settings, f"stop.generations={generations}", ranks=ranks)
    assert broken.bits() == whole.bits()


def test_the_scale_and_origin_of_the_reward_change_nothing(new_run):
    def trained(*settings):
        run = new_run(RELAY)
        run.train("stop.cost=1e6", *settings)
        return [run[path].tolist() for path in ["history/mu", "history/tau", "state/trail"]]

    plain = trained()
    assert len(set(plain[1])) > 2
    assert trained("system.reward_scale=1e-7") == plain
    assert trained("system.reward_scale=3e5", "system.reward_shift=-1e9") == plain


def test_a_loss_is_tuned_downward(new_run):
    reward, loss = new_run(PROBE), new_run(PROBE)
    reward.train("stop.cost=2e5")
    loss.train("stop.cost=2e5", "system.sense=loss")
    assert -loss["state/x"] == pytest.approx(reward["state/x"], rel=0.3)
    assert loss["history/tau"][-1] <= 3


@pytest.mark.parametrize(("before", "after", "change_at"), [(0, 12, 5e4), (12, 0, 1e4)])
def test_it_follows_a_lag_that_changes(new_run, before, after, change_at):
    lags = [f"system.lag={before}", f"system.later_lag={after}", f"system.change_at={change_at}"]
    runs = over_seeds(new_run, RELAY, 9, *lags, "stop.cost=3e6", 'history.fields=["changed"]')
    taus = {
        before: np.median(
            [run["history/tau"][run["history/state/changed"] == 0][-1] for run in runs]
        ),
        after: np.median([run["history/tau"][-1] for run in runs]),
    }
    assert taus[0] <= 2
    assert 12 < taus[12] < 100


def test_tau_stays_put_where_the_reward_is_constant(new_run):
    flat = ["system.lag=0", "system.reward_scale=0", "stop.cost=2e6"]
    for run in over_seeds(new_run, RELAY, 3, *flat):
        assert run["history/tau"].max() <= 100
        assert not run["history/spread"].any()


def test_the_replicator_leaves_the_effective_size_and_records_lineage(new_run):
    job = '[system]\nname = "walk"\ndrift = 0\n[dsml]\nselection = "replicator"\nmu = 1\ntau = 2\n'
    run = new_run(job)
    run.train("dsml.mutants=2000", "dsml.effective_size=1600", "stop.generations=1")
    # Normal scores keep exp(-pressure^2) of the population, and their mean moves by the pressure.
    pressure = np.sqrt(-np.log(0.8))
    assert run["history/pressure"][0] == pytest.approx(pressure, rel=0.05)
    assert run["replicator/population/x"].mean() == pytest.approx(pressure, abs=0.08)

    run = new_run(job)
    run.train("dsml.lineage_rows=8", "stop.generations=20")
    lineage, members = run["replicator/lineage"], run["replicator/population/x"]
    assert lineage.shape == (8, 100)
    assert [len(set(row)) for row in lineage] == run["history/parents"][-8:].tolist()
    assert np.array_equal(np.diff(members) == 0, np.diff(lineage[-1]) == 0)
    assert run["state/x"] == members.max()


@pytest.mark.parametrize(("size", "parents"), [(1, 1), (100, 100)])
def test_the_replicator_spans_greedy_to_neutral(new_run, size, parents):
    run = new_run(OU)
    run.train("dsml.selection=replicator", f"dsml.effective_size={size}", "stop.generations=30")
    assert np.median(run["history/parents"]) == parents


def test_the_replicator_drops_members_that_are_not_finite(new_run):
    run = new_run(PROBE)
    run.train("dsml.selection=replicator", "system.nan_above=3", "stop.generations=50")
    assert run["history/non_finite"].sum() > 50
    assert np.isfinite(run["history/best"]).all()


def test_the_replicator_escapes_a_trap_that_holds_greedy_selection(new_run):
    job = '[system]\nname = "ledge"\n[dsml]\n[history]\nrows = 4\n'

    def escapes(setting):
        runs = over_seeds(new_run, job, 10, setting, "stop.cost=1e6")
        return sum(run.summary["reward"] > 0.5 for run in runs)

    assert escapes("dsml.selection=replicator") >= 8
    assert escapes("dsml.tuner=off") == 0
