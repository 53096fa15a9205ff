"""Points are scored once, finite spaces are used up, and a search starts from earlier ones."""

import numpy as np
import pytest
from costly import calls, take_calls
from harness import DSML, execute

GRID = """
[system]
python = "model.py"
[parameters]
k = { choices = ["a", "b", "c"] }
n = { kind = "integer", lower = 1, upper = 5 }
[cns]
"""
MIXED = GRID.replace("[cns]", 'rate = { kind = "log", lower = 1e-4, upper = 10 }\n[cns]')
MODEL = """
import math, random
def loss(k, n, rng, rate=0.1, noise="none", broken=False):
    print(k, n, rate, file=open("calls", "a"))
    extra = rng.normal() if noise == "drawn" else random.random() if noise == "hidden" else 0
    return {"a": 1, "b": 0, "c": 2}[k] + abs(n - 3) + math.log10(10 * rate) ** 2 + extra
"""
OUTAGE = "+ (math.nan if n >= 3 and os.path.exists('down') else 0)"


@pytest.fixture(autouse=True)
def model(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


@pytest.mark.parametrize("seed", range(5))
def test_a_finite_space_is_used_up(new_run, seed):
    run = new_run(GRID)
    run.train(f"seed={seed}")
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", 0)
    assert run.summary["parameters"] == {"k": "b", "n": 3}
    assert len(calls(run)) == 15
    # Up to three repeats look for hidden noise, and one confirms the answer.
    assert calls(run).total() == run.summary["cost"] + 1 <= 19


def test_the_points_that_a_search_never_draws_are_listed(new_run, model):
    model.write_text(
        "def feasible(n, m):\n    return n != m\n"
        "def loss(n, m):\n    print(n, m, file=open('calls', 'a'))\n"
        "    return -1 if (n, m) == (40, 2) else n + m\n"
    )
    bounds = '{ kind = "integer", lower = 1, upper = 40, start = 2, spread = 1 }'
    job = f'[system]\npython = "model.py"\n[parameters]\nn = {bounds}\nm = {bounds}\n'
    job += "[cns]\nmax_samples = 48"
    run, pieced = new_run(job), new_run(job)
    run.train()
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", -1)
    assert len(calls(run)) == 40 * 39 >= calls(run).total() - 6
    for cost in (300, 900):
        pieced.train(f"stop.cost={cost}")
    pieced.train()
    assert pieced.bits() == run.bits()


def test_an_endless_space_with_nothing_new_ends_too(new_run, model):
    model.write_text("def loss(n):\n    return abs(n - 2)")
    run = new_run('[system]\npython = "model.py"\n[parameters]\nn = { kind = "integer" }\n[cns]')
    run.train("stop.cost=1e6", "cns.max_samples=16")
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("converged", 0)


def test_remembering_changes_the_cost_and_not_the_search(new_run):
    remembering, forgetting = new_run(MIXED), new_run(MIXED)
    remembering.train("stop.generations=600", "cns.costly=false")
    repeats = calls(remembering).total() - len(take_calls(remembering))
    forgetting.train("stop.generations=600", "cns.costly=false", "cns.remember=false")
    assert repeats <= 6 < calls(forgetting).total() - len(calls(forgetting))
    for name in ("history/batch", "history/loss", "state/x"):
        assert np.array_equal(remembering[name], forgetting[name])


@pytest.mark.parametrize("noise", ["drawn", "hidden"])
def test_points_with_noise_are_scored_again(new_run, noise):
    run = new_run(GRID)
    run.train(f"system.noise={noise}", "stop.cost=400")
    assert run.summary["stop_reason"] == "cost"
    assert run.summary["standard_error"] > 0


def test_noise_that_only_the_answer_shows_is_measured(new_run, model):
    model.write_text(
        "import random\ndef loss(k, n):\n    return random.random() if (k, n) == ('c', 5) else 9"
    )
    run = new_run(GRID)
    run.train("seed=2")
    assert run.summary["samples"] == 64
    assert run.summary["loss"] == pytest.approx(0.5, abs=0.25)


def test_a_space_in_which_all_failed_is_a_failure_until_the_model_is_mended(new_run, model):
    model.write_text(MODEL.replace("+ extra", "+ math.nan"))
    run = new_run(GRID)
    assert "no candidate had a finite loss" in run.train(status=1).stderr
    model.write_text(MODEL)
    run.train()
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", 0)


def start_from(new_run, tmp_path, text, job=GRID):
    (tmp_path / "earlier.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return new_run(job + '[start]\nevaluations = "earlier.csv"\n')


def test_the_points_of_an_export_are_not_run_again(new_run, tmp_path):
    first = new_run(GRID)
    first.train("stop.generations=2")
    before = set(take_calls(first))
    second = start_from(
        new_run, tmp_path, execute(DSML, "export", first.folder, "--evaluations").stdout
    )
    second.train("stop.generations=1", ranks=2)
    (tmp_path / "earlier.csv").unlink()
    second.train()
    assert second.summary["stop_reason"] == "exhausted"
    assert len(before & set(calls(second))) == 1  # the best, to confirm it
    assert len(before | set(calls(second))) == 15


@pytest.mark.parametrize(
    "text",
    [
        "k,n,rate,loss\nc,5,0.25,-7.5\na,1,2,3\nb,2,1,\n",
        b"\xef\xbb\xbfOur trials;;;;\r\n;;;;\r\nNotes;LOSS;Rate;N;K\r\n"
        b"good;-7,5;0,25;5,0;C\r\n;3;2;1;a\r\n",
        "k\tn\trate\tloss\tstatus\nc\t5\t2.5E-01\t-8\tok\nc\t5\t0.25\t-7\tok\nb\t3\t0.1\t-99\texit_1\n",
    ],
    ids=["plain", "spreadsheet", "repeats"],
)
def test_the_best_of_them_is_the_answer_once_it_is_confirmed(new_run, tmp_path, model, text):
    model.write_text(MODEL.replace("+ extra", "if (k, n, rate) != ('c', 5, 0.25) else -7.5"))
    run = start_from(new_run, tmp_path, text, MIXED)
    run.train("stop.generations=3")
    assert run.summary["parameters"] == {"k": "c", "n": 5, "rate": 0.25}
    assert (run.summary["loss"], run.summary["warnings"]) == (-7.5, [])
    assert calls(run)["c 5 0.25"] == 3  # with the look for noise and the final score


@pytest.mark.parametrize("order", ["generation", "arrival"])
@pytest.mark.parametrize("job", [GRID, MIXED], ids=["finite", "mixed"])
def test_the_scores_of_another_model_are_set_aside(new_run, tmp_path, job, order):
    rows = [f"{k},{n},0.1,{abs(n - 5) + (k != 'c') - 9}" for k in "abc" for n in range(1, 6)]
    text = "\n".join(["k,n,rate,loss", *rows])
    run = start_from(new_run, tmp_path, text, f'{job}order = "{order}"\n')
    assert "start.evaluations was set aside" in run.train("stop.cost=600").stderr
    assert (run.summary["parameters"]["k"], run.summary["parameters"]["n"]) == ("b", 3)
    assert run.summary["loss"] == pytest.approx(0, abs=1e-6)
    assert run["history/loss"].min() >= 0


@pytest.mark.parametrize("first_budget", [12, 100])
def test_points_that_failed_in_an_outage_are_tried_again(new_run, tmp_path, model, first_budget):
    model.write_text("import os\n" + MODEL.replace("+ extra", OUTAGE))
    (tmp_path / "down").mkdir()
    run = new_run(GRID)
    run.train(f"stop.cost={first_budget}")
    assert run.summary["loss"] > 0
    assert 0 < run.summary["non_finite"] <= 9
    (tmp_path / "down").rmdir()
    run.train("stop.cost=200")
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", 0)


def test_a_file_that_covers_the_space_leaves_only_its_best_to_run(new_run, tmp_path):
    rows = [f"{k},{n},{abs(n - 3) + 'bac'.index(k)}" for k in "abc" for n in range(1, 6)]
    run = start_from(new_run, tmp_path, "\n".join(["k,n,loss", *rows]))
    run.train()
    assert (run.summary["parameters"], run.summary["loss"]) == ({"k": "b", "n": 3}, 0)
    assert set(calls(run)) == {"b 3 0.1"}


@pytest.mark.parametrize("surrogate", ["false", "true"])
def test_the_search_begins_from_what_they_show(new_run, tmp_path, surrogate):
    """Over ten seeds, against the same job started cold."""
    job = '[system]\nname = "sphere"\ndimension = 5\n[run]\nevaluations = true\n[cns]\nmean = 3\n'
    costs = []
    for seed in range(10):
        first = new_run(job)
        first.train("stop.target=1e-5", f"seed={seed}")
        warm = start_from(
            new_run, tmp_path, execute(DSML, "export", first.folder, "--evaluations").stdout, job
        )
        cold = new_run(job)
        for run in warm, cold:
            run.train("stop.target=1e-8", f"seed={seed + 100}", f"cns.surrogate={surrogate}")
        costs.append((warm.summary["cost"], cold.summary["cost"]))
    warm, cold = np.median(costs, axis=0)
    # The surrogate solves a sphere in two generations even so.
    assert warm < (0.7 if surrogate == "true" else 0.5) * cold


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k,n,rate,loss\na,1,1,2\nd,1,1,2", 'earlier.csv:3: column "k": "d" is none of the job'),
        ("k,n,rate,loss\na,1.5,1,2", 'earlier.csv:2: column "n": 1.5 is not a whole number'),
        ("k,n,rate,loss\na,6,1,2", 'earlier.csv:2: column "n": 6 is outside the job\'s bounds'),
        ("k,n,rate,loss\na,1,0,2", 'earlier.csv:2: column "rate": 0 is not above 0'),
        ("k,n,rate,loss\na,1,,2", 'earlier.csv:2: column "rate": the value is missing'),
        ("k,n,rate,loss\na,1,1,low", 'earlier.csv:2: column "loss": "low" is not a number'),
        ("k,n,loss\na,1,2", 'earlier.csv:1: no column is named "rate"'),
        ("k,n,rate,reward\na,1,1,2", 'no column is named "loss"'),
        (
            "generation,k,n,rate,depth,loss,status,host\n1,a,1,1,4,2,ok,h",
            'column "depth": this job',
        ),
        ("k,n,rate,loss\n", "no row has a loss"),
    ],
)
def test_a_file_that_does_not_fit_is_named_with_its_row_and_column(
    new_run, tmp_path, text, message
):
    run = start_from(new_run, tmp_path, text, MIXED)
    assert message in run.train(status=2).stderr
    assert not run.folder.exists()


def test_only_a_search_starts_from_evaluations(new_run, tmp_path):
    run = start_from(new_run, tmp_path, "x,reward\n1,2", '[system]\nname = "walk"\n[dsml]\n')
    assert "start.evaluations needs [cns]" in run.train(status=2).stderr


def test_the_surrogate_asks_about_each_sample_once(new_run, model):
    model.write_text(
        "def feasible(x):\n    print('asked', *x, file=open('calls', 'a'))\n    return x[0] > -1\n"
        "def loss(x):\n    return abs(x).sum()\n"
    )
    run = new_run('[system]\npython = "model.py"\ndimension = 4\n[cns]\nsurrogate = true')
    run.train("stop.generations=20", "cns.descent=false")
    assert run["progress/rounds"] > 20  # some generations took several
    assert calls(run).total() <= len(calls(run)) + 5
