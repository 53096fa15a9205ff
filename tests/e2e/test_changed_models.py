"""A run's scores are those of the model as it is now, or the start is refused."""

import functools
import json
import pickle
import re
import shlex
import shutil

import h5py
import numpy as np
import pandas
import pytest
import scipy.optimize
from costly import await_more_calls, calls, exported, take_calls
from faults import finish, kill_every_rank, started
from harness import ENVIRONMENT, PLUGINS, TRAIN, execute

import dsml

LINE = "[parameters]\na = { lower = -10, upper = 10 }\n"
SHORT = LINE + "[cns]\n[stop]\ncost = 12\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        if text.startswith("#!"):
            (folder / name).chmod(0o755)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]
    return {path: path.read_bytes() for path in files}


def assert_refused(run, name, *arguments, **options):
    before = contents(run.folder)
    errors = run.train(*arguments, status=2, **options).stderr
    assert re.search(rf"another model \(changed: {re.escape(name)}[,)]", errors), errors
    assert contents(run.folder) == before
    return errors


def assert_each_is_refused(run, names):
    """Each of the files holds a 1 that the score depends on."""
    for name in names:
        path = run.job.parent / name
        original = path.read_text()
        edit(path, "1", "5")
        assert_refused(run, name.partition("/")[0] if name.startswith("set/") else name)
        path.write_text(original)
    take_calls(run)


COMMAND = {
    "run.sh": """#!/bin/sh
here=$(dirname "$0") log=$(dirname "$0")/calls
. "$here/parts/settings.sh"
echo "$@" >> "$log"
[ -e "$here/cache" ] || touch "$here/cache"
rest=$(cat deck table.txt "$here/data file.txt" "$here"/set/*; "$here/inner"; echo $offset 1)
echo $rest | awk -v a="$@" -f "$here/sum.awk"
""",
    "parts/settings.sh": "offset=1\n",
    "sum.awk": 'BEGIN { s = 1 } { for (i = NF; i; i--) s += $i; printf "%.17g\\n", (a - s)^2 }\n',
    "inner": "#!/bin/sh\necho 1\n",
    "deck.tpl": "1\n",
    "table.txt": "1\n",
    "data file.txt": "1\n",
    "set/first": "1\n",
}


def test_every_file_of_a_command_counts_but_those_that_it_writes(new_run, tmp_path):
    write(tmp_path, COMMAND)
    words = json.dumps(["sh", "-c", "sh {job_folder}/run.sh {a}"])
    run = new_run(
        f'[system]\ncommand = {words}\ntemplate = ["deck.tpl"]\nfiles = "table.txt"\n{SHORT}'
    )
    run.train()
    assert_each_is_refused(run, COMMAND)
    write(tmp_path, {"set/second": "1\n"})
    assert_refused(run, "set")
    (tmp_path / "set/second").unlink()
    write(tmp_path, COMMAND | {"calls": "", "cache": "7", "notes.txt": "unrelated"})
    run.train("system.time_limit=2h")
    assert not calls(run)


PYTHON = {
    "model.py": """import os, subprocess, h5py, numpy as np
from physics import SHIFT
EARLY = np.loadtxt("early" + ".csv")
def loss(a):
    late = __import__("la" + "te")
    with open("calls", "a") as log:
        print(a, file=log)
    with h5py.File(os.path.join(os.path.dirname(__file__), "field.h5")) as file:
        stored = file["value"][()]
    if not os.path.exists(memo := f"memo{os.getpid()}.npy"):
        np.save(memo, float(subprocess.check_output(["sh", "tool" + ".sh"])))
    np.load(memo)
    return (a - 1 - SHIFT - EARLY - late.SHIFT - stored - np.loadtxt("la" + "te.csv")) ** 2
""",
    "physics.py": "SHIFT = 1\n",
    "late.py": "SHIFT = 1\n",
    "early.csv": "1\n",
    "late.csv": "1\n",
}


def test_every_file_of_a_python_model_counts_wherever_it_is_opened(new_run, tmp_path):
    def store(value):
        with h5py.File(tmp_path / "field.h5", "w") as file:
            file["value"] = value

    write(tmp_path, PYTHON | {"tool.sh": "echo 1"})
    store(1.0)
    run = new_run(f'[system]\npython = "model.py"\n{SHORT}[run]\nshare = "always"')
    run.train(ranks=3)
    take_calls(run)
    run.train()
    assert not calls(run)
    assert "tool.sh" in (run.folder / "sources.txt").read_text()
    assert_each_is_refused(run, PYTHON)
    store(2.0)
    assert_refused(run, "field.h5")


def test_files_behind_patterns_and_variables_count(new_run, tmp_path, monkeypatch):
    data = ["obs1.csv", "far/tilde", "far/plain", "far/braced", "far/part1.csv"]
    script = """rest=$(cat $(dirname $0)/obs*.csv ~/tilde $HOME/plain "${HOME}"/braced $HOME/p*.csv)
python3 -BS $(dirname $0)/sum.py $1 $rest"""
    summing = "import sys, far_off\nprint(sum(map(float, sys.argv[1:]), far_off.SHIFT) ** 2)"
    write(tmp_path, dict.fromkeys(data, "1\n") | {"run.sh": script, "sum.py": summing})
    write(tmp_path, {"far/far_off.py": "SHIFT = 1"})
    monkeypatch.setitem(ENVIRONMENT, "HOME", str(tmp_path / "far"))
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", str(tmp_path / "far"))
    run = new_run(f'[system]\ncommand = ["sh", "run.sh", "{{a}}"]\n{SHORT}')
    run.train()
    assert "scored again" not in run.train().stdout
    assert_each_is_refused(run, [*data, "far/far_off.py"])
    write(tmp_path, {"obs2.csv": "1\n"})
    assert_refused(run, "obs2.csv")


HIDDEN = """import glob, os, subprocess
if not os.path.exists("settings"):
    with open("settings", "w") as file:
        file.write("1")
names = ["settings", "sea" + ".state", os.path.expanduser("~") + "/.cache" + "/table"]
SHIFT = sum(float(open(name).read()) for name in names)
def loss(a):
    inner = float(subprocess.check_output(["sh", "tool" + ".sh"]))
    return (a - SHIFT - inner - sum(float(open(n).read()) for n in glob.glob("obs*.csv"))) ** 2
"""


def test_a_python_models_less_plain_inputs_count(new_run, tmp_path, monkeypatch):
    data = ["sea.state", "inner.txt", "obs1.csv"]
    write(tmp_path, {f"job/{name}": "1" for name in data} | {".cache/table": "1"})
    write(tmp_path, {"job/model.py": HIDDEN, "job/tool.sh": "date | tee -a log >&2; cat inner.txt"})
    monkeypatch.setitem(ENVIRONMENT, "HOME", str(tmp_path))
    write(tmp_path, {"job/job.toml": f'[system]\npython = "model.py"\n{SHORT}'})
    run = new_run(tmp_path / "job/job.toml")
    run.train()
    assert "scored again" not in run.train().stdout
    assert_each_is_refused(run, [*data, "settings", str(tmp_path / ".cache/table")])
    write(tmp_path, {"job/obs2.csv": "1"})
    assert_refused(run, "obs2.csv")


def test_a_rebuilt_plug_in_is_tested(new_run, tmp_path):
    library = shutil.copy(PLUGINS / "costly.so", tmp_path / "mine.so")
    run = new_run('[system]\nlibrary = "mine.so"\nsleep = 0\n[cns]\n[stop]\ncost = 40')
    run.train()
    bits = run.bits()
    take_calls(run)
    with open(library, "ab") as file:
        file.write(b"more")
    run.train()
    assert 3 <= take_calls(run).total() <= 10 and run.bits() == bits


BOWL = """echo "$1" >> "$2/calls"
while [ -e "$2/hold" ] && [ $(wc -l < "$2/calls") -gt 4 ]; do sleep 0.01; done
awk -v a="$1" 'BEGIN { printf "%.17g\\n", (a - 1)^2 }'"""


def held_run(script_run, tmp_path, keys=""):
    (tmp_path / "hold").touch()
    return script_run(BOWL, ["{a}", "{job_folder}"], f"{LINE}[cns]\n{keys}\n[stop]\ncost = 30")


@pytest.mark.parametrize("keys", ["", 'order = "arrival"'])
def test_scores_that_only_the_journal_has_are_tested_and_kept(script_run, new_run, tmp_path, keys):
    run = held_run(script_run, tmp_path, keys)
    with started(run) as process:
        await_more_calls(run, process, 5)
        kill_every_rank(run)
    (tmp_path / "hold").unlink()
    edit(tmp_path / "sim", "(a - 1)", "(a - 5)")
    assert_refused(run, "sim")
    edit(tmp_path / "sim", "(a - 5)", "(1 - a)")
    take_calls(run)
    run.train()
    unbroken = new_run(run.job)
    unbroken.train()
    # By arrival, a new start sends its slots out in another order.
    assert "arrival" in keys or run.bits() == unbroken.bits()
    assert run.summary["loss"] == pytest.approx(unbroken.summary["loss"], abs=1e-9)
    assert len(exported(run)) == len(exported(unbroken))
    take_calls(run)
    run.train()
    assert not calls(run)


def test_an_edit_while_the_job_runs_is_found_before_the_result(script_run, tmp_path):
    run = held_run(script_run, tmp_path)
    with started(run) as process:
        await_more_calls(run, process, 5)
        text = (tmp_path / "sim").read_text().replace("(a - 1)", "(a - 5)")
        write(tmp_path, {"next": text})
        (tmp_path / "next").replace(tmp_path / "sim")
        (tmp_path / "hold").unlink()
        assert "another model (changed: sim" in finish(process, 2)
    assert run.summary["loss"] is None


def test_both_ways_on_work(script_run, tmp_path):
    run = script_run(BOWL, ["{a}", "{job_folder}"], f"{LINE}[cns]\n[stop]\ntarget = 1e-4")
    run.train()
    old = run["state/x"]
    edit(tmp_path / "sim", "(a - 1)", "(a - 2)")
    flags = shlex.split(re.search(r"with (--set .*')\.", assert_refused(run, "sim"))[1])
    take_calls(run)
    execute(TRAIN, run.job, *flags)
    assert float(next(iter(calls(run)))) == old[0]
    assert dsml.load(flags[-1]).state["x"] == pytest.approx([2], abs=0.01)
    run.train("--fresh")
    assert run["state/x"] == pytest.approx([2], abs=0.01)


STEPS = """
def init():
    return {"z": 1.0}
def step(s, rng):
    s.z += 0.1 * rng.normal()
def loss(s):
    return s.z ** 2
"""
LEARNER = """
class Learner:
    stateful = True
    def __init__(self):
        self.z = 1.0
    def step(self, rng):
        self.z += 0.1 * rng.normal()
    def loss(self):
        return self.z ** 2
"""
PLAIN = "def loss(a):\n    return (a - 0.1) ** 2\n"
FILTERED = "def loss(a, y):\n    return (a - 0.1 - y) ** 2\n"
DSML = '[dsml]\ntuner = "off"\nmutants = 4\nmu = 2\ntau = 3\n[stop]\ngenerations = 6'


@pytest.mark.parametrize(
    "source, rest, changes",
    [
        (STEPS, DSML, ["0.1", "1.0"]),
        (LEARNER, DSML, ["0.1", "1.0"]),
        (PLAIN, f"{LINE}[posterior]\n[stop]\ngenerations = 3", ["0.1"]),
    ],
    ids=["dsml", "opaque", "posterior"],
)
def test_each_algorithm_refuses_a_change_and_passes_a_comment(
    model_run, new_run, tmp_path, source, rest, changes
):
    run = model_run(source, rest)
    unbroken = new_run(run.job)
    status = int("[posterior]" in rest)  # its budget ends first
    unbroken.train(status=status)
    run.train("stop.generations=2", status=status)
    for number in changes:
        edit(tmp_path / "mine.py", number, "0.75")
        assert_refused(run, "mine.py")
        edit(tmp_path / "mine.py", "0.75", number)
    edit(tmp_path / "mine.py", "import numpy as np", "# a comment")
    run.train(status=status)
    assert run.bits() == unbroken.bits()


def test_an_answer_that_is_no_longer_feasible_is_refused(model_run, tmp_path):
    run = model_run(f"{PLAIN}def feasible(a):\n    return a > -9\n", SHORT)
    run.train()
    edit(tmp_path / "mine.py", "-9", "2")
    assert_refused(run, "mine.py")
    edit(tmp_path / "mine.py", "a > 2", "a > -8")
    run.train()


def test_a_filter_takes_more_rows_and_no_other_model(model_run, tmp_path):
    write(tmp_path, {"rows.csv": "y\n1\n2\n"})
    run = model_run(
        FILTERED, '[parameters]\na = { start = 0, spread = 1 }\n[inference]\ndata = "rows.csv"'
    )
    run.train()
    write(tmp_path, {"rows.csv": "y\n1\n2\n3\n"})
    assert "scored again" not in run.train().stdout
    assert run.summary["generations"] == 3
    edit(tmp_path / "mine.py", "0.1", "0.2")
    assert_refused(run, "mine.py")


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_run_that_kept_no_evaluations_is_tested_by_its_answer(model_run, tmp_path, noise):
    source = f"def loss(a, rng):\n    return (a - 1) ** 2 + {noise} * rng.normal()"
    run = model_run(source if noise else PLAIN.replace("0.1", "1"), SHORT)
    run.train()
    (run.folder / "sources.txt").unlink()
    with h5py.File(run.checkpoint, "r+") as file:
        del file["witnesses"]
    edit(tmp_path / "mine.py", "(a - 1) ** 2", "(a - 1) ** 2 + 3")
    assert_refused(run, "one of its files")
    edit(tmp_path / "mine.py", " + 3", "")
    run.train()


def test_a_sweep_is_refused_whole(script_run, tmp_path):
    run = script_run(BOWL, ["{a}", "{job_folder}"], f"{SHORT}[sweep]\nseed = [1, 2]")
    run.train()
    take_calls(run)
    run.train()
    assert not calls(run)
    edit(tmp_path / "sim", "(a - 1)", "(a - 5)")
    assert_refused(run, "sim")


class Shifted:
    def __init__(self, by):
        self.by = by

    def __call__(self, x):
        return (x[0] - self.by) ** 2


def column_misfit(x, table):
    return (x[0] - table.t[0]) ** 2


CALLABLES = {
    "closure": lambda v: (lambda x: (x[0] - v) ** 2, {}),
    "attribute": lambda v: (Shifted(v), {}),
    "partial": lambda v: (functools.partial(np.linalg.norm, ord=v), {}),
    "args": lambda v: (lambda x, t: (x[0] - t) ** 2, {"args": (v,)}),
    "frame": lambda v: (column_misfit, {"args": (pandas.DataFrame({"t": [v]}),)}),
    "slight": lambda v: (lambda x: x @ x + 1e-8 * v, {}),
    "at the answer": lambda v: (lambda x: x @ x + v * (x @ x < 0.01) * 1e-3, {}),
    "far from it": lambda v: (lambda x: x @ x + v * (x @ x > 1), {}),
    "count": lambda v: (lambda x: float(round(abs(x[0]) + v)), {}),
    "fails now": lambda v: (lambda x: x @ x if v == 1 else np.nan, {}),
    "seeded": lambda v: (lambda x, rng: x @ x + v * rng.normal(), {}),
    "residuals' order": lambda v: (lambda x: np.roll([*x, 1.0], v), {"residuals": True}),
    "output": lambda v: (
        lambda x: {"loss": x @ x, "c": x[0] * v},
        {"constraints": {"c": {"lower": 0.5}}},
    ),
}


@pytest.mark.parametrize("kind", CALLABLES)
def test_a_changed_callable_is_refused_and_the_same_goes_on(tmp_path, kind):
    def search(value, generations, folder):
        f, options = CALLABLES[kind](value)
        stop = {"cost": 1e4, "generations": generations}
        return dsml.minimize(f, [2, 3], 1.0, stop=stop, output=tmp_path / folder, **options)

    search(1, 40, "run")
    before = contents(tmp_path / "run")
    with pytest.raises(dsml.JobError, match="another model .changed: the function"):
        search(5, 50, "run")
    assert contents(tmp_path / "run") == before
    assert search(1, 50, "run").x.tobytes() == search(1, 50, "unbroken").x.tobytes()


def test_scipys_constraints_count_and_the_old_answer_is_a_start(tmp_path):
    def search(least, x0, folder):
        limit = {"type": "ineq", "fun": lambda x: x[0] - least}
        options = {"output": tmp_path / folder, "maxfev": 300}
        return scipy.optimize.minimize(
            lambda x: x @ x, x0, method=dsml.minimize, options=options, constraints=[limit]
        )

    search(1, [5.0], "run")
    with pytest.raises(dsml.JobError) as refusal:
        search(3, [5.0], "run")
    x0 = eval(re.search(r"x0=(.*\]),", str(refusal.value))[1])
    assert search(3, x0, "next").x == pytest.approx([3], abs=1e-3)


def test_rounding_and_a_mended_crash_are_no_change(tmp_path):
    options = {"stop": {"cost": 150}, "output": tmp_path / "run"}
    with pytest.warns(match="failed"):
        first = dsml.minimize(
            lambda x: (x[0] - 0.3) ** 2 if x[0] < 2 else np.nan, [2.5], 2.0, **options
        )
        second = dsml.minimize(lambda x: x[0] ** 2 - 0.6 * x[0] + 0.09, [2.5], 2.0, **options)
    assert second.x == pytest.approx(first.x, abs=1e-6)


NOISES = {
    "normal": lambda own: own.normal(),
    "heavy": lambda own: 0.5 * own.standard_t(3),
    "coin": lambda own: float(own.random() < 0.8),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", NOISES)
def test_noise_that_no_seed_controls_is_no_change_but_a_shift_is(tmp_path, kind):
    own = np.random.default_rng(1)

    def search(shift, seed):
        options = {"stop": {"cost": 60}, "output": tmp_path / str(seed), "seed": seed}
        dsml.minimize(lambda x: round(x @ x) + shift + NOISES[kind](own), [2, 3], **options)

    for seed in range(4):
        for _ in range(4):
            search(0, seed)
        with pytest.raises(dsml.JobError):
            search(6, seed)


def test_a_search_gets_its_old_points_first_and_a_pickled_one_does_not(tmp_path):
    def advance(search, shift=0):
        points = search.ask()
        search.tell(points, [x @ x + shift for x in points])
        return {x.tobytes() for x in points}

    with dsml.Search([2, 3], output=tmp_path / "run") as search:
        seen = set().union(*(advance(search) for _ in range(8)))
        due = search.ask().tobytes()
        assert pickle.loads(pickle.dumps(search)).ask().tobytes() == due
    with dsml.Search([2, 3], output=tmp_path / "run") as search:
        assert np.isnan(search.result.fun)
        copy = pickle.loads(pickle.dumps(search))
        assert advance(search) < seen
        assert search.ask().tobytes() == due
    with pytest.raises(dsml.JobError):
        for _ in range(10):
            advance(copy, 0.5)
