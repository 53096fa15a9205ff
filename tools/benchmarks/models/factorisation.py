"""SGD that completes a matrix of rank 5 from a sixth of its entries, which have noise of 0.5."""

from typing import Any

import numpy as np

ROWS, COLUMNS, RANK, TRAINING, HELD_OUT = 200, 150, 8, 5000, 6500
SOURCE = np.random.default_rng(0)
MATRIX = SOURCE.normal(size=(ROWS, 5)) @ SOURCE.normal(size=(5, COLUMNS)) / 5**0.5
MATRIX += 0.5 * SOURCE.normal(size=MATRIX.shape)
ENTRIES = np.array(np.divmod(SOURCE.permutation(MATRIX.size), COLUMNS))


class Learner:
    stateful = True

    def __init__(self, rng: Any, score_cost: float = 1.0) -> None:
        self.left, self.right = (rng.normal(0, 0.1, (size, RANK)) for size in (ROWS, COLUMNS))
        self.score_cost = score_cost

    def errors(self, rows: Any, columns: Any) -> Any:
        return (self.left[rows] * self.right[columns]).sum(1) - MATRIX[rows, columns]

    def step(self, rng: Any, lr: float, penalty: float) -> None:
        rows, columns = ENTRIES[:, rng.integers(TRAINING, size=64)]
        left, right, errors = self.left[rows], self.right[columns], self.errors(rows, columns)
        self.left[rows] -= lr * (errors[:, None] * right + penalty * left)
        self.right[columns] -= lr * (errors[:, None] * left + penalty * right)

    def loss(self) -> dict[str, float]:
        loss = np.mean(self.errors(*ENTRIES[:, TRAINING:HELD_OUT]) ** 2)
        return {"loss": float(loss), "cost": self.score_cost}

    def report(self) -> dict[str, float]:
        return {"test": float(np.mean(self.errors(*ENTRIES[:, HELD_OUT:]) ** 2))}
