"""An Elman network that learns the next letter of Python's help texts. Its weights are one float32
vector, and its loss is that of a minibatch."""

from pydoc_data.topics import topics
from typing import Any

import numpy as np
from models.perceptrons import BATCH, HELD_OUT

LETTERS, CONTEXT = 128, 8
TEXT = np.frombuffer("".join(topics.values()).encode("ascii", "ignore"), np.uint8)
PASSAGES = TEXT[: len(TEXT) // (CONTEXT + 1) * (CONTEXT + 1)].reshape(-1, CONTEXT + 1)
TEST, TRAINING = np.split(np.random.default_rng(0).permutation(PASSAGES), [HELD_OUT])


class Recurrent:
    def __init__(self, width: int) -> None:
        self.name, self.width = f"Elman, {width} units", width
        self.size = (2 * LETTERS + width) * width + LETTERS

    def start(self, seed: int) -> Any:
        """As PyTorch's RNN and Linear."""
        values = np.random.default_rng(seed).uniform(-1, 1, self.size) / self.width**0.5
        return values.astype(np.float32)

    def judge(self, weights: Any, passages: Any) -> tuple[float, float]:
        rows = weights[LETTERS:].reshape(-1, self.width)
        inputs, outputs, feedback = rows[:LETTERS], rows[LETTERS : 2 * LETTERS], rows[2 * LETTERS :]
        states = inputs[passages.T[:-1]]
        for step in range(CONTEXT):
            states[step] = np.tanh(states[step] + (states[step - 1] @ feedback if step else 0))
        logits = outputs @ states.reshape(-1, self.width).T + weights[:LETTERS, None]
        logits -= logits.max(axis=0)
        own = logits[passages.T[1:].ravel(), np.arange(logits.shape[1])]
        return float(np.mean(np.log(np.exp(logits).sum(axis=0)) - own)), float(np.mean(own == 0))

    def loss(self, weights: Any, rng: Any) -> float:
        return self.judge(weights, TRAINING[rng.integers(len(TRAINING), size=BATCH)])[0]

    def test(self, weights: Any) -> tuple[float, ...]:
        return self.judge(weights, TEST)
