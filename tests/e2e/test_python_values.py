"""What a Python model returns is taken for what it is, or refused."""

import math

import numpy as np
import pytest
from test_python_models import CNS, SELECTION

LINE = "[parameters]\nk = { lower = -2, upper = 2 }\n[cns]\n[stop]\ncost = 200\n"
# As much of torch.Tensor as dsml meets. It is no ndarray, and its dtype is not NumPy's.
TENSOR = """
try:
    from torch import tensor
except ImportError:
    class tensor:
        dtype = object()
        def __init__(self, values, requires_grad=False):
            self.values, self.requires_grad = np.array(values), requires_grad
            if self.values.dtype == float:
                self.values = self.values.astype(np.float32)
        def detach(self): return tensor(self.values)
        def cpu(self): return self
        def item(self): return self.values.item()
        def __array__(self, dtype=None, copy=None):
            if self.requires_grad:
                raise RuntimeError("Can't call numpy() on Tensor that requires grad")
            return self.values
"""


@pytest.mark.parametrize(
    "vectorized, returned",
    [
        (False, "np.ma.masked if k < 0 else good"),
        (False, "{'loss': np.ma.array([0 if k < 0 else good], mask=k < 0)}"),
        (True, "np.ma.array(np.where(k < 0, 0, good), mask=k < 0)"),
        (True, "{'loss': [np.ma.masked if a < 0 else b for a, b in zip(k, good)]}"),
    ],
)
def test_a_masked_score_loses(model_run, vectorized, returned):
    source = (
        f"vectorized = {vectorized}\ndef loss(k):\n good = 1 + (k - 0.5)**2\n return {returned}"
    )
    run = model_run(source, LINE)
    run.train()
    assert run["state/x"] == pytest.approx([0.5], abs=0.01)
    assert run.summary["loss"] == pytest.approx(1, abs=1e-4) and run.summary["non_finite"] > 0


@pytest.mark.parametrize("vectorized", [False, True])
def test_what_is_masked_is_not_feasible_and_is_reported_as_nan(model_run, vectorized):
    source = f"""
    vectorized = {vectorized}
    def loss(k): return {{"loss": k, "gap": np.ma.masked}}
    def feasible(k): return np.ma.array(k == k, mask=k < 1)
    def report(k): return {{"gap": np.ma.masked, "k": k}}
    """
    run = model_run(source, LINE.replace("upper = 2", "upper = 2, start = 1.5"))
    run.train()
    assert 1 <= run.summary["loss"] < 1.05
    assert run.summary["metrics"] == {"gap": None, "k": run["state/x"][0]}


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_masked_field_is_nan(model_run, vectorized):
    source = f"""
    vectorized = {vectorized}
    def init(): return dict(z=1.0, w=np.ma.array([1.0, 2.0], mask=[0, 1]))
    def step(s): s.z = np.ma.masked
    def reward(s): return s.w[..., 0]
    """
    run = model_run(source, SELECTION)
    run.train()
    assert math.isnan(run["state/z"])
    np.testing.assert_equal(run["state/w"], [1, np.nan])


@pytest.mark.parametrize(
    "source, message",
    [
        ("def loss(k): return np.complex128(k)", "must return one number"),
        ("def loss(k): return np.array('1.5')", "must return one number"),
        ("def loss(k): return np.array(['1.5'], object)", "must return one number"),
        ("def loss(k): return bytearray(b'1')", "must return one number"),
        ("def loss(k): return np.timedelta64(1, 'ns')", "must return one number"),
        ("def loss(k): return {'loss': k, 'a': 1j}", "for its output 'a'"),
        ("def loss(k): return k\ndef report(k): return {'a': '3'}", "for its output 'a'"),
        ("def loss(k): return k\ndef report(k): return {'a': np.complex64(1j)}", "output 'a'"),
        ("def loss(k): return k > 0 and 1 + k", "returned False at one point"),
        ("def reward(k): return np.True_ if k < 0 else -k", "returned True at one point"),
        ("vectorized = True\ndef loss(k): return [a > 0 and 1 + a for a in k]", "returned False"),
        ("vectorized = True\ndef loss(k): return k + 0j", "one number per row"),
        ("vectorized = True\ndef loss(k): return [None for a in k]", "one number per row"),
        ("vectorized = True\ndef loss(k): return [[1], [1, 2]]", "one number per row"),
    ],
)
def test_what_is_no_real_number_is_refused(model_run, source, message):
    assert message in model_run(source, LINE).train(status=1).stderr


@pytest.mark.parametrize("returned, best", [("k > 0.5", 1), ("k > 0 and round(k)", 2)])
def test_truth_values_that_mislead_nobody_are_scores(model_run, returned, best):
    run = model_run(f"def reward(k): return {returned}", LINE)
    run.train()
    assert run.summary["reward"] == best


@pytest.mark.parametrize(
    "start, value, status, message",
    [
        ("[[1, 2], [3]]", "0", 2, "the field z the value [[1, 2], [3]]"),
        ("[0, 0]", "[[1], 2]", 1, "was given [[1], 2]"),
        ("np.uint8(0)", "300", 1, "too narrow for 300"),
        ("np.int64(0)", "np.ma.masked", 1, "holds int64"),
    ],
)
def test_a_field_refuses_what_it_cannot_hold(model_run, start, value, status, message):
    source = (
        f"def init(): return dict(z={start})\ndef step(s): s.z = {value}\ndef loss(s): return 0"
    )
    assert message in model_run(source, SELECTION).train(status=status).stderr


def test_a_tensor_keeps_its_type(model_run):
    source = """
def init(): return dict(n=tensor([2**60 + 1]), w=tensor([0.5], requires_grad=True))
def step(s): s.n = tensor(s.n + 1)
def reward(s): return tensor(1.0, requires_grad=True)
"""
    run = model_run(TENSOR + source, SELECTION)
    run.train("stop.generations=2")
    run.train("run.share=always", ranks=2)
    assert run["state/n"].tolist() == [2**60 + 1 + 4 * 3]
    assert (run["state/n"].dtype, run["state/w"].dtype) == (np.int64, np.float32)


@pytest.mark.parametrize(
    "draw",
    [
        "rng.spawn(2)[1].random()",
        "np.random.default_rng(rng.bit_generator.seed_seq).random()",
        "rng.bit_generator.seed_seq.entropy / 2**64",
        "copy.deepcopy(rng).spawn(1)[0].random()",
        "__import__('scipy.stats').stats.qmc.Sobol(1, seed=rng).random()[0, 0]",
    ],
)
def test_a_derived_generator_follows_the_seed(model_run, draw):
    source = f"import copy\ndef loss(x, rng): return 1e-9 * x[0] + {draw}"
    alone, shared = model_run(source, CNS), model_run(source, CNS)
    alone.train()
    shared.train("run.share=always", ranks=2)
    assert shared.bits() == alone.bits()
    assert alone.summary["standard_error"] == pytest.approx((1 / 12 / 64) ** 0.5, rel=0.3)
