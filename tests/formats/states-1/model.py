import numpy as np


class Learner:
    stateful = True

    def __init__(self, rng):
        self.w, self.steps = 1 + rng.random(3), 0

    def step(self, rng, lr, sign):
        self.w -= lr * (self.w + sign * rng.random(3))
        self.steps += 1

    def loss(self):
        return np.abs(self.w).max()
