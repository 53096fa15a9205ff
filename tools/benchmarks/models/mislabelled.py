"""A network that learns 600 small pictures of Fashion-MNIST by SGD with momentum. A third of their
labels are wrong, so it is best long before it has learnt them all."""

import gzip
from typing import Any

import numpy as np

HIDDEN, TRAINING, HELD_OUT = 48, 600, 1100


def read(kind: str, offset: int) -> Any:
    with gzip.open(f"/usr/share/datasets/fashion-mnist/t10k-{kind}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=offset)


IMAGES = read("images-idx3", 16).reshape(-1, 7, 4, 7, 4).mean((2, 4), np.float32).reshape(-1, 49)
IMAGES = (IMAGES - IMAGES.mean(0)) / IMAGES.std()
LABELS = read("labels-idx1", 8).copy()
LABELS[: TRAINING // 3] = np.random.default_rng(0).integers(10, size=TRAINING // 3)


class Learner:
    stateful = True

    def __init__(self, rng: Any, score_cost: float = 1.0) -> None:
        shapes = (49, HIDDEN), (HIDDEN, 10)
        self.weights = [rng.normal(0, shape[0] ** -0.5, shape).astype("f") for shape in shapes]
        self.velocities = [0 * each for each in self.weights]
        self.score_cost = score_cost

    def layers(self, images: Any) -> tuple[Any, Any]:
        hidden = np.maximum(images @ self.weights[0], 0)
        logits = hidden @ self.weights[1]
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return hidden, odds / odds.sum(1, keepdims=True)

    def step(self, rng: Any, lr: float, decay: float, momentum: float) -> None:
        rows = rng.integers(TRAINING, size=16)
        hidden, errors = self.layers(IMAGES[rows])
        errors[np.arange(16), LABELS[rows]] -= 1
        slopes = IMAGES[rows].T @ (errors @ self.weights[1].T * (hidden > 0)), hidden.T @ errors
        for weights, velocity, slope in zip(self.weights, self.velocities, slopes, strict=True):
            velocity[:] = momentum * velocity + slope / 16 + decay * weights
            weights -= lr * velocity

    def surprise(self, rows: slice) -> float:
        chances = self.layers(IMAGES[rows])[1]
        return float(-np.log(chances[np.arange(len(chances)), LABELS[rows]] + 1e-12).mean())

    def loss(self) -> dict[str, float]:
        return {"loss": self.surprise(slice(TRAINING, HELD_OUT)), "cost": self.score_cost}

    def report(self) -> dict[str, float]:
        return {"test": self.surprise(slice(HELD_OUT, None))}
