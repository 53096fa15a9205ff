"""The laws and the exam. That training works is a check of dsml-papers."""

import numpy as np
import pytest

UNITS = 12
PLANTED = f"""
[system]
name = "meta-learner"
units = {UNITS}
wander = 0
relaxation = 1e12
leak = 0
exam_tasks = 100
[cns]
field = "mutator"
steps = 1
sigma = 1e-9
[stop]
generations = 1
"""


def exam_of_delta_rule(new_run, rate, answer_weight=1, *settings):
    """With small weights into a hidden unit and a large one out, it is linear."""
    mutator, small = np.zeros(44), 1e-4
    mutator[[0, 1, 5]] = -small, answer_weight * small, rate / small
    mutator[[24, 28]] = small, 1 / small
    run = new_run(PLANTED)
    run.train(f"cns.mean={mutator.tolist()}", *settings)
    return run.summary["metrics"]


@pytest.mark.parametrize("rate", [0.2, 0.8])
def test_a_planted_delta_rule_learns_as_least_mean_squares_does(new_run, rate):
    loss = 1.0
    for _ in range(2 * UNITS):
        loss += (rate**2 * (loss * (UNITS + 2) / UNITS + 0.5**2) - 2 * rate * loss) / UNITS
    metrics = exam_of_delta_rule(new_run, rate)
    assert metrics["loss_alone"] == pytest.approx(loss, rel=0.05)
    assert metrics["loss_misled"] > 1.1
    # Beyer's rate of progress on a sphere, c² / 2 in log distance for each d generations.
    theory = UNITS**2 * np.log(2) / 1.538753**2
    assert metrics["uniform_halving_time"] == pytest.approx(theory, rel=0.05)


def test_the_laws_favour_no_rule_over_its_opposite(new_run):
    plain = exam_of_delta_rule(new_run, 0.5)
    turned = exam_of_delta_rule(new_run, 0.5, -1, "system.negated=true")
    assert turned["loss_alone"] == pytest.approx(plain["loss_alone"], rel=0.06)
    assert exam_of_delta_rule(new_run, 0.5, 1, "system.negated=true")["loss_alone"] > 2


def test_a_mutation_is_the_product_of_two_messages_and_the_mutator_is_blind(new_run):
    run = new_run('[system]\nname = "meta-learner"\nunits = 3\nexam_tasks = 0\n[dsml]\nmu = 1\n')
    laws = ["system.leak=0.01", "system.relaxation=2", "system.wander=0.3"]
    fields = 'history.fields=["weights", "messages", "mutator"]'
    run.train(*laws, fields, "dsml.selection=none", "stop.generations=200")
    weights = run["history/state/weights"].reshape(-1, 3, 3)
    outputs, inputs = run["history/state/messages"].reshape(-1, 2, 3).swapaxes(0, 1)
    changes = inputs[1:, :, None] * outputs[1:, None, :] / np.sqrt(3)
    assert weights[1:] == pytest.approx(0.99 * weights[:-1] + changes, abs=1e-6)
    mutator = run["history/state/mutator"]
    kicks = mutator[1:] - 0.5 * mutator[:-1]
    assert kicks.mean() == pytest.approx(0, abs=0.01)
    assert kicks.std() == pytest.approx(0.3, rel=0.03)
