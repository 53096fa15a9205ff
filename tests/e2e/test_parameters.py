"""The forms that a parameter can take, and that every reader sees what the model got."""

import csv
import io
import json

import pytest
from harness import DSML, execute

import dsml

# Writes what it is given, with the types that JSON keeps.
WITNESS = """
import json
def loss(**p):
    with open(__file__ + ".calls", "a") as file:
        print(json.dumps(p), file=file)
    return {}
"""
VECTORIZED = """
vectorized = True
one = loss
def loss(**p):
    rows = zip(*(column.tolist() for column in p.values()))
    return [one(**dict(zip(p, row))) for row in rows]
"""
EVERY_FORM = """
width = { lower = 0.1, upper = 0.45, step = 0.1 }
batch = { kind = "log-integer", lower = 1, upper = 3 }
dual = { choices = [true, false] }
mixed = { choices = ["auto", 1, 1.0, 1e15] }
"soil.k" = { choices = [16, 9007199254740993] }
soil.rate = { choices = [2.0] }
soil.n = 3
"time.step" = 2.0
solver = "lsq"
fast = true
same = { lower = 2.5, upper = 2.5 }
still = { start = 0.7, spread = 0 }
"""
HELD = {"soil.rate": 2.0, "soil.n": 3, "time.step": 2.0, "solver": "lsq", "fast": True}
HELD |= {"same": 2.5, "still": 0.7}
BEST = {"width": 0.3, "batch": 2, "dual": False, "mixed": 1.0, "soil.k": 2**53 + 1, **HELD}
MISSES = f"sum(repr(p[name]) != repr(best) for name, best in {BEST}.items())"


@pytest.fixture
def witnessed(new_run, tmp_path):
    def make(parameters, loss, rest="[stop]\ncost = 100000", more=""):
        (tmp_path / "model.py").write_text(WITNESS.format(loss) + more)
        (tmp_path / "model.py.calls").write_text("")
        return new_run(f'[system]\npython = "model.py"\n[parameters]\n{parameters}\n[cns]\n{rest}')

    return make


def calls(run):
    lines = (run.job.parent / "model.py.calls").read_text().splitlines()
    return [json.loads(line) for line in lines]


def typed(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def rows_of(columns, names):
    values = zip(*(columns[name] for name in names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in values]


def export(run, *words):
    return execute(DSML, "export", run.folder, *words).stdout


@pytest.mark.parametrize(("more", "ranks"), [("", 2), (VECTORIZED, None)], ids=["plain", "rows"])
def test_every_reader_has_the_values_and_types_that_the_model_got(witnessed, more, ranks):
    run = witnessed(EVERY_FORM, MISSES, more=more)
    said = run.train("run.share=always", ranks=ranks).stdout
    assert run.summary["stop_reason"] == "exhausted"
    assert (run.summary["loss"], run.summary["warnings"]) == (0, [])
    assert typed([run.summary["parameters"], json.loads(export(run, "-f", "json"))]) == typed(
        [BEST, BEST]
    )
    assert '"width": 0.3,' in (run.folder / "summary.json").read_text()
    table = dict(csv.reader(io.StringIO(export(run))))
    for name, value in BEST.items():
        assert f"  {name} = {json.dumps(value)}\n" in said
        assert table[name] == json.dumps(value).strip('"')

    got = typed(calls(run))
    points = 4 * 3 * 2 * 4 * 2
    assert len(set(got)) == points
    assert len(got) <= points + 6  # the checks for noise, and of rows
    assert {call["width"] for call in calls(run)} == {0.1, 0.2, 0.3, 0.4}
    in_c = rows_of(json.loads(export(run, "--evaluations", "-f", "json")), BEST)
    columns = {name: each.tolist() for name, each in dsml.load(run.folder).evaluations.items()}
    assert typed(in_c) == typed(rows_of(columns, BEST))
    assert set(typed(in_c)) == set(got)

    (run.job.parent / "earlier.csv").write_text(export(run, "--evaluations"))
    again = witnessed(EVERY_FORM, MISSES, '[start]\nevaluations = "earlier.csv"\n[stop]\ncost = 9')
    again.train()
    assert again.summary["stop_reason"] == "exhausted"
    confirmed = set(typed(calls(again)))  # the file's best point, and the job's own start
    assert set(typed([BEST])) < confirmed and len(confirmed) == 2
    assert typed([again.summary["parameters"]]) == typed([BEST])


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("lower = -0.3, upper = 0.3, step = 0.15", [-0.3, -0.15, 0.0, 0.15, 0.3]),
        ("lower = 1.05, upper = 1.4, step = 0.1", [1.05, 1.15, 1.25, 1.35]),
        ("lower = 1e-30, upper = 3e-30, step = 1e-30", [1e-30, 2e-30, 3e-30]),
        (f"lower = 0, upper = 1, step = {1 / 3}", [0.0, 1 / 3, 2 / 3, 1.0]),
        ('kind = "integer", lower = 1, upper = 8, step = 3', [1, 4, 7]),
        ('kind = "integer", log = true, lower = 16, upper = 64, step = 16', [16, 32, 48, 64]),
        ('kind = "log", lower = 0.1, upper = 0.7, step = 0.2', [0.1, 0.3, 0.5, 0.7]),
    ],
)
def test_steps_are_the_decimals_that_a_user_would_write(witnessed, table, values):
    run = witnessed(f"a = {{ {table} }}", "p['a']")
    run.train()
    assert run.summary["stop_reason"] == "exhausted"
    assert repr(sorted({call["a"] for call in calls(run)})) == repr(values)


def test_a_log_integer_is_spread_over_its_decades_and_found(witnessed):
    table = 'n = { kind = "log-integer", lower = 1, upper = 1e6 }'
    run = witnessed(table, "abs(p['n'] - 37)", "samples = 40\n[stop]\ngenerations = 20")
    run.train()
    assert 0.3 < sum(call["n"] < 1000 for call in calls(run)[:40]) / 40 < 0.7
    assert run.summary["parameters"] == {"n": 37}


@pytest.mark.parametrize("bounds", [f", upper = {2**63 - 1}", ", spread = 1e18", ""])
def test_an_integer_stays_within_its_bound_and_64_bits(witnessed, bounds):
    table = f'n = {{ kind = "integer", lower = 0{bounds} }}'
    run = witnessed(table, "-p['n']", "[stop]\ngenerations = 400")
    run.train()
    assert max(call["n"] for call in calls(run)) == run.summary["parameters"]["n"] < 2**63
    assert f"n,{run.summary['parameters']['n']}\n" in export(run)


@pytest.mark.parametrize("keys", ["", "noisy = true"])
def test_a_job_with_all_held_scores_its_one_point(witnessed, keys):
    run = witnessed('a = 2.5\nb = "x"', "p['a']", f"{keys}\n[stop]\ncost = 1000")
    run.train()
    assert (run.summary["stop_reason"], run.summary["loss"]) == ("exhausted", 2.5)


def test_equal_entries_in_the_lists_of_bounds_hold_a_coordinate(new_run):
    run = new_run(
        '[system]\nname = "sphere"\ndimension = 3\n[cns]\nmean = 1\n'
        "lower = [-5, 2.5, -5]\nupper = [5, 2.5, 5]\nsigma = [1, 1, 0]\n[stop]\ncost = 500"
    )
    run.train()
    assert list(run["state/x"]) == [pytest.approx(0, abs=1e-6), 2.5, 1]


def test_a_command_gets_each_form_as_it_is_recorded(new_run, tmp_path):
    (tmp_path / "m.sh").write_text(f'echo "$@" >> {tmp_path}/calls; echo 1')
    run = new_run(
        '[system]\ncommand = ["sh", "m.sh", "{soil.k}", "{n:3d}", "{dual}", "{w}", "{b}"]\n'
        "[parameters]\nsoil.k = { lower = 0.2, upper = 0.3, step = 0.1 }\n"
        'n = { choices = [16] }\ndual = false\nw = 2.0\nb = "x"\n[cns]\n[stop]\ncost = 100'
    )
    run.train()
    lines = set((tmp_path / "calls").read_text().splitlines())
    assert lines == {"0.2  16 false 2.0 x", "0.3  16 false 2.0 x"}
    slip = 'system.command=["echo", "{soil.kk}"]'
    assert "did you mean {soil.k}" in run.train(slip, "--fresh", status=2).stderr


def test_set_and_sweep_hold_and_free_a_dotted_parameter(witnessed):
    tables = 'soil.k = { lower = 0, upper = 4 }\n"soil.n" = 1'
    run = witnessed(tables, "p['soil.k'] + p['soil.n']")
    free = 'parameters."soil.n"={ kind = "integer", lower = 5, upper = 6 }'
    run.train("parameters.soil.k=3", free)
    assert typed([run.summary["parameters"]]) == typed([{"soil.k": 3.0, "soil.n": 5}])
    assert "was 3" in run.train("parameters.soil.k=2", free, status=2).stderr

    axes = '[sweep]\n"parameters.soil.n" = [1, 2]\nparameters.soil.k.lower = [1]'
    run = witnessed(tables, "p['soil.k'] + p['soil.n']", f"[stop]\ncost = 300\n{axes}")
    run.train()
    table = dsml.load(run.folder).table
    assert list(table["parameters.soil.n"]) == [1, 2]
    assert list(table["loss"]) == pytest.approx([2, 3])

    run = witnessed(tables, "p['soil.k']", "[stop]\ncost = 10")
    run.train()
    assert "was not set" in run.train("parameters.soil.k=2", status=2).stderr
    assert "as a job file would" in run.train("parameters.soil.n=1,5", status=2).stderr


def test_names_that_differ_in_case_keep_their_own_keys(witnessed):
    run = witnessed("k = { start = 1, spread = 0 }\nK = { lower = 5, upper = 6 }", "p['K']")
    run.train("stop.cost=300")
    assert run.summary["parameters"] == {"k": 1, "K": pytest.approx(5)}


def test_start_from_follows_a_choice_into_another_form(witnessed):
    first = witnessed("a = { choices = [16, 64] }\nb = 0.5", "-p['a']")
    first.train()
    rest = f'[start]\nfrom = "{first.folder}"\n[stop]\ngenerations = 1'
    tables = 'a = { kind = "integer", lower = 1, upper = 999 }\nb = { choices = [0.1, 0.5] }'
    second = witnessed(tables, "p['a']", rest)
    second.train()
    assert calls(second)[0] == {"a": 64, "b": 0.5}


def test_numbers_that_arrive_as_indices_get_a_warning(witnessed):
    run = witnessed("a = { choices = [16, 64] }", "0", more="def loss(x):\n    return x[0]")
    run.train()
    assert "index of the choice for a" in run.summary["warnings"][0]


def test_flags_in_quotes_get_a_warning(witnessed):
    run = witnessed('a = { choices = ["true", "false"] }', "0")
    run.train()
    assert "Python takes for true" in run.summary["warnings"][0]


def test_a_float32_field_keeps_within_bounds_or_refuses_them(new_run, tmp_path):
    (tmp_path / "m.py").write_text(
        "import numpy as np\ndef init():\n    return {'w': np.zeros(1, np.float32)}\n"
        "def reward(s):\n    return float(s['w'][0])"
    )
    run = new_run('[system]\npython = "m.py"\n[cns]\nlower = 0\nupper = 0.1\n[stop]\ncost = 400')
    run.train()
    assert 0.1 - 1e-8 < float(run["state/w"][0]) <= 0.1
    for lower in (0.1, 0.1 - 1e-12):
        assert "float32" in run.train(f"cns.lower={lower}", "--fresh", status=2).stderr


def test_the_closing_lines_have_the_digits_that_matter(witnessed):
    table = "t = { lower = 2459123.3, upper = 2459123.49 }"
    run = witnessed(table, "1e7 + 0.125 + abs(p['t'] - 2459123.4567)", "[stop]\ncost = 400")
    said = run.train().stdout
    assert f"  t = {run.summary['parameters']['t']!r}\n" in said
    assert "  loss 10000000.125\n" in said


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a = { min = 0, max = 1 }", "unknown key parameters.a.min"),
        ("a = { lowr = 0 }", "did you mean parameters.a.lower"),
        ("a = [1, 2]", "choices = [16, 64]"),
        ("a = nan", "must be one value"),
        (f"a = {2**53 + 1}", "more digits than a double"),
        (f"a = {{ lower = {2**53 + 1}, upper = {2**53 + 1} }}", "no value that a double"),
        ("a = { choices = [] }", "must list the values"),
        ('a = { choices = [1, "1"] }', 'lists "1" twice'),
        ("a = { choices = [[1], [2]] }", "must list texts"),
        ("a = { choices = [1, 2], step = 1 }", "unknown key parameters.a.step"),
        ("a = { lower = 0, upper = 1, step = 0 }", "step must be above 0"),
        ("a = { lower = 0, upper = 1, step = 2 }", "no second value"),
        ("a = { lower = 0, upper = 1e9, step = 1e-9 }", "too fine"),
        ('a = { kind = "integer", step = 0.5 }', "whole number"),
        ('a = { kind = "log-integer", lower = 0 }', "above 0 on a log scale"),
        ("a = { lower = 0, upper = 1, value = 2 }", "between lower and upper"),
        ("a = " + "{ b = " * 300 + "1" + " }" * 300, "nested too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_form_is_refused_with_its_line(witnessed, table, cause):
    run = witnessed(table, "0")
    message = run.train(status=2).stderr
    assert f"{run.job.name}:4: " in message
    assert cause in message


def test_input_past_a_limit_is_refused(witnessed, new_run):
    many = witnessed(f"a = {{ choices = {[*range(300000), 299999]} }}", "0")
    wide = new_run('[system]\nname = "ellipsoid"\ndimension = 1e9\n[cns]\n[stop]\ncost = 9')
    assert "twice" in many.train(status=2).stderr
    assert "system.dimension" in wide.train(status=2).stderr


@pytest.mark.parametrize(
    ("job", "warning"),
    [
        ('name = "walk"\n[dsml]\nfixed_futures = 2', "dsml.fixed_futures has no effect"),
        ('name = "walk"\n[dsml]\nselection = "present"\ntau = 9', "dsml.tau has no effect"),
        ('name = "walk"\n[dsml]\n[run]\nmembers = 2', "run.members has no effect"),
        ('name = "sphere"\n[cns]\nrejections = 2', "cns.rejections has no effect"),
        ('name = "sphere"\n[cns]\nmean = 1\n[parameters]\na.start = 2', "cns.mean has no effect"),
    ],
)
def test_a_key_without_effect_gets_a_warning(new_run, job, warning):
    run = new_run(f"[system]\n{job}\n[stop]\ngenerations = 2")
    run.train()
    (found,) = run.summary["warnings"]
    assert warning in found
