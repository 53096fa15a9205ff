import numpy as np
import pytest
from harness import ROOT

JOB = ROOT / "jobs" / "plastic-rnn.toml"
ALONE = """
[system]
name = "plastic-rnn"
report_steps = 0
[dsml]
selection = "none"
mu = 1
[stop]
generations = 3000
[history]
fields = ["weights", "readout", "activations", "heard", "plasticity", "noise"]
"""


@pytest.mark.parametrize("task", ["xor", "recall"])
def test_a_step_follows_the_stated_laws(new_run, task):
    run = new_run(ALONE)
    laws = ["system.noise=0", "system.plasticity=0.05", "system.decay=0.001", "system.units=5"]
    run.train(*laws, f'system.task="{task}"', "system.delay=3", "stop.generations=40")
    weights, readout, activations, heard, plasticity = (
        run[f"history/state/{name}"]
        for name in ("weights", "readout", "activations", "heard", "plasticity")
    )
    weights = weights.reshape(-1, 7, 5)
    for t in range(1, 40):
        bits = int(heard[t])
        answer = 2 * ((bits >> 3 ^ (bits if task == "xor" else 0)) & 1) - 1
        inputs = np.array([*activations[t - 1], 2 * (bits & 1) - 1, 1])
        drive = inputs @ weights[t - 1]
        x, slope = drive / np.sqrt(1 + drive**2), (1 + drive**2) ** -1.5
        lesson = plasticity[t] * (answer - np.clip(readout[t - 1] @ x, -1, 1))
        change = np.outer(inputs, lesson * readout[t - 1] * slope)
        assert activations[t] == pytest.approx(x)
        assert readout[t] == pytest.approx(0.999 * readout[t - 1] + lesson * x)
        assert weights[t] == pytest.approx(0.999 * weights[t - 1] + change)


def test_the_levels_are_ornstein_uhlenbeck_processes(new_run):
    run = new_run(ALONE)
    run.train("system.relaxation=2", "system.drift=0.1", "system.units=1")
    for name, rest in (("plasticity", 1e-3), ("noise", 0.03)):
        logs = np.log(run[f"history/state/{name}"] / rest)
        assert logs.mean() == pytest.approx(0, abs=0.02)
        assert logs.var() == pytest.approx(0.1**2 / (1 - 0.5**2), rel=0.12)


def test_the_task_needs_memory(new_run):
    """No plasticity finds a bit that the network has long forgotten."""
    rewards = {}
    for delay in (1, 40):
        run = new_run(ALONE)
        levels = ["system.noise=0", "system.plasticity=0.02", "system.drift=0", "system.quiz=64"]
        run.train(*levels, 'system.task="recall"', f"system.delay={delay}", "history.fields=[]")
        rewards[delay] = run.summary["reward"]
    assert rewards[1] > 0.9
    assert rewards[40] < 0.03


def test_selection_finds_levels_at_which_the_rule_works(new_run):
    def metrics(*settings):
        run = new_run(JOB)
        run.train(*settings)
        return run.summary["metrics"]

    selected, control = metrics(), metrics('dsml.selection="none"', "stop.cost=3e4")
    assert selected["intact"] > 0.9 > 0.2 > control["intact"]
    assert selected["noise"] < control["noise"] / 5
    assert selected["new_task_later"] > 0.7 > 0.2 > selected["new_task_later_reset"]
    assert selected["damaged"] < 0.5
    assert selected["damaged_later"] > max(selected["damaged"], selected["damaged_later_reset"])
