"""Networks whose weights are one float32 vector, and whose loss is that of a minibatch."""

import functools
import gzip
from itertools import pairwise
from typing import Any

import numpy as np

BATCH, HELD_OUT = 64, 4000


@functools.cache
def fashion(part: str) -> tuple[Any, Any]:
    def values(kind: str, offset: int) -> Any:
        with gzip.open(f"/usr/share/datasets/fashion-mnist/{part}-{kind}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=offset)

    return values("images-idx3", 16).reshape(-1, 784), values("labels-idx1", 8)


class Perceptron:
    def __init__(self, *sizes: int) -> None:
        self.name, self.layers = "-".join(map(str, sizes)), list(pairwise(sizes))
        self.size = sum((inputs + 1) * outputs for inputs, outputs in self.layers)

    def start(self, seed: int) -> Any:
        """As PyTorch's."""
        rng = np.random.default_rng(seed)
        parts = [rng.uniform(-1, 1, (a + 1) * b) / a**0.5 for a, b in self.layers]
        return np.concatenate(parts).astype(np.float32)

    def outputs(self, weights: Any, values: Any, activation: Any) -> Any:
        for depth, (a, b) in enumerate(self.layers):
            own, weights = weights[: (a + 1) * b].reshape(a + 1, b), weights[(a + 1) * b :]
            values = (activation(values) if depth else values) @ own[:a] + own[a]
        return values


class Classifier(Perceptron):
    """Of Fashion-MNIST, with ReLUs."""

    def judge(self, weights: Any, images: Any, labels: Any) -> tuple[float, float]:
        logits = self.outputs(weights, images * np.float32(1 / 255), lambda v: np.maximum(v, 0))
        logits -= logits.max(axis=1, keepdims=True)
        own = logits[np.arange(len(labels)), labels]
        return float(np.mean(np.log(np.exp(logits).sum(axis=1)) - own)), float(np.mean(own == 0))

    def loss(self, weights: Any, rng: Any) -> float:
        images, labels = fashion("train")
        rows = rng.integers(len(labels), size=BATCH)
        return self.judge(weights, images[rows], labels[rows])[0]

    def test(self, weights: Any) -> tuple[float, ...]:
        return self.judge(weights, *(each[:HELD_OUT] for each in fashion("t10k")))


class Regression(Perceptron):
    """Of a sum of sines and products of normal inputs, with tanh."""

    def loss(self, weights: Any, rng: Any, count: int = BATCH) -> float:
        x = rng.standard_normal((count, self.layers[0][0]), np.float32)
        wanted = np.sin(x[:, 0] + x[:, 1]) + x[:, 2] * np.tanh(x[:, 3]) + np.abs(x[:, 4])
        return float(np.mean((self.outputs(weights, x, np.tanh)[:, 0] - wanted) ** 2))

    def test(self, weights: Any) -> tuple[float, ...]:
        return (self.loss(weights, np.random.default_rng(0), HELD_OUT),)
