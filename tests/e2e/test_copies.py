"""A copy of a learner behaves as the original does, or training refuses it by name."""

import json

import pytest
from harness import BUILD, ENVIRONMENT, ROOT, TORCH_PYTHON, execute

import dsml

JOB = "[parameters]\nlr = { kind = 'log', lower = 1e-3, upper = 0.1 }\n[dsml]\n[stop]\ncost = 120\n"
PATHS = f"{ROOT}/src/python:{BUILD}/lib/dsml/runner"

# Each part changes the course of learning. Those that PyTorch 1 lacks are left out there.
TORCH = """
import torch
from torch import nn

X = torch.randn(32, 4, generator=torch.Generator().manual_seed(0))
MASK = torch.tensor([1.0, 1.0, 0.0, 0.0])
IS_NEW = hasattr(torch, "compile")


def doubling(graph, inputs):
    return lambda *given: [2 * each for each in graph(*given)]


class Clipped(torch.optim.SGD):
    def __init__(self, parameters, most):
        super().__init__(parameters, lr=0.01, momentum=0.5)
        self.most = most

    def step(self):
        nn.utils.clip_grad_norm_(self.param_groups[0]["params"], self.most)
        super().step()


class Learner:
    stateful = True

    def __init__(self):
        self.net = nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1))
        first, factor = self.net[0], 0.5
        first.weight.data *= MASK
        self.handle = first.weight.register_hook(lambda gradient: gradient * MASK)
        first.bias.register_hook(self.count)
        first.bias.scale = 3
        self.net[1].register_forward_hook(lambda module, given, result: factor * result)
        self.optimizer = Clipped(self.net.parameters(), 1)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimizer, lambda age: factor**age)
        self.sparse = [torch.eye(4).to_sparse(), torch.eye(4).to_sparse_csr()]
        self.age = self.counted = 0
        self.forward, self.device = self.net, torch.device("cpu")
        if IS_NEW:
            first.bias.register_post_accumulate_grad_hook(self.count)
            self.optimizer.register_step_post_hook(self.count)
            self.net[2].compile(backend=doubling)
            self.forward = torch.compile(self.net, backend=doubling)
            self.misfit = torch.compile(self.misfit, backend=doubling)

    def count(self, *unused):
        self.counted += 1

    def misfit(self, guess):
        return (guess - X.sum(1, keepdim=True)).square().mean()

    def step(self, lr):
        self.age += 1
        self.misfit(self.forward((self.sparse[0] @ (self.sparse[1] @ X.T)).T)).backward()
        if self.age % 3 == 0:
            self.optimizer.step()
            self.optimizer.zero_grad()
            self.schedule.step()
        if self.age == 8:
            self.handle.remove()

    def loss(self):
        return self.misfit(self.net[2](self.net[:2](X))).item() * self.net[0].bias.scale
"""
COMPARISON = """
import json
import torch
import mine
from dsml import live
from dsml_runner import pickling, reviving

def course(copies):
    torch.manual_seed(0)
    learner, seen = mine.Learner(), []
    for _ in range(12):
        learner = pickling.thaw(pickling.freeze(learner, {})) if copies else learner
        learner.step(0)
        seen.append([learner.loss(), learner.counted, learner.net[0].weight[0, 3].item()])
    return seen

reviving.take_notes()
print(json.dumps([course(False), course(True)]))
"""
# Iterators that are kept, with and without workers, and rates that are set beside a scheduler.
LOOPS = """
from dsml_runner import channel, loaders, schedulers

def batches(copies, **options):
    loaders.watch_loaders()
    generator = torch.Generator().manual_seed(1)
    loader = torch.utils.data.DataLoader(range(11), 2, True, generator=generator, **options)
    kept, seen = [loader, iter(loader)], []
    for _ in range(9):
        batch = next(kept[1], None)
        if batch is None:
            kept[1] = iter(kept[0])
        seen.append(batch is not None and batch.tolist())
        if copies:
            loaders.settle_loaders()
            kept = pickling.thaw(pickling.freeze(kept, {}))
    return seen

for options in ({}, {"num_workers": 1}):
    assert batches(True, **options) == batches(False) != [False] * 9
assert batches(True, num_workers=1, persistent_workers=True)[:7] == batches(False)[:7]

def is_refused(rate):
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.1)
    decay = torch.optim.lr_scheduler.StepLR(optimizer, 1000)
    def step():
        optimizer.param_groups[0].update(rate(decay))
        optimizer.step()
        decay.step()
    try:
        schedulers.refuse_cancelled([("self.decay", decay)], step, {"lr": 0.1})
    except channel.ModelError as error:
        return "cancels self.decay" in str(error)

assert is_refused(lambda decay: {"lr": 0.1})
assert not is_refused(lambda decay: {})
assert not is_refused(lambda decay: setattr(decay, "base_lrs", [0.1]) or {"lr": 0.1})
assert not is_refused(lambda decay: {"lr": 0.1 * (decay.get_last_lr()[0] / 0.1)})
"""
ELSEWHERE = """
import io
from dsml import live
from dsml_runner import pickling

# As a GPU's are stored: a named tensor, one within the pickle, and the device itself.
torch.serialization.register_package(0, lambda storage: "cuda:7", lambda storage, place: None)
arrays = pickling.freeze([torch.ones(2), torch.ones(2, 3).T, torch.device("cuda", 7)], {})
text = arrays.pop(pickling.PICKLE).tobytes()
assert b"cuda:7" in text and text.count(b"\\x8c\\x03cpu") == 1
text = text.replace(b"\\x8c\\x03cpu", b"\\x8c\\x06cuda:7")
text = text[:2] + text[11:]  # without the frame, whose length is now wrong
first, second, device = live._Unpickler(io.BytesIO(text), buffers=[arrays["0"]]).load()
print(first.sum().item(), second.sum().item(), first.device, second.device, device)
"""


def test_pytorch_copies_keep_hooks_gradients_loaders_and_compilation_and_need_no_gpu(tmp_path):
    (tmp_path / "mine.py").write_text(TORCH)
    environment = ENVIRONMENT | {"PYTHONPATH": PATHS, "OMP_NUM_THREADS": "1"}
    done = execute(
        TORCH_PYTHON, "-c", COMPARISON + LOOPS + ELSEWHERE, cwd=tmp_path, env=environment
    )
    courses, elsewhere = done.stdout.splitlines()
    original, copied = json.loads(courses)
    assert copied == original
    assert original[7][2] == 0 != original[-1][2]
    assert elsewhere == "2.0 6.0 cpu cpu cpu"


WALKER = """
import gymnasium as gym

class Learner:
    stateful = True

    def __init__(self):
        self.env = gym.make("NAME", max_episode_steps=12)
        self.seen, _ = self.env.reset(seed=0)
        self.env.action_space.seed(0)
        self.steps = 0

    def step(self, lr):
        self.seen, _, ended, cut, _ = self.env.step(self.env.action_space.sample())
        self.steps += 1
        if ended or cut:
            self.seen, _ = self.env.reset()

    def reward(self):
        return float(self.seen[2])
"""


@pytest.mark.parametrize("name", ["Swimmer-v5", "BipedalWalker-v3", "LunarLander-v3"])
def test_an_environment_goes_on_in_a_copy(model_run, name):
    run = model_run(WALKER.replace("NAME", name), JOB)
    run.train()
    trained = dsml.load(run.folder).model()
    plain = type(trained)()
    for _ in range(trained.steps):
        plain.step(0)
    assert trained.steps > 12
    assert plain.reward() == run.summary["reward"]
    for learner in (plain, trained):
        learner.step(0)
    assert plain.seen.tolist() == trained.seen.tolist()


def test_a_mujoco_learner_has_the_same_bits_on_any_ranks(model_run):
    runs = [model_run(WALKER.replace("NAME", "Hopper-v5"), JOB) for _ in range(2)]
    runs[0].train("stop.generations=1")
    runs[1].train("stop.generations=1", "run.share=always", ranks=2)
    assert runs[0].bits() == runs[1].bits()


def test_a_world_that_is_changed_behind_its_steps_is_refused(model_run):
    push = "self.env.unwrapped.lander.linearVelocity = 1, 0\n        self.steps += 1"
    source = WALKER.replace("NAME", "LunarLander-v3").replace("self.steps += 1", push)
    assert "self.env.env.env.env does not survive" in model_run(source, JOB).train(status=2).stderr


PLAIN = """
import time

SHARED = {"calls": 0}

class Part:
    def __init__(self):
        self.count = 0

    def __reduce__(self):
        return Part, ()

class Learner:
    stateful = True

    def __init__(self):
        self.w, self.part, self.times = np.ones(3), Part(), []

    def step(self, rng, lr):
        self.w -= lr * (self.w + rng.normal(size=3))
        self.times.append(time.perf_counter())
        STEP

    def loss(self):
        return self.w @ self.w + NOISE
"""


@pytest.mark.parametrize(
    ("step", "noise", "message"),
    [
        ("pass", "0", ""),
        ("pass", "np.random.default_rng().normal()", ""),
        (
            "self.part.count += 1; self.w /= self.part.count",
            "0",
            "self.part.count does not survive",
        ),
        ("self.part.count += 1; self.w /= 1 + self.part.count // 999", "0", "self.part.count does"),
        ("SHARED['calls'] += 1; self.w += SHARED['calls']", "0", "the global SHARED['calls']"),
        ("self.w += np.random.default_rng().normal()", "0", "end differently, in self.w"),
    ],
    ids=["times", "noisy score", "lost", "lost and idle so far", "global", "unseeded"],
)
def test_training_rehearses_a_copy(model_run, step, noise, message):
    run = model_run(PLAIN.replace("STEP", step).replace("NOISE", noise), JOB)
    assert message in run.train(status=2 if message else 0).stderr
    assert run.checkpoint.exists() != bool(message)
    assert not list(run.folder.glob("states/*.rehearsal"))
