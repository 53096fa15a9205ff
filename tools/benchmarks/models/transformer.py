"""A transformer of one layer that learns, with AdamW, the next letter of Python's help texts."""

from pydoc_data.topics import topics
from typing import Any

import torch

CONTEXT, WIDTH = 24, 32
TEXT = torch.tensor(list("".join(topics.values()).encode("ascii", "ignore")))
PASSAGES = TEXT[: len(TEXT) // (CONTEXT + 1) * (CONTEXT + 1)].view(-1, CONTEXT + 1)
PASSAGES = PASSAGES[torch.randperm(len(PASSAGES), generator=torch.Generator().manual_seed(0))]
HELD_OUT, TEST, TRAINING = PASSAGES[:256], PASSAGES[256:2256], PASSAGES[2256:]
FUTURE = torch.full((CONTEXT, CONTEXT), -torch.inf).triu(1)


class Learner:
    stateful = True

    def __init__(self, rng: Any, score_cost: float = 1.0) -> None:
        self.letters, self.places = (torch.nn.Embedding(size, WIDTH) for size in (128, CONTEXT))
        self.layer = torch.nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, 0, batch_first=True)
        self.out, self.score_cost = torch.nn.Linear(WIDTH, 128), score_cost
        parts = torch.nn.ModuleList([self.letters, self.places, self.layer, self.out])
        self.optimizer = torch.optim.AdamW(parts.parameters())

    def surprise(self, passages: Any, dropout: float = 0) -> Any:
        inputs = self.letters(passages[:, :-1]) + self.places.weight
        guesses = self.out(self.layer(torch.nn.functional.dropout(inputs, dropout), FUTURE))
        return torch.nn.functional.cross_entropy(guesses.flatten(0, 1), passages[:, 1:].flatten())

    def step(self, rng: Any, lr: float, decay: float, momentum: float, dropout: float) -> None:
        self.optimizer.param_groups[0].update(lr=lr, weight_decay=decay, betas=(momentum, 0.99))
        self.optimizer.zero_grad()
        self.surprise(TRAINING[torch.randint(len(TRAINING), (8,))], dropout).backward()
        self.optimizer.step()

    @torch.no_grad()  # type: ignore[misc]
    def loss(self) -> dict[str, float]:
        return {"loss": float(self.surprise(HELD_OUT)), "cost": self.score_cost}

    @torch.no_grad()  # type: ignore[misc]
    def report(self) -> dict[str, float]:
        return {"test": float(self.surprise(TEST))}
