"""Sums that all evaluations add to, and that are shared once a generation."""

import numpy as np
import pytest
from harness import PLUGINS

import dsml

MODEL = """
totals = 2

def loss(x, totals):
    return {"loss": x @ x, "seen": totals[0], "totals": [1, x[0]]}
"""
VECTORIZED = """
totals, vectorized = 2, True

def loss(x, totals):
    added = np.stack([np.ones(len(x)), x[:, 0]], axis=1)
    return {"loss": (x * x).sum(axis=1), "seen": totals[0], "totals": added}
"""
SCRIPT = """
awk -v a="$1" -v b="$2" -v seen="$3" 'BEGIN {
  printf "loss: %.17g\\nseen: %s\\ntotals[0]: 1\\ntotals[1]: %s\\n", a * a + b * b, seen, a }'
"""
REST = "dimension = 2\n[cns]\n[run]\nshare = 'always'\nevaluations = true\n[summary]\nsamples = 2\n"


@pytest.fixture(params=["plain", "vectorized", "command", "plug-in"])
def make(request, model_run, script_run, new_run):
    keys = "totals = 2\nscore_label = 'loss:'\noutputs = ['seen:', 'totals[0]:', 'totals[1]:']\n"
    return {
        "plain": lambda: model_run(MODEL, REST),
        "vectorized": lambda: model_run(VECTORIZED, REST),
        "command": lambda: script_run(SCRIPT, ["{x}", "{totals}"], keys + REST),
        "plug-in": lambda: new_run(f"[system]\nlibrary = '{PLUGINS}/totalling.so'\n{REST}"),
    }[request.param]


def test_a_generation_sees_the_sums_of_those_before_on_any_ranks(make):
    whole, broken = make(), make()
    whole.train("stop.generations=5")
    broken.train("stop.generations=2", ranks=3)
    broken.train("stop.generations=5", ranks=2)
    assert broken.bits() == whole.bits()
    rows = dsml.load(whole.folder).evaluations
    assert not [name for name in rows if "totals" in name]
    trained = int(whole.summary["cost"])
    generations, seen = rows["generation"][:trained], rows["seen"][:trained]
    assert seen.tolist() == np.searchsorted(generations, generations).tolist()
    assert whole["state/totals"] == pytest.approx([trained, rows["x[0]"][:trained].sum()])
    assert set(rows["seen"][trained:]) == {trained}


@pytest.mark.parametrize(
    ("source", "setting", "status", "message"),
    [
        (MODEL, "cns.order=arrival", 2, 'must be "generation" with totals'),
        (MODEL.replace("= 2", "= 901"), "seed=1", 2, "the limit is 900"),
        (MODEL.replace("[1, x[0]]", "[1]"), "seed=1", 1, "must have 2 numbers"),
    ],
    ids=["arrival", "many", "short"],
)
def test_a_slip_is_refused(model_run, source, setting, status, message):
    assert message in model_run(source, REST).train(setting, status=status).stderr
