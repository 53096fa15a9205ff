import numpy as np


class Climb:
    def __init__(self, cliff=1.0):
        self.cliff = cliff

    def init(self):
        return {"place": [0.0, 0.0], "steps": np.int64(0), "fallen": False}

    def step(self, s, rng):
        move = rng.random(2)
        s.place += move - 0.5
        s.steps += 1
        s.fallen = bool(s.fallen or move.min() > self.cliff)

    def reward(self, s, rng):
        return np.nan if s.fallen else s.place.sum() + rng.random()
