"""dsml check names each fault, and no other."""

import re

import pytest
from harness import DSML, PLUGINS, ROOT, execute

FLAWED = f'[system]\nlibrary = "{PLUGINS}/flawed.so"\n'


def check(run, *settings, status):
    return execute(DSML, "check", run.job, *(f"--set={key}" for key in settings), status=status)


@pytest.mark.parametrize("vectorised", ["true", "false"])
@pytest.mark.parametrize(
    ("flaw", "subject", "detail"),
    [
        ("global", "hidden state", "differs in the reward"),
        ("scratch", "hidden state", "scratch"),
        ("rand", "own randomness", "calls rand"),
        ("process", "own randomness", "two processes"),
        ("no_noise", "clones", "never diverge"),
        ("not_finite", "non-finite scores", "NaN or infinite"),
        ("score_writes", "score", "changes the field x"),
        ("advance", "advance", "differs from step and score"),
    ],
)
def test_a_fault_is_named(new_run, flaw, subject, detail, vectorised):
    settings = f"system.flaw={flaw}", f"system.vectorised={vectorised}"
    done = check(new_run(FLAWED + "[dsml]"), *settings, status=1)
    ((found, message),) = re.findall(r"^FAULT +(.*?): (.*)", done.stdout, re.M)
    assert found == subject
    assert detail in message
    assert "flawed has 1 fault" in done.stderr


@pytest.mark.parametrize(
    ("flaw", "subject"), [("mixed_lanes", "lanes"), ("global", "hidden state"), ("rand", "own")]
)
@pytest.mark.parametrize("rest", ["objective = true\n[cns]", "[dsml]"])
def test_objectives_are_checked_too(new_run, flaw, subject, rest):
    done = check(new_run(FLAWED + rest), f"system.flaw={flaw}", status=1)
    assert f"FAULT   {subject}" in done.stdout


@pytest.mark.parametrize(
    "rest",
    [
        "[dsml]",
        'flaw = "rare_noise"\n[dsml]',
        'flaw = "no_noise"\n[cns]\nfield = "x"',
        "[dsml]\n[sweep]\nseed = [1, 2]",
    ],
)
def test_a_sound_model_passes_and_is_timed(new_run, rest):
    output = check(new_run(FLAWED + rest), status=0).stdout
    assert re.search(r"^time +step: [\d.]+ [num]?s", output, re.M)
    assert "warning" not in output


def test_a_flat_score_is_only_a_warning(new_run):
    assert (
        "warning reward" in check(new_run(FLAWED + "[dsml]"), "system.flaw=flat", status=0).stdout
    )


@pytest.mark.parametrize(
    ("flaw", "status", "message"),
    [
        ("fails", 1, "out of fuel"),
        ("crashes", 1, "crashed: Aborted"),
        ("exits", 1, "ended the process"),
        ("unheard_of", 2, "system.flaw"),
    ],
)
def test_a_model_that_cannot_run_is_reported(new_run, flaw, status, message):
    assert message in check(new_run(FLAWED + "[dsml]"), f"system.flaw={flaw}", status=status).stderr


@pytest.mark.parametrize("job", ["ou", "rastrigin", "wiener"])
def test_built_in_systems_pass_and_nothing_is_written(tmp_path, job):
    execute(DSML, "check", ROOT / f"jobs/{job}.toml", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "subject"),
    [
        ("calls = []\ndef loss(x):\n    calls.append(1)\n    return len(calls)", "hidden state"),
        ("def loss(x):\n    return np.random.default_rng().normal()", "own randomness"),
        ("vectorized = True\ndef loss(x):\n    return x[:, 0] - x.mean()", "lanes"),
    ],
)
def test_python_models_are_checked_too(new_run, tmp_path, model, subject):
    (tmp_path / "mine.py").write_text("import numpy as np\n" + model)
    run = new_run('[system]\npython = "mine.py"\ndimension = 2\n[cns]')
    assert f"FAULT   {subject}" in check(run, status=1).stdout


@pytest.mark.parametrize(
    ("flaw", "rest", "subject"),
    [
        *((flaw, "[dsml]", "hidden state") for flaw in ("global", "scratch", "rand")),
        ("mixed_lanes", "[dsml]", "lanes"),
        ("mixed_lanes", "objective = true\n[cns]", "lanes"),
        ("score_writes", "[dsml]", "score"),
        ("advance", "[dsml]", "advance"),
    ],
)
def test_training_refuses_what_would_make_it_wrong(new_run, flaw, rest, subject):
    run = new_run(f'{FLAWED}flaw = "{flaw}"\n{rest}\n[stop]\ngenerations = 1\n')
    for _ in range(2):
        assert f"cannot be trained: {subject}: " in run.train(status=2).stderr


def test_training_finds_that_ranks_disagree(new_run):
    rest = '[dsml]\ntuner = "off"\nmutants = 6\nmu = 1\ntau = 2\n[stop]\ngenerations = 1\n'
    run = new_run(f'{FLAWED}flaw = "process"\nvectorised = false\n{rest}')
    assert "two processes" in run.train("run.share=always", ranks=3, status=2).stderr


@pytest.mark.parametrize(
    ("score", "status", "message"),
    [
        ("x[:, 0] ** 2 - x.mean()", 2, "lanes: "),
        ("x[:, 0] ** 2 + 1 + 1e-13 * len(x)", 0, "warning: lanes: "),
        ("x[:, 0] ** 2 + np.random.default_rng().normal(size=len(x))", 0, ""),
    ],
)
def test_training_tells_mixed_rows_from_rounding_and_noise(model_run, score, status, message):
    source = f"vectorized = True\ndef loss(x):\n    return {score}"
    run = model_run(source, "dimension = 2\n[cns]\n[stop]\ngenerations = 2\n")
    errors = run.train(status=status).stderr
    assert message in errors and ("lanes" in errors) == bool(message)


def test_training_finds_a_python_score_that_changes_the_state(model_run):
    source = """
        def init(): return dict(z=0.0)
        def step(s, rng): s.z += rng.normal()
        def reward(s):
            s.z /= 2
            return s.z
    """
    run = model_run(source, "[dsml]\n[stop]\ngenerations = 2\n")
    assert "the score changes the state" in run.train(status=2).stderr


def test_a_costly_objective_pays_for_no_check(model_run, tmp_path):
    source = """
        import time
        vectorized = True
        def loss(x):
            time.sleep(0.26)
            print(len(x), file=open("rows", "a"))
            return x[:, 0] ** 2
    """
    run = model_run(source, "dimension = 2\n[cns]\nsamples = 8\n[stop]\ngenerations = 1\n")
    run.train()
    assert len((tmp_path / "rows").read_text().split()) <= 3  # the round, and the answer


@pytest.mark.parametrize(
    ("b", "limit", "status", "words"),
    [
        ("x[1]", "b.upper", 0, "No fault"),
        ("random.SystemRandom().random()", "b.upper", 1, "FAULT   own randomness"),
        ("x[1]", "c.upper", 1, "FAULT   c: the model gives no number"),
        ("x[1]", "b.max", 2, "did you mean constraints.b.upper"),
    ],
)
def test_objectives_and_constrained_outputs_count(new_run, tmp_path, b, limit, status, words):
    model = tmp_path / "two.py"
    model.write_text(f"import random\ndef objectives(x):\n    return dict(a=x[0], b={b})\n")
    job = f'[system]\npython = "{model}"\ndimension = 2\n[objectives]\na = "min"\nb = "min"'
    done = check(new_run(job), f"constraints.{limit}=1", status=status)
    assert words in done.stdout + done.stderr and "warning" not in done.stdout
