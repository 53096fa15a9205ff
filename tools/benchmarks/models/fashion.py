"""A 196-48-10 network that learns Fashion-MNIST, at half its width and height, by plain SGD."""

import gzip
from typing import Any

import numpy as np
import torch


def read(part: str) -> tuple[Any, Any]:
    def values(kind: str, offset: int) -> Any:
        with gzip.open(f"/usr/share/datasets/fashion-mnist/{part}-{kind}-ubyte.gz") as file:
            return torch.tensor(np.frombuffer(file.read(), np.uint8, offset=offset))

    images = values("images-idx3", 16).view(-1, 1, 28, 28).float() / 255
    return torch.nn.functional.avg_pool2d(images, 2).flatten(1), values("labels-idx1", 8).long()


(IMAGES, LABELS), TEST = read("train"), read("t10k")
HELD_OUT = 2000


class Learner:
    stateful = True

    def __init__(self, rng: Any, score_cost: float = 1.0) -> None:
        layers = torch.nn.Linear(196, 48), torch.nn.ReLU(), torch.nn.Linear(48, 10)
        self.net, self.score_cost = torch.nn.Sequential(*layers), score_cost
        self.optimizer = torch.optim.SGD(self.net.parameters(), 0.1)

    def step(self, rng: Any, lr: float) -> None:
        self.optimizer.param_groups[0]["lr"] = lr
        rows = torch.randint(HELD_OUT, len(IMAGES), (32,))
        self.optimizer.zero_grad()
        torch.nn.functional.cross_entropy(self.net(IMAGES[rows]), LABELS[rows]).backward()
        self.optimizer.step()

    @torch.no_grad()  # type: ignore[misc]
    def loss(self) -> dict[str, float]:
        loss = torch.nn.functional.cross_entropy(self.net(IMAGES[:HELD_OUT]), LABELS[:HELD_OUT])
        return {"loss": float(loss), "cost": self.score_cost}

    @torch.no_grad()  # type: ignore[misc]
    def report(self) -> dict[str, float]:
        return {"test": float(torch.nn.functional.cross_entropy(self.net(TEST[0]), TEST[1]))}
