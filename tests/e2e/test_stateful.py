"""Opaque states: Python objects, and commands with a restart folder."""

import json
import shutil
import signal
import textwrap

import h5py
import numpy as np
import pytest
from harness import DSML, ENVIRONMENT, ROOT, TORCH_PYTHON, execute, wait_until

import dsml

LEARNER = """
import random

DATA = np.arange(5.0)
DATA.flags.writeable = False

class Learner:
    stateful = True

    def __init__(self, rng, size=6):
        self.flat = 1 + rng.random(size)
        self.head = self.flat[:2]
        self.odd = {"half": np.ones(3, np.float16), "by/columns": np.ones((2, 3), order="F")}
        self.data, self.rates, self.age = DATA, [], 0

    def step(self, rng, lr):
        noise = rng.normal(size=self.flat.size) + np.random.normal() + random.random() - 0.5
        self.flat -= lr * (self.flat + 0.1 * noise)
        self.rates.append(lr)
        self.age += 1
        assert self.data is DATA and self.head.base is self.flat

    def loss(self):
        return self.flat @ self.flat
"""
SAVING = """
class Learner:
    stateful = True

    def __init__(self, size=6):
        self.flat, self.speed, self.unpicklable = np.ones(size), np.zeros(size), lambda: 0

    def step(self, rng, lr):
        self.speed = self.speed / 2 + self.flat + 0.1 * rng.normal(size=self.flat.size)
        self.flat -= lr * self.speed

    def loss(self):
        return self.flat @ self.flat

    def save(self, folder):
        (folder / "inner").mkdir()
        np.save(folder / "inner" / "both.npy", [self.flat, self.speed])

    def load(self, folder):
        self.flat, self.speed = np.load(folder / "inner" / "both.npy")
"""
RATE = "[parameters]\nlr = { kind = 'log', lower = 1e-4, upper = 1 }\n"
JOB = f"{RATE}[dsml]\n[run]\nshare = 'always'\n[stop]\ncost = 1500\n"
RESTARTING = """
x=$(cat restart/deep/x)
[ -d restart/empty ] || exit 3
awk -v x="$x" -v n="$1" -v lr="$2" -v seed="$3" 'BEGIN {
  srand(seed); for (i = 0; i < n; i++) x -= lr * (x + rand() - 0.5)
  if (lr < 0.001) exit 1
  printf "%.17g\\n", x > "restart/deep/x"; printf "%.17g\\n", x * x }'
"""


@pytest.fixture
def restarting(script_run, tmp_path):
    (tmp_path / "restart" / "deep").mkdir(parents=True)
    (tmp_path / "restart" / "empty").mkdir()
    (tmp_path / "restart" / "deep" / "x").write_text("10\n")
    job = "state = 'restart'\n" + JOB.replace("1500", "400")
    return lambda: script_run(RESTARTING, ["{steps}", "{lr}", "{seed}"], job)


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        (LEARNER, []),
        (LEARNER, ["dsml.mu=2", "dsml.tau=9"]),
        (LEARNER, ["dsml.selection=replicator", "dsml.mutants=4"]),
        (SAVING, []),
    ],
    ids=["halving", "race", "replicator", "own save"],
)
def test_same_bits_across_ranks_and_stops(model_run, source, settings):
    whole, broken = model_run(source, JOB), model_run(source, JOB)
    whole.train(*settings)
    for generations, ranks in [(2, 3), (9, None), (10**6, 2)]:
        broken.train(*settings, f"stop.generations={generations}", ranks=ranks)
    assert broken.bits() == whole.bits()
    assert whole.summary["loss"] < 0.1


def test_the_answer_is_readable_and_comes_back_alive(model_run):
    run = model_run(LEARNER, JOB)
    run.train()
    loaded = dsml.load(run.folder)
    learner = loaded.model()
    assert learner.loss() == run.summary["loss"]
    assert np.array_equal(run["state/flat"], learner.flat)
    assert run["state/age"] == run["state/lineage/steps"] == len(learner.rates)
    assert run["state/odd/half"].view(np.float16).ravel().tolist() == [1, 1, 1]
    assert np.isfortran(learner.odd["by/columns"])
    assert "data" not in loaded.state
    # The schedule is what each of the answer's own steps was given.
    held = np.diff([*loaded.schedule["step"], learner.age])
    assert np.repeat(loaded.schedule["lr"], held).tolist() == learner.rates
    assert run.summary["parameters"] == {"lr": learner.rates[-1]}
    assert len(list((run.folder / "states").iterdir())) < 30


def test_a_class_that_saves_itself_comes_back_alive(model_run, tmp_path):
    run = model_run(SAVING, JOB)
    run.train("system.size=3")
    assert dsml.load(run.folder).model().loss() == run.summary["loss"]
    dsml.load(run.folder).write_state(tmp_path / "out")
    assert np.load(tmp_path / "out" / "inner" / "both.npy").shape == (2, 3)
    with h5py.File(run.checkpoint, "r+") as file:
        file["state/files/../escaped"] = np.zeros(1, np.uint8)
    with pytest.raises(ValueError, match="leaves its folder"):
        dsml.load(run.folder).write_state(tmp_path / "out")


def test_only_resuming_and_model_unpickle(model_run, tmp_path):
    marker = tmp_path / "unpickled"
    telling = f"\n    def __setstate__(self, state):\n        open('{marker}', 'w').close()\n"
    run = model_run(f"{LEARNER}{telling}        vars(self).update(state)\n", JOB)
    run.train()
    marker.unlink()
    assert "lr," in execute(DSML, "export", run.folder).stdout
    execute(DSML.with_name("dsml-report"), run.folder, "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Schedule: lr" in page and "Who descends" in page and "values that were tried" in page
    assert "Timescales" not in page and "Spread among" not in page
    loaded = dsml.load(run.folder)
    assert not marker.exists()
    loaded.model()
    assert marker.exists()


def test_replay_says_that_it_unpickles(model_run):
    run = model_run(LEARNER.replace("self.age += 1", "self.age += 1; assert self.age < 9"), JOB)
    run.train(status=1)
    errors = execute(DSML, "replay", run.folder, status=1).stderr
    assert errors.index("unpickles") < errors.index("AssertionError")


def test_init_is_called_once_and_a_run_can_start_from_another(model_run, tmp_path):
    noting = f"open('{tmp_path}/made', 'a').write('x')\n        self.head ="
    first = model_run(LEARNER.replace("self.head =", noting), JOB)
    first.train(ranks=3)
    second = model_run(LEARNER.replace("self.head =", noting), JOB)
    second.train(f"start.from={first.folder}", "stop.cost=200")
    assert (tmp_path / "made").read_text() == "xx"  # once in each run
    assert second["state/age"] >= first["state/age"] > 200


def test_members_of_a_sweep_keep_their_states_apart(model_run):
    sweep, alone = (
        model_run(LEARNER, f"{JOB}[sweep]\nsystem.size = [3, 4]\n"),
        model_run(LEARNER, JOB),
    )
    sweep.train(ranks=3)
    alone.train("system.size=4")
    with h5py.File(next(sweep.folder.glob("*4")) / "checkpoint.h5") as file:
        assert np.array_equal(file["state/flat"], alone["state/flat"])


def test_a_kill_repeats_only_what_was_in_flight(model_run, tmp_path):
    slow = LEARNER.replace(
        "        return self.flat @",
        f"        import os, time\n        time.sleep(float(os.environ.get('PAUSE', 0)))\n"
        f"        open('{tmp_path}/scores', 'a').write('x')\n        return self.flat @",
    )
    scores = tmp_path / "scores"
    whole, killed = model_run(slow, JOB), model_run(slow, JOB)
    whole.train()
    needed = len(scores.read_text())
    scores.write_text("")
    process = killed.start(env=ENVIRONMENT | {"PAUSE": "1.02"})
    wait_until(lambda: len(scores.read_text()) >= 4)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    killed.train()
    assert killed.bits() == whole.bits()
    assert len(scores.read_text()) <= needed + 2


@pytest.mark.parametrize("note", ["whole", "damaged"])
def test_states_go_between_checkpoints_and_a_kill_loses_little(model_run, tmp_path, note):
    source = """
        import os

        class Large:
            stateful = True
            def __init__(self):
                self.w, self.age = np.ones(2_000_000), 0
            def step(self, rng):
                self.w[0] += rng.normal()
                self.age += 1
                print(self.age, len(os.listdir(os.environ["STATES"])), file=open("steps", "a"))
                if self.age == int(os.environ.get("PAUSE_AT", -1)):
                    import time
                    time.sleep(60)
            def loss(self):
                return self.w[0]
    """
    job = "[dsml]\nselection = 'present'\nmutants = 2\nmu = 1\n[stop]\ngenerations = 24\n"
    whole, killed, log = model_run(source, job), model_run(source, job), tmp_path / "steps"
    whole.train(env=ENVIRONMENT | {"STATES": str(whole.folder / "states")})
    assert np.loadtxt(log)[:, 1].max() <= 9
    log.write_text("")
    environment = ENVIRONMENT | {"STATES": str(killed.folder / "states")}
    process = killed.start(env=environment | {"PAUSE_AT": "20"})
    wait_until(lambda: "\n20 " in log.read_text())
    process.kill()
    process.communicate()
    log.write_text("")
    if note == "damaged":
        path = killed.folder / "states" / "run.note"
        path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    killed.train(env=environment)
    assert killed.bits() == whole.bits()
    assert np.loadtxt(log)[0, 0] in ((18, 19, 20) if note == "whole" else (1,))


def test_a_lost_file_is_named_and_the_answer_is_still_there(model_run):
    run = model_run(LEARNER, JOB)
    run.train("stop.generations=2")
    for path in (run.folder / "states").iterdir():
        path.write_bytes(path.read_bytes().replace(b"flat", b"flaw"))
    assert ".state is damaged" in run.train(status=1).stderr
    shutil.rmtree(run.folder / "states")
    assert dsml.load(run.folder).model().age > 0
    model_run(LEARNER, JOB).train(f"start.from={run.folder}")


@pytest.mark.parametrize(
    ("old", "new", "rest", "message"),
    [
        ('{"half"', '{"rows": [(n for n in DATA)], "half"', JOB, "self.odd['rows'][0] cannot be"),
        ("rng, lr):", "rng):", JOB, "[parameters.lr] is never used"),
        ("def step(", "def other(", JOB, "needs a method step"),
        ("rng, lr):", "rng, lr=0.1):", "[cns]\n[stop]\ncost = 9\n", "use [dsml]"),
        ("rng, lr):", "rng, lr):", JOB.replace("[dsml]", "[cns]"), "use [dsml]"),
        ("rng, lr):", "rng, rate):", JOB, "parameters.lr is no function's argument, and"),
    ],
)
def test_a_slip_gets_one_message(model_run, old, new, rest, message):
    source = LEARNER.replace(old, new)
    for ranks in (None, 2):
        assert model_run(source, rest).train(ranks=ranks, status=2).stderr.count(message) == 1


@pytest.mark.parametrize(
    ("source", "status", "finding"),
    [
        (LEARNER, 0, "ok      saving"),
        (SAVING, 0, "ok      saving"),
        (SAVING.replace("self.flat, self.speed = np.load", "self.flat, _ = np.load"), 1, "survive"),
        (SAVING.replace("self.speed])", "0 * self.speed])"), 1, "does not survive a save"),
        (
            SAVING.replace("lr * self", "(0.1 + 0 * lr) * self"),
            0,
            "warning lr: other values give the same",
        ),
    ],
    ids=["pickled", "own save", "left over", "left out", "unused"],
)
def test_check_finds_a_state_that_does_not_survive(model_run, tmp_path, source, status, finding):
    run = model_run(source, JOB)
    assert finding in execute(DSML, "check", run.job, status=status, cwd=tmp_path).stdout
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("more", "step", "acts"),
    [
        (
            "def __init__(self): self.lr = 1; self.own = [self.lr]",
            "): self.x -= self.own[0]",
            False,
        ),
        ("def __init__(self, lr): self.rate = lr", "): self.x -= 1", False),
        ("", ", lr): self.rate = lr", False),
        ("def __init__(self, lr): self.rate = lr", "): self.x -= self.rate", True),
        ("lr = 1", "): self.x -= self.lr", True),
        ("lr = property(None, lambda s, v: setattr(s, 'v', v))", "): self.x -= self.v", True),
    ],
)
def test_a_parameter_without_effect_is_not_passed_off_as_tuned(model_run, more, step, acts):
    source = f"""
        class Learner:
            stateful, x = True, 0
            {more}
            def step(self{step}
            def loss(self): return self.x
    """
    run = model_run(source, JOB)
    run.train("stop.cost=200")
    assert any(text.startswith("lr: other values") for text in run.summary["warnings"]) != acts


def test_an_answer_does_not_start_a_model_that_is_built_otherwise(model_run, new_run, tmp_path):
    source = """
        import numpy as np
        class Learner:
            stateful = True
            def __init__(self): self.w, self.past = np.ones((2, 3)), np.zeros((1, 2))
            def step(self, lr): self.w, self.past = self.w * (1 - lr), np.r_[self.past, [[0, 0]]]
            def loss(self): return (self.w**2).sum()
    """
    first = model_run(source, JOB)
    first.train("stop.cost=100")
    start, path = f'start.from="{first.folder}"', tmp_path / "mine.py"
    new_run(first.job).train("stop.cost=20", start)
    path.write_text(path.read_text().replace("(2, 3)", "(2, 4)"))
    assert "now builds w," in new_run(first.job).train(start, status=2).stderr
    path.write_text(path.read_text().replace("self.w", "self.v"))
    assert "undo the edit or use --fresh" in first.train("stop.cost=200", status=1).stderr


def test_memory_does_not_grow_with_the_mutants(model_run):
    source = """
        import resource

        class Large:
            stateful = True
            def __init__(self):
                self.w = np.ones(2_000_000)
            def step(self, rng, lr):
                self.w *= 1 - lr
            def loss(self):
                return self.w[0]
            def report(self):
                return {"peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    """
    peaks = []
    for mutants in (4, 32):
        run = model_run(source, JOB.replace("1500", "640"))
        timed = run.command(f"dsml.mutants={mutants}", "stop.generations=2")
        own = int(execute("time", "-f", "%M", *timed).stderr.split()[-1])
        peaks.append(np.array([own, run.summary["metrics"]["peak"]]))
    assert all(peaks[1] - peaks[0] < 16_000)  # kB, which is one state


def test_a_command_takes_steps_from_its_restart_folder(restarting, tmp_path):
    whole, broken = restarting(), restarting()
    whole.train()
    broken.train("stop.generations=3", ranks=3)
    broken.train()
    assert broken.bits() == whole.bits()
    dsml.load(whole.folder).write_state(tmp_path / "out")
    x = float((tmp_path / "out" / "deep" / "x").read_text())
    assert x * x == whole.summary["loss"] < 0.01
    assert whole.summary["non_finite"] > 0
    assert (tmp_path / "out" / "empty").is_dir()
    assert (tmp_path / "restart" / "deep" / "x").read_text() == "10\n"


def test_a_command_has_futures_too(restarting):
    whole, shared = restarting(), restarting()
    settings = ["dsml.mu=2", "dsml.tau=6", "dsml.mutants=3", "stop.generations=3"]
    settings += ["parameters.lr.upper=0.4", "parameters.lr.lower=0.1"]
    whole.train(*settings)
    shared.train(*settings, ranks=4)
    assert shared.bits() == whole.bits()
    assert whole.summary["loss"] < 50
    assert "No fault" in execute(DSML, "check", whole.job, "--steps=2", "-s", settings[-2]).stdout


TORCH = """
import torch
from torch import nn

INPUTS = torch.linspace(-2, 2, 64)[:, None]
DATA = torch.utils.data.TensorDataset(INPUTS, INPUTS.sin())
loss = nn.MSELoss()

class Learner:
    stateful = True

    def __init__(self, lr):
        layers = nn.Linear(1, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(0.1), nn.Linear(16, 1)
        self.net = nn.Sequential(*layers)
        self.optimizer = torch.optim.Adam(self.net.parameters(), lr)
        self.decay = torch.optim.lr_scheduler.LambdaLR(self.optimizer, lambda age: 0.995**age)
        self.loader = torch.utils.data.DataLoader(DATA, batch_size=32, shuffle=True)
        self.batches = iter(self.loader)
        self.short = torch.ones(3, dtype=torch.bfloat16)

    def step(self):
        assert self.loader.dataset is DATA and self.short.sum() == 3
        self.net.train()
        try:
            x, y = next(self.batches)
        except StopIteration:
            self.batches = iter(self.loader)
            x, y = next(self.batches)
        self.optimizer.zero_grad()
        loss(self.net(x), y).backward()
        self.optimizer.step()
        self.decay.step()

    def loss(self):
        self.net.eval()
        return loss(self.net(INPUTS), INPUTS.sin())
"""


def test_pytorch_keeps_its_bits_with_dropout_a_kept_iterator_and_a_scheduler(model_run):
    job = f"interpreter = '{TORCH_PYTHON}'\n" + JOB.replace("1500", "400")
    whole, broken = model_run(TORCH, job), model_run(TORCH, job)
    whole.train()
    broken.train("stop.generations=3", ranks=2)
    broken.train()
    assert broken.bits() == whole.bits()
    assert whole.summary["loss"] < 0.03
    assert whole["state/net/0/weight"].shape == whole["state/optimizer/state/0/exp_avg"].shape
    script = f"""
        import dsml
        learner = dsml.load({json.dumps(str(whole.folder))}).model()
        print(learner.loss().item(), learner.optimizer.param_groups[0]["lr"])
        learner.step()
    """
    package = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src" / "python"), "OMP_NUM_THREADS": "1"}
    done = execute(TORCH_PYTHON, "-c", textwrap.dedent(script), env=package)
    rate = whole.summary["parameters"]["lr"] * 0.995 ** int(whole["state/lineage/steps"])
    assert list(map(float, done.stdout.split())) == [whole.summary["loss"], rate]
