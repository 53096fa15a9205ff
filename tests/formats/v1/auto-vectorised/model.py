vectorized = True


def init():
    return {"z": 0.0, "y": 0.0}


def step(s, rng, dt=0.25):
    s.y += dt * (s.z - s.y)
    s.z += dt * rng.normal()


def reward(s):
    return s.y
