"""A command's numbers, found by their order on a line or by the names that the job gives them."""

import numpy as np
import pytest

import dsml

LINE = "[parameters]\nk = { lower = 0, upper = 5 }\n[cns]\n[stop]\ncost = 30\n"
LIMIT = "[constraints]\nsize = { upper = 4 }\n"
BOTH = '[objectives]\nCost = "min"\nreach = "max"\n'


def printing(*values, text):
    formats = text.replace("#", "%.17g")
    return f"awk -v k=$1 'BEGIN {{ printf \"{formats}\\n\", {', '.join(values)} }}'"


@pytest.mark.parametrize(
    "text, keys",
    [
        ("k size loss\\n# # #", 'columns = ["", "size", "loss"]'),
        ("#,#,#", 'columns = ["echo", "size", "cost"]\nscore_label = "cost"'),
        ("k: #\\nsize = #\\n#", ""),
        ("k: #\\nsize = #, error = #\\n7 8", 'columns = ["", "last"]\nscore_label = "error"'),
    ],
)
def test_a_loss_and_a_limited_output(script_run, text, keys):
    script = printing("k", "2 * k", "(k - 3)^2", text=text)
    run = script_run(script, ["{k}"], f"{keys}\n{LINE}{LIMIT}")
    run.train()
    rows = dsml.load(run.folder).evaluations
    np.testing.assert_allclose(rows["size"], 2 * rows["k"])
    np.testing.assert_allclose(rows["loss"], (rows["k"] - 3) ** 2)
    assert run.summary["parameters"]["k"] == pytest.approx(2, abs=0.01)
    assert run.summary["cost"] == round(run.summary["cost"])  # a score is never the cost


@pytest.mark.parametrize(
    "text, keys",
    [("reach: #, cost = #", ""), ("#; #", 'columns = ["reach", "cost"]')],
)
def test_objectives_need_no_score(script_run, text, keys):
    run = script_run(printing("k", "k^2 - 9", text=text), ["{k}"], f"{keys}\n{LINE}{BOTH}")
    run.train()
    rows = dsml.load(run.folder).evaluations
    np.testing.assert_allclose(rows["reach"], rows["k"])
    np.testing.assert_allclose(rows["Cost"], rows["k"] ** 2 - 9)
    assert run.summary["non_finite"] == 0


@pytest.mark.parametrize(
    "script, keys, cause",
    [
        ("echo 1 2 3", 'columns = ["loss", "size"]', "has 3 numbers, and system.columns names 2"),
        ("echo 1 2", "", "one of several numbers, system.columns"),
        ("echo cost 1", BOTH, 'left no reach in stdout.txt: it does not hold "reach"'),
        ("echo cost 1, reach nan", BOTH, "gave the reach nan"),
        ("echo 1 2", BOTH, "name them in system.columns"),
    ],
)
def test_a_number_that_is_not_there_is_named(script_run, script, keys, cause):
    run = script_run(script, ["{k}"], f"retries = 0\n{keys}\n{LINE}non_finite = 1")
    assert cause in run.train(status=1).stderr


@pytest.mark.parametrize(
    "keys, cause",
    [
        ('columns = ["a", "b"]', 'system.columns must call one of its numbers "loss"'),
        ('columns = ["loss", "b"]\nsense = "reward"', 'one of its numbers "reward"'),
        ('columns = ["loss", "Loss"]', 'lists "Loss" twice'),
        ('columns = ["loss", "a", "a"]', 'lists "a" twice'),
        ('columns = ["loss", "a"]\noutputs = ["a:"]', '"a", which is one of system.columns'),
        ('columns = ["loss", "a"]\nscore_label = "a"', 'system.score_label says that is "a"'),
        ('columns = ["loss"]\nresiduals = 2', "columns cannot stand beside system.residuals"),
        (f'columns = ["cost", "raech"]\n{BOTH}', "objectives.reach is not one of system.columns"),
        (f'score_label = "loss"\n{BOTH}', "score_label cannot stand beside [objectives]"),
    ],
)
def test_names_that_cannot_be_right_are_refused(script_run, keys, cause):
    assert cause in script_run("", ["{k}"], f"{keys}\n{LINE}").train(status=2).stderr
